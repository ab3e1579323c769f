"""OpenStreetMap features in each format, attached to a dataset."""

import json
import re
from dataclasses import asdict
from itertools import zip_longest
from xml.etree import ElementTree

import geopandas
import h3
import osmium
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from obsr_core.errors import ObsrError
from obsr_core.features.counts import count_tags
from obsr_core.features.store import find_features
from obsr_core.grid.cells import hex_to_cells
from obsr_core.ingest import inventory
from tests.importing.helpers import INPUTS, load, noted, points, save

OUTER = [(-8.62, 41.14), (-8.58, 41.14), (-8.58, 41.18), (-8.62, 41.18)]
INNER = [(-8.61, 41.15), (-8.59, 41.15), (-8.59, 41.17), (-8.61, 41.17)]
NODES = dict(enumerate([*OUTER, *INNER, (-8.6, 41.145)], 1))
CAFE, RING = {"amenity": "cafe", "name": "São"}, [5, 6, 7, 8, 5]
WAYS = {
    1: ([1, 2, 3], {}),
    2: ([3, 4, 1], {}),
    3: (RING, {}),
    4: (RING, {"building": "yes", "shop": "bakery"}),
    5: (RING, {"highway": "primary"}),
    6: (RING, {"highway": "pedestrian", "area": "yes"}),
    7: (RING, {"leisure": "track", "area": "no"}),
    8: (RING, {"natural": "shrubbery", "barrier": "hedge"}),
    9: ([1, 2], {"waterway": "river"}),
}
PARK, MEMBERS = {"type": "multipolygon", "leisure": "park"}, {1: "outer", 2: "outer", 3: "inner"}
SQUARE, OUTLINE = shapely.Polygon(INNER), shapely.LineString([*INNER, INNER[0]])
RIGHT = {
    "amenity=cafe": shapely.Point(NODES[9]),
    "building=yes shop=bakery": SQUARE,
    "highway=primary": OUTLINE,
    "highway=pedestrian": SQUARE,
    "leisure=track": OUTLINE,
    "natural=shrubbery": SQUARE,
    "waterway=river": shapely.LineString(OUTER[:2]),
    "leisure=park": shapely.Polygon(OUTER, [INNER]),
}
TAGS = [dict(tag.split("=") for tag in tags.split()) for tags in RIGHT]


def xml(ending=""):
    def tags(pairs):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in pairs.items())

    parts = [f'<node id="{n}" lon="{x}" lat="{y}">{tags(CAFE) * (n == 9)}</node>' for n, (x, y) in NODES.items()]
    for number, (nodes, pairs) in WAYS.items():
        parts += [f'<way id="{number}">', *(f'<nd ref="{node}"/>' for node in nodes), tags(pairs), "</way>"]
    parts += ['<relation id="1">', *(f'<member type="way" ref="{way}" role="{r}"/>' for way, r in MEMBERS.items())]
    return f'<osm version="0.6">{"".join(parts)}{tags(PARK)}</relation>{ending}</osm>'


def pbf():
    path = save("a.osm.pbf", b"")
    with osmium.SimpleWriter(path, overwrite=True) as writer:
        for item in osmium.FileProcessor(save("source.osm", xml())):
            writer.add(item)
    return path


def overpass(inline):
    """`out geom` puts positions inline; `out body; >; out skel` lists the nodes apart."""
    at = {n: {"lon": x, "lat": y} for n, (x, y) in NODES.items()}
    lines = {way: {"geometry": [at[n] for n in nodes]} if inline else {} for way, (nodes, _) in WAYS.items()}
    members = [{"type": "way", "ref": way, "role": role, **lines[way]} for way, role in MEMBERS.items()]
    elements = [
        {"type": "node", "id": 9, **at[9], "tags": CAFE},
        {"type": "relation", "id": 1, "members": members, "tags": PARK},
        *({"type": "way", "id": w, "nodes": nodes, "tags": tags, **lines[w]} for w, (nodes, tags) in WAYS.items()),
    ]
    return {"elements": elements + ([] if inline else [{"type": "node", "id": n, **at[n]} for n in NODES])}


def as_xml(reply):
    """An Overpass reply as `[out:xml]` writes it."""

    def node(name, about):
        element = ElementTree.Element(name, {k: str(v) for k, v in about.items() if not isinstance(v, list | dict)})
        if name != "member":
            element.attrib.pop("type", None)
        refs = [{"ref": ref} for ref in about.get("nodes", [])]
        for ref, position in zip_longest(refs, about.get("geometry", []), fillvalue={}):
            element.append(node("nd", ref | position))
        element.extend(node("member", member) for member in about.get("members", []))
        element.extend(node("tag", {"k": key, "v": value}) for key, value in about.get("tags", {}).items())
        element.extend([node("center", about["center"])] if "center" in about else [])
        return element

    body = "".join(ElementTree.tostring(node(e["type"], e), "unicode") for e in reply["elements"])
    return f'<osm version="0.6" generator="Overpass API"><note>ODbL</note><meta osm_base=""/>{body}</osm>'


def as_josm_saves():
    deleted = '<node id="-99" action="delete" lat="41.15" lon="-8.6"><tag k="shop" v="gone"/></node>'
    return re.sub(r'(id|ref)="', r'\1="-', xml()).replace("</osm>", deleted + "</osm>")


def as_srai_groups():
    def group(*keys):
        return [next((f"{key}={pairs[key]}" for key in keys if key in pairs), None) for pairs in TAGS]

    groups = {"catering": group("amenity", "shop"), "leisure": group("leisure", "natural"), "shop": group("shop")}
    return frame(groups | {"Other things": group("building", "highway", "waterway"), "note": "amenity=bar"})


def frame(columns):
    return geopandas.GeoDataFrame(columns, geometry=list(RIGHT.values()), crs=4326)


def with_tag_map():
    tags = pa.array([list(pairs.items()) for pairs in TAGS], pa.map_(pa.string(), pa.string()))
    pq.write_table(pa.table({"tags": tags, "geometry": shapely.to_wkb(list(RIGHT.values()))}), path := save("a.pq", ""))
    return path


def as_gdal_writes():
    rest = [",".join(f'"{k}"=>"{v}"' for k, v in pairs.items() if k != "highway") or None for pairs in TAGS]
    return frame({"highway": [pairs.get("highway") for pairs in TAGS], "other_tags": rest})


FILES = {
    "xml": lambda: save("a.osm", xml()),
    "pbf": pbf,
    "overpass with geometry": lambda: save("a.json", json.dumps(overpass(True))),
    "overpass with nodes": lambda: save("a.json", json.dumps(overpass(False))),
    "overpass xml with geometry": lambda: save("a.osm", as_xml(overpass(True))),
    "overpass xml with ways before nodes": lambda: save("a.xml", as_xml(overpass(False))),
    "xml from an editor": lambda: save("a.osm", as_josm_saves()),
    "parquet with SRAI's groups": lambda: write(as_srai_groups()),
    "parquet with groups and words for missing": lambda: write(as_srai_groups().fillna("nan")),
    "parquet with a map": with_tag_map,
    "parquet with a struct": lambda: write(frame({"tags": TAGS})),
    "parquet with columns": lambda: write(frame(TAGS).assign(office=float("nan"))),
    "parquet with JSON and a column": lambda: write(frame({"tags": list(map(json.dumps, TAGS)), "amenity": None})),
    "parquet in another CRS": lambda: write(frame(TAGS).to_crs(3857)),
    "geojson with columns": lambda: save("a.geojson", frame(TAGS).to_json()),
    "geojson with a map": lambda: save("a.geojson", frame({"tags": TAGS}).to_json()),
    "geojson from GDAL": lambda: save("a.geojson", as_gdal_writes().to_json()),
}


def write(features):
    features.to_parquet(path := save("a.parquet", b""))
    return path


def attach(*paths, add=False):
    return asdict(inventory.attach_files("mine", paths, add))


def stored():
    rows = [row for batch in find_features("mine").batches() for row in batch.to_pylist()]
    return [(" ".join(sorted(row["tags"])), shapely.from_wkb(row["geometry"])) for row in rows]


@pytest.fixture(autouse=True)
def dataset(home):
    load(points(4))


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_each_feature_once_with_its_shape(kind):
    assert attach(FILES[kind]())["dropped"] == {}
    assert sorted(tags for tags, _ in stored()) == sorted(RIGHT)
    for tags, shape in stored():
        assert shapely.set_precision(shape, 1e-7).equals(shapely.set_precision(RIGHT[tags], 1e-7)), tags


@pytest.mark.parametrize("word", ["nan", "NaN", "None", "NA", "<NA>", "NULL", "#N/A", "-999", "False"])
def test_a_word_for_missing_is_no_tag(word):
    report = attach(save("a.geojson", frame(TAGS).fillna(word).to_json()))
    assert sorted(tags for tags, _ in stored()) == sorted(RIGHT)
    assert report["notes"] == [f"In a.geojson, {word!r} was read as no tag."]


def in_format(kind, *elements):
    """The elements, after the nodes and the three bare ways."""
    bare = [{"type": "node", "id": n, "lon": x, "lat": y} for n, (x, y) in NODES.items()]
    bare[-1]["tags"] = CAFE
    bare += [{"type": "way", "id": way, "nodes": WAYS[way][0]} for way in MEMBERS]
    if kind == "sorted xml":
        return save("a.osm", as_xml({"elements": [*bare, *elements]}))
    reply = {"elements": [*elements, *bare]}
    return save("a.json", json.dumps(reply)) if kind == "json" else save("a.osm", as_xml(reply))


def way(number, nodes, text):
    return {"type": "way", "id": number, "nodes": nodes, "tags": dict(tag.split("=") for tag in text.split())}


def relation(number, ways, tags=PARK):
    members = [{"type": "way", "ref": ref, "role": MEMBERS.get(ref, "outer")} for ref in ways]
    return {"type": "relation", "id": number, "members": members, "tags": tags}


ENCLOSES = {
    "leisure=park barrier=fence": True,
    "amenity=parking highway=service": True,
    "highway=services": True,
    "railway=platform": True,
    "waterway=dock": True,
    "natural=water": True,
    "aeroway=apron": True,
    "railway=rail area=yes": True,
    "natural=coastline": False,
    "natural=tree_row": False,
    "waterway=canal": False,
    "railway=rail": False,
    "aeroway=taxiway": False,
    "building=no": False,
    "landuse=grass area=no": False,
}


@pytest.mark.parametrize("kind", ["sorted xml", "overpass xml", "json"])
def test_a_closed_way_is_an_area_by_its_tags(kind):
    ways = [way(10 + n, RING, f"{text} sport={n}") for n, text in enumerate(ENCLOSES)]
    assert attach(in_format(kind, *ways))["dropped"] == {}
    areas = {int(tags.partition("sport=")[2].split()[0]): shape.area > 0 for tags, shape in stored() if "sport" in tags}
    assert {text: areas[n] for n, text in enumerate(ENCLOSES)} == ENCLOSES


@pytest.mark.parametrize("kind", ["sorted xml", "overpass xml", "json"])
def test_polygons_that_cannot_be_assembled_are_counted(kind):
    file = in_format(
        kind,
        way(10, [5, 6, 77, 8, 5], "building=lacks_a_node"),
        way(11, [5, 7, 6, 8, 5], "building=crosses_itself"),
        way(12, [5, 6, 5], "building=flat"),
        way(13, [5, 77], "highway=lacks_a_node"),
        way(14, [1, 2, 6, 7, 8, 6, 1], "building=touches_itself"),
        relation(1, [1, 3]),
        relation(2, [1, 2, 77]),
        relation(3, [1, 2, 3]),
        relation(4, [1], {"type": "route", "railway": "rail"}),
    )
    assert attach(file)["dropped"] == {
        "polygons that could not be assembled": 5,
        "features without a whole geometry": 1,
        "relations that are not areas, such as routes": 1,
    }
    assert sorted(tags for tags, _ in stored()) == ["amenity=cafe", "building=touches_itself", "leisure=park"]


def test_overpass_xml_with_centres_gives_points():
    centre = {"center": {"lat": 41.16, "lon": -8.6}}
    attach(save("a.osm", as_xml({"elements": [way(1, RING, "shop=mall") | centre, relation(1, [2]) | centre]})))
    assert stored() == [("shop=mall", shapely.Point(-8.6, 41.16)), ("leisure=park", shapely.Point(-8.6, 41.16))]


def test_a_cell_in_a_hole_or_a_roundabout_counts_only_what_covers_it():
    attach(pbf())
    counts = count_tags(find_features("mine").batches(), hex_to_cells([h3.latlng_to_cell(41.16, -8.6, 9)]), "wide")
    assert counts.tags == ["building=yes", "highway=pedestrian", "natural=shrubbery", "shop=bakery"]


def test_a_true_extract_has_every_cafe():
    load(points(2, (60.168, 24.94)))
    report = attach(INPUTS / "helsinki.osm.pbf")
    objects = osmium.FileProcessor(INPUTS / "helsinki.osm.pbf", osmium.osm.NODE)
    cafes = sum(node.tags.get("amenity") == "cafe" for node in objects.with_filter(osmium.filter.EmptyTagFilter()))
    found = [shape for tags, shape in stored() if "amenity=cafe" in tags.split() and shape.geom_type == "Point"]
    assert len(found) == cafes > 50
    assert (report["coverage"], report["notes"]) == (1, [])


def test_another_citys_map_is_refused_and_the_old_one_stays():
    attach(pbf())
    with pytest.raises(ObsrError, match="another city"):
        attach(write(frame(TAGS).set_geometry(frame(TAGS).translate(5, 5))))
    assert len(stored()) == 8


def test_poor_coverage_is_warned_of_when_attaching_and_when_the_data_changes():
    assert attach(pbf())["notes"] == []
    assert noted(load(points(1), points(3, (41.3, -8.5))), "cover only 25%")
    assert noted(attach(pbf()), "cover only 25%")


def test_adding_keeps_what_is_there_and_counts_no_feature_twice():
    attach(write(frame(TAGS)[:5]))
    report = attach(write(frame(TAGS)[3:]), add=True)
    assert (report["features"], report["dropped"]) == (8, {"features that an earlier file holds too": 2})
    assert attach(write(frame(TAGS)[3:]))["features"] == 5


def test_deleting_a_dataset_deletes_its_features():
    attach(pbf())
    inventory.delete("mine")
    assert find_features("mine") is None


@pytest.mark.parametrize("damage", [float("nan"), float("inf"), "n/a", None])
def test_a_damaged_position_costs_only_its_feature(damage):
    reply = overpass(True)
    reply["elements"][0]["lat"] = damage
    reply["elements"][-1]["geometry"][0] = {"lat": damage, "lon": -8.6}
    report = attach(save("a.json", json.dumps(reply)))
    assert (report["features"], report["dropped"]) == (6, {"features without a whole geometry": 2})


TIME_OUT = "runtime error: Query timed out"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: save("a.json", json.dumps(overpass(True) | {"remark": TIME_OUT})), "broke off.*timed out"),
        (lambda: save("a.osm", xml(f"<remark> {TIME_OUT} </remark>")), "broke off.*timed out"),
        (lambda: save("a.osm", xml()[:-40]), "cannot be read as OpenStreetMap"),
        (lambda: save("b.osm.pbf", pbf().read_bytes()[:-20]), "cannot be read as OpenStreetMap"),
        (lambda: save("b.osm.pbf", "<html>Too many requests</html>"), "cannot be read as OpenStreetMap"),
        (lambda: write(frame({"name": list(RIGHT)})), "needs a geometry, and OpenStreetMap tags"),
        (lambda: write(frame({"tags": [{"name": "x"}] * 8})), "none of the tags"),
        (lambda: write(frame(TAGS).set_geometry([None] * 8)), "no geometry that can be read"),
        (lambda: write(frame(TAGS).to_crs(3857).set_crs(None, allow_override=True)), "not in degrees"),
    ],
)
def test_a_refusal_names_the_cause(make, cause):
    with pytest.raises(ObsrError, match=cause):
        attach(make())
    assert find_features("mine") is None


@pytest.mark.parametrize(
    ("file", "at"),
    [("overpass_reply.json", (47.6617, -122.3181)), ("overpass_turbo.geojson", (41.8848, -87.6255))],
)
def test_real_overpass_exports(real_data, file, at):
    load(points(1, at))
    assert attach(real_data / "osm" / file)["coverage"] == 1

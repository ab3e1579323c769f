"""CityRep's cities, from a local mock of its repository."""

import pytest

import obsr_core as obsr
from obsr_core.datasets.catalogue import CITYREP_CITIES
from obsr_core.ingest.cityrep import LAYERS
from obsr_core.sources import cityrep
from tests.towns import write_map

NAME = "cityrep_singapore"


def serve(services, content):
    for row in cityrep.listed_files("singapore").values():
        address = f"https://raw.githubusercontent.com/inwind0212/CityRep/{cityrep.COMMIT}/{row['path']}"
        services.serve(address, content(row["path"].removeprefix("data/tasks/")))


def test_each_city_lists_its_targets_but_for_londons_land_use():
    listed = {city: set(cityrep.listed_files(city)) for city in CITYREP_CITIES}
    assert listed == {city: set(LAYERS) - ({"landuse"} if city == "london" else set()) for city in CITYREP_CITIES}
    assert len(listed) == 8


def test_a_file_with_another_hash_is_refused_and_nothing_is_stored(services):
    serve(services, lambda _: b"something else")
    with pytest.raises(obsr.ObsrError, match=r"hash of data/tasks/singapore.* differs.*by hand"):
        obsr.download(NAME)
    assert not obsr.list_datasets().set_index("name")["ready"][NAME]


def test_singapore_has_seven_targets_each_at_its_own_resolution(services, real_data, tmp_path, monkeypatch):
    serve(services, lambda path: (real_data / "cityrep" / path).read_bytes())
    assert obsr.download(NAME)["rows"] == 64_172
    about = {target: obsr.describe(NAME, target=target) for target in LAYERS}
    coarse = {"gdp": 7, "pm25": 7, "lst_day_mean": 7, "nightlight": 8}
    assert {target: each["resolution"] for target, each in about.items()} == dict.fromkeys(LAYERS, 9) | coarse
    assert about["population"]["target"]["mean"] == pytest.approx(74.38, abs=0.01)
    assert (about["landuse"]["rows"], len(about["landuse"]["classes"])) == (100_000, 12)

    monkeypatch.setattr("tests.towns.CENTRE", (1.35, 103.82))
    obsr.attach_features(NAME, write_map(tmp_path / "map.geojson"))
    with pytest.warns(UserWarning, match="Road density is made from OpenStreetMap, so this embedder sees its label"):
        found = obsr.benchmark(NAME, embedders="count", splits="cells", folds=2)
    contests = found["contests"].set_index("target")
    assert list(contests.index) == list(LAYERS)
    assert found["scores"].query("unranked != ''")["target"].tolist() == ["road_density"]

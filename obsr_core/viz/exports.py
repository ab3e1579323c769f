"""Pictures as files: a page that opens anywhere, and the data for GIS tools and spreadsheets."""

from __future__ import annotations

import io
import json
from typing import Any

import numpy as np
import shapely

from obsr_core.grid.antimeridian import near_longitude
from obsr_core.grid.cells import cells_to_latlon, cells_to_polygons, hex_to_cells
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.viz.basemaps import BASEMAPS, DEFAULT_BASEMAP
from obsr_core.viz.colours import INK_ON_DARK, INK_ON_LIGHT, css, escape_html
from obsr_core.viz.pictures import Extent, Layer, Picture

DATA_FORMATS = {"GeoJSON": ".geojson", "GeoParquet": ".parquet", "CSV": ".csv"}
OSM_CREDIT = "Map data © OpenStreetMap contributors"
# OpenStreetMap's own tiles refuse a page that is opened from a file. OpenFreeMap's are vectors, which MapLibre draws.
_MAPLIBRE_JS = [
    ("maplibre", "https://cdn.jsdelivr.net/npm/maplibre-gl@5.6.0/dist/maplibre-gl.js"),
    ("maplibre_leaflet", "https://cdn.jsdelivr.net/npm/@maplibre/maplibre-gl-leaflet@0.1.3/leaflet-maplibre-gl.js"),
]
_MAPLIBRE_CSS = ("maplibre_css", "https://cdn.jsdelivr.net/npm/maplibre-gl@5.6.0/dist/maplibre-gl.css")
_TILE_CREDIT = f"OpenFreeMap © OpenMapTiles. {OSM_CREDIT}"
_PANEL = (
    "position:absolute;z-index:1000;left:1em;bottom:2em;width:26em;padding:1em;background:#fff;font:14px sans-serif"
)


def to_data_file(picture: Picture, suffix: str) -> bytes:
    import geopandas

    table = picture.table()
    cells = None if "geometry" in table else hex_to_cells(table["cell"])
    if suffix == ".csv" and cells is None:
        return to_csv(table.assign(geometry=shapely.to_wkt(table["geometry"].to_numpy())))
    if suffix == ".csv" and cells is not None:
        return to_csv(table.assign(**dict(zip(("latitude", "longitude"), cells_to_latlon(cells), strict=True))))
    shapes = "geometry" if cells is None else cells_to_polygons(cells)
    frame, file = geopandas.GeoDataFrame(table, geometry=shapes, crs="EPSG:4326"), io.BytesIO()
    if suffix == ".geojson":
        return frame.to_json(drop_id=True, default=str).encode()
    frame.to_parquet(file, index=False)
    return file.getvalue()


def _features(layer: Layer, extent: Extent) -> dict[str, Any]:
    in_view = near_longitude(layer.geometries(), (extent.west + extent.east) / 2)
    shapes = shapely.to_geojson(shapely.transform(in_view, lambda corners: corners.round(6)))
    colours = np.broadcast_to(layer.colours, (len(shapes), 3))
    texts = [""] * len(shapes) if layer.texts is None else layer.texts
    filled = layer.kind in ("cells", "polygons", "areas", "dots")
    style = {"stroke": layer.kind in ("lines", "rings"), "opacity": layer.opacity}
    style |= {"fill": filled, "fillOpacity": 0.85 * layer.opacity}
    features = [
        {
            "type": "Feature",
            "geometry": json.loads(shape),
            "properties": {
                "style": style | {"color": css(colour), "fillColor": css(colour), "weight": layer.size_px},
                "text": escape_html(text).replace("\n", "<br>"),
            },
        }
        for shape, colour, text in zip(shapes, colours, texts, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _add_basemap(page: Any, style: str) -> None:
    import folium

    page.default_js = [*page.default_js, *_MAPLIBRE_JS]
    page.default_css = [*page.default_css, _MAPLIBRE_CSS]
    options = json.dumps({"style": style, "attributionControl": {"customAttribution": _TILE_CREDIT}})
    # Once the page has loaded, so that the data draws even without these scripts or WebGL.
    script = f"addEventListener('load', () => L.maplibreGL({options}).addTo({page.get_name()}));"
    page.get_root().script.add_child(folium.Element("{% raw %}" + script + "{% endraw %}"))


def to_html(picture: Picture, basemap: str = DEFAULT_BASEMAP) -> bytes:
    """The data is inside the file; Leaflet and the basemap, one of BASEMAPS, come from the web."""
    import folium

    extent = picture.extent
    page = folium.Map(tiles=None, prefer_canvas=True, max_zoom=19)
    page.default_js = [link for link in page.default_js if link[0] == "leaflet"]
    page.default_css = [link for link in page.default_css if link[0] == "leaflet_css"]
    styles = BASEMAPS[basemap]
    if styles:
        _add_basemap(page, styles.light)
    page.fit_bounds([[extent.south, extent.west], [extent.north, extent.east]])
    for layer in (layer for layer in picture.layers if len(layer.shapes)):
        tip = "{permanent: true, direction: 'center'}" if layer.kind == "labels" else "{sticky: true}"
        explain = f"(feature, shape) => feature.properties.text && shape.bindTooltip(feature.properties.text, {tip})"
        # Leaflet's own option, since folium's on_each_feature writes a script that fails.
        marker = folium.CircleMarker(radius=layer.size_px)
        folium.GeoJson(_features(layer, extent), marker=marker, onEachFeature=folium.JsCode(explain)).add_to(page)
    legends = "".join(legend.html() for legend in picture.legends)
    notes = escape_html(" ".join([*picture.notes, *extent.notes, OSM_CREDIT + "."]))
    panel = f'<div style="{_PANEL}"><b>{escape_html(picture.title)}</b>{legends}<small>{notes}</small></div>'
    root: Any = page.get_root()
    root.html.add_child(folium.Element(panel))
    # The file is light, whatever theme it was saved from.
    return root.render().replace(css(INK_ON_DARK), css(INK_ON_LIGHT)).encode()

"""A layer's colours as QGIS stores them, so that a GeoPackage opens already coloured."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pandas as pd

from obsr_core.scoring.names import number

# From dark to light, as on the dashboard's maps.
_RAMP = ["68,1,84", "68,57,131", "49,104,142", "33,145,140", "53,183,121", "144,215,67", "253,231,37"]
_OF_CLASSES = ["0,114,178", "230,159,0", "0,158,115", "204,121,167", "86,180,233", "213,94,0", "240,228,66", "90,90,90"]


def style_of(predictions: pd.Series, classes: list[str] | None, of_points: bool) -> str:
    """Return QML that gives each class a colour, or numbers seven colours with equally many places in each."""
    root = Element("qgis", version="3.28.0", styleCategories="Symbology")
    kind = "categorizedSymbol" if classes else "graduatedSymbol"
    renderer = SubElement(root, "renderer-v2", type=kind, attr="prediction")
    colours = _add_classes(renderer, classes) if classes else _add_ranges(renderer, predictions.dropna().to_numpy())
    symbols = SubElement(renderer, "symbols")
    for index, colour in enumerate(colours):
        symbol = SubElement(symbols, "symbol", type="marker" if of_points else "fill", name=str(index), alpha="1")
        layer = SubElement(symbol, "layer", {"class": "SimpleMarker" if of_points else "SimpleFill", "enabled": "1"})
        settings = SubElement(layer, "Option", type="Map")
        for name, value in (("color", f"{colour},255"), ("outline_style", "no")):
            SubElement(settings, "Option", type="QString", name=name, value=value)
    return tostring(root, encoding="unicode")


def _add_classes(renderer: Element, classes: list[str]) -> list[str]:
    categories = SubElement(renderer, "categories")
    for index, name in enumerate(classes):
        SubElement(categories, "category", value=name, label=name, symbol=str(index), render="true")
    return [_OF_CLASSES[index % len(_OF_CLASSES)] for index in range(len(classes))]


def _add_ranges(renderer: Element, values: np.ndarray) -> list[str]:
    edges = np.unique(np.quantile(values, np.linspace(0, 1, len(_RAMP) + 1))).tolist()
    spans = list(zip(edges, edges[1:] or edges, strict=False))
    ranges = SubElement(renderer, "ranges")
    for index, (low, high) in enumerate(spans):
        label = f"{number(low)} to {number(high)}"
        SubElement(ranges, "range", lower=repr(low), upper=repr(high), label=label, symbol=str(index), render="true")
    return [_RAMP[round(place)] for place in np.linspace(0, len(_RAMP) - 1, len(spans))]

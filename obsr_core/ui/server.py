"""Streamlit's command, with the slow imports done before it listens, so that no visitor waits for them."""

import runpy
from importlib import import_module

if __name__ == "__main__":
    # Nothing from obsr_core.ui: its caches would read Streamlit's settings before the flags are known.
    for name in ("results.titles", "viz.boards", "viz.charts", "viz.decks", "viz.exports", "viz.trip_maps"):
        import_module(f"obsr_core.{name}")
    import_module("matplotlib.textpath")
    runpy.run_module("streamlit", run_name="__main__")

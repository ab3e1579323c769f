"""Bringing data in: downloads, own files and map features."""

from obsr_core.ui.data import data
from obsr_core.ui.shared.shell import page

with page("Data") as view:
    data.show(view)

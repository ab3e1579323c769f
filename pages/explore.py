"""A dataset on the map, filtered, with its distributions."""

from obsr_core.ui.explore import explore
from obsr_core.ui.shared.shell import page

with page("Explore") as view:
    explore.show(view)

"""What a model learns from and what it is tested on, and how far apart they are."""

from obsr_core.ui.shared.shell import page
from obsr_core.ui.splits import splits

with page("Splits") as view:
    splits.show(view)

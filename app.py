"""The home page."""

from obsr_core.ui.home import home
from obsr_core.ui.shared.shell import page

with page("Home") as view:
    home.show(view)

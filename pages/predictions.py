"""A run on places: its test, the whole city, new addresses, or hot spots."""

from obsr_core.ui.predictions import predictions
from obsr_core.ui.shared.shell import page

with page("Predictions") as view:
    predictions.show(view)

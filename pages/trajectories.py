"""A run on trips: one trip's forecast, and where the model fails."""

from obsr_core.ui.shared.shell import page
from obsr_core.ui.trajectories import trajectories

with page("Trajectories") as view:
    trajectories.show(view)

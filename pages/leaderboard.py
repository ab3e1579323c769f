"""Benchmarks with their verdicts, stored runs as tables, and embeddings ranked on equal terms."""

from obsr_core.ui.leaderboard import leaderboard
from obsr_core.ui.shared.shell import page

with page("Leaderboard") as view:
    leaderboard.show(view)

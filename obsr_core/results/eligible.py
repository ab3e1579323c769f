"""Which stored runs the leaderboard shows, and why it leaves out the others."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from obsr_core.datasets.other_targets import open_target
from obsr_core.datasets.store import open_dataset
from obsr_core.embedders.screening import label_columns
from obsr_core.embedders.store import find_stored
from obsr_core.errors import ObsrError, listing
from obsr_core.features.store import find_features
from obsr_core.runs.record import LEAST_COVER
from obsr_core.runs.store import Run


@dataclass(frozen=True)
class Board:
    runs: list[Run]
    # A reason for each run's id.
    left_out: dict[str, str]

    def warnings(self) -> list[str]:
        """Return a sentence for each reason, with the runs that it leaves out."""
        by_reason = defaultdict(list)
        for run_id, reason in self.left_out.items():
            by_reason[reason].append(run_id)
        return [
            f"The run {ids[0]} is left out. {reason}"
            if len(ids) == 1
            else f"Each of the runs {listing(ids, 3)} is left out. {reason}"
            for reason, ids in by_reason.items()
        ]


def _fingerprints_here(name: str, target: str | None) -> set[str]:
    found = set()
    with suppress(ObsrError):
        found.add(open_target(name, target).fingerprint)
        found.update(features.fingerprint for features in [find_features(name)] if features)
    return found


def _saw_labels(run: Run) -> bool:
    """Format version 1 read a frame's `target` and `count` as dimensions."""
    with suppress(ObsrError):
        if run.dimensions_used is None and (stored := find_stored(run.embedding or "")):
            return bool(label_columns(stored["columns"], open_dataset(run.dataset).target_columns))
    return False


def _may_be_for_gain(run: Run) -> bool:
    """Earlier releases did not mark the runs of a gain, in which `location` was joined to an entrant."""
    in_folds = bool(run.options["folds"])
    return run.for_gain is None and in_folds and len(run.parts) > 1 and run.parts[0].label == "location"


def board_of(runs: Sequence[Run]) -> Board:
    """Return the entrants' runs on one version of each dataset and map: this workspace's own, or else the latest."""
    here = {data: _fingerprints_here(*data) for data in {(run.dataset, run.target_column) for run in runs}}

    def precedence(run: Run) -> tuple[object, ...]:
        local = (
            mark in here[run.dataset, run.target_column] for mark in (run.fingerprints.data, run.fingerprints.source)
        )
        return *local, run.method_version, run.model_version, sum(part.version for part in run.parts), run.created

    data: dict[tuple[str, str | None], str] = {}
    maps: dict[str, str | None] = {}
    replicates: dict[tuple[object, ...], str] = {}
    board = Board([], {})
    for run in sorted(runs, key=precedence, reverse=True):
        if data.setdefault((run.dataset, run.target_column), run.fingerprints.data) != run.fingerprints.data:
            board.left_out[run.id] = f"It was made on another version of {run.dataset}."
        elif run.tags and maps.setdefault(run.dataset, run.fingerprints.source) != run.fingerprints.source:
            board.left_out[run.id] = f"It was made with other map features of {run.dataset}."
        elif run.for_gain:
            board.left_out[run.id] = "A benchmark made it only to test a gain."
        elif _may_be_for_gain(run):
            board.left_out[run.id] = (
                "An earlier benchmark may have made it only to test a gain. To enter it, run it again."
            )
        elif run.cover < LEAST_COVER:
            board.left_out[run.id] = f"Its embedding covers only {run.cover:.0%} of {run.dataset}."
        elif _saw_labels(run):
            board.left_out[run.id] = "Its embedding had the labels among its dimensions."
        elif (newer := replicates.setdefault(run.replicate, run.id)) != run.id:
            board.left_out[run.id] = f"The newer run {newer} has the same name, parameters and seed."
        else:
            board.runs.append(run)
    return board

"""Results that are Series, and that show their answer first in a terminal or a notebook."""

from __future__ import annotations

from html import escape

import pandas as pd

from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring import names


class Summary(pd.Series):
    """A Series with a few sentences to show in place of its many entries. What is derived from it is a plain Series."""

    _metadata = ["_name", "sentences", "figures"]  # noqa: RUF012 - pandas' own list of attributes to keep

    @classmethod
    def of(cls, entries: dict[str, object], sentences: list[str], figures: pd.DataFrame) -> Summary:
        summary = cls(entries)
        object.__setattr__(summary, "sentences", sentences)
        object.__setattr__(summary, "figures", figures)
        return summary

    def _keys(self) -> str:
        return f"A Series with the keys {', '.join(self.index)}."

    def __repr__(self) -> str:
        table = [self.figures.to_string(index=False)] if len(self.figures) else []
        return "\n\n".join(["\n".join(self.sentences), *table, self._keys()])

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(sentence)}</p>" for sentence in self.sentences)
        table = self.figures.to_html(index=False) if len(self.figures) else ""
        return f"<div>{paragraphs}{table}<p><small>{escape(self._keys())}</small></p></div>"


def of_run(run: Run) -> Summary:
    verdicts = [sentence for _, sentence in titles.floor_verdicts(run)]
    rows = []
    for metric in run.task_spec.main_metrics:
        ends = [names.written(metric, end, run.unit) for end in run.intervals.get(metric) or ()]
        rows.append((names.title(metric), names.written(metric, run.metrics[metric], run.unit), " to ".join(ends)))
    return Summary.of(
        titles.as_row(run) | {"verdict": " ".join(verdicts)},
        [f"Run {run.id} on {run.title}: {titles.title(run)}", *verdicts],
        pd.DataFrame(rows, columns=["Metric", "Score", "95% interval"]),
    )

"""Replies as accuracies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from obsr_core.crossview.evaluations import HUMAN, Evaluation
from obsr_core.crossview.questions import CATEGORIES, Question
from obsr_core.crossview.replies import read_letter

FEWEST_MODELS = 3
UNLABELLED = "Unlabelled"
_COLUMNS = ["id", "category", "task", "reply", "letter", "correct", "chance", "circular"]
_letter = lru_cache(maxsize=200_000)(read_letter)


def marks(evaluation: Evaluation, questions: Sequence[Question]) -> pd.DataFrame:
    """A row for each question that has an answer and a reply. `circular` is NaN until every rotation is in."""
    replies, rows = evaluation.log().replies, []
    for question in questions:
        if question.answer is None or (question.key, 0) not in replies:
            continue
        asked = [
            (question.rotated(turns), replies.get((question.key, turns))) for turns in range(len(question.options))
        ]
        read = [(_letter(reply.text, q.options, reply.cut_off), q.answer) for q, reply in asked if reply is not None]
        right = [letter == answer for letter, answer in read]
        reply, category = replies[question.key, 0].text, question.category or UNLABELLED
        # One task name occurs in two categories, so a task goes by both.
        labels = (question.id, category, f"{category}: {question.task or UNLABELLED}")
        circular = float(all(right)) if len(right) == len(asked) else np.nan
        rows.append((*labels, reply, read[0][0], right[0], 1 / len(asked), circular))
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"correct": bool, "chance": float, "circular": float})


def wilson(correct: float, count: int) -> list[float]:
    """The 95% score interval of a share."""
    z = 1.959964
    centre, reach = correct + z**2 / 2, z * np.sqrt(correct * (count - correct) / count + z**2 / 4)
    return np.clip(np.array([centre - reach, centre + reach]) / (count + z**2), 0, 1).tolist()


def accuracy(marked: pd.DataFrame) -> dict[str, Any]:
    """An unread reply is wrong."""
    whole = marked["circular"].dropna()
    return {
        "questions": len(marked),
        "accuracy": float(marked["correct"].mean()),
        "interval": wilson(marked["correct"].sum(), len(marked)),
        "chance": float(marked["chance"].mean()),
        "unread": float(marked["letter"].isna().mean()),
        "circular_accuracy": float(whole.mean()) if len(whole) else None,
        "circular_questions": len(whole),
    }


def summary(evaluation: Evaluation, questions: Sequence[Question]) -> dict[str, Any] | None:
    if (marked := marks(evaluation, questions)).empty:
        return None
    parts = {f"by_{by}": {name: accuracy(rows) for name, rows in marked.groupby(by)} for by in ("category", "task")}
    about = {"id": evaluation.id, "model": evaluation.title, "kind": evaluation.record["kind"]}
    counts = {
        "of": sum(question.answer is not None for question in questions),
        "failed": len(evaluation.failures(questions)),
    }
    return about | accuracy(marked) | counts | parts


def interval_text(scores: dict[str, Any]) -> str:
    low, high = scores["interval"]
    return f"{scores['accuracy']:.1%} ({100 * low:.0f} to {100 * high:.0f})"


def overview(summaries: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """For people to read."""
    rows = []
    for found in sorted(summaries, key=lambda found: -found["accuracy"]):
        circular = (
            found["circular_questions"] and f"{found['circular_accuracy']:.1%} of {found['circular_questions']:,}"
        )
        rows.append(
            {
                "Model": found["model"],
                "Answered": f"{found['questions']:,} of {found['of']:,}",
                "Accuracy (95% interval)": interval_text(found),
                "Chance": f"{found['chance']:.1%}",
                "Unread": f"{found['unread']:.1%}",
                "Failed": found["failed"],
                "Circular": circular or "",
                "Id": found["id"],
            }
        )
    return pd.DataFrame(rows)


def overview_numbers(summaries: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return the figures of `overview` unrounded, each in a column of its own."""
    rows = [
        {
            "Model": found["model"],
            "Answered": found["questions"],
            "Questions": found["of"],
            "Accuracy": found["accuracy"],
            "Accuracy, low": found["interval"][0],
            "Accuracy, high": found["interval"][1],
            "Chance": found["chance"],
            "Unread": found["unread"],
            "Failed": found["failed"],
            "Circular": found["circular_accuracy"],
            "Circular questions": found["circular_questions"],
            "Id": found["id"],
        }
        for found in sorted(summaries, key=lambda found: -found["accuracy"])
    ]
    return pd.DataFrame(rows)


def _sighted_models(evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    return [
        e for e in evaluations if e.record["kind"] != HUMAN and not e.record["blind"] and e.record["name"] != "random"
    ]


def task_correlations(evaluations: Sequence[Evaluation], questions: Sequence[Question]) -> pd.DataFrame:
    """Pearson's r between tasks' accuracies across models. Empty with too few models."""
    scores = pd.DataFrame([marks(e, questions).groupby("task")["correct"].mean() for e in _sighted_models(evaluations)])
    return scores.corr(min_periods=FEWEST_MODELS).dropna(how="all").dropna(how="all", axis=1)


def difficulty(evaluations: Sequence[Evaluation], questions: Sequence[Question]) -> pd.DataFrame:
    """Each task's accuracy for people and for models, on the questions that both have answered."""
    groups = {"people": [e for e in evaluations if e.record["kind"] == HUMAN], "models": _sighted_models(evaluations)}
    if not all(groups.values()):
        return pd.DataFrame()
    shares = {
        name: pd.concat(marks(e, questions) for e in members).groupby(["task", "id"])["correct"].mean()
        for name, members in groups.items()
    }
    both = pd.DataFrame(shares).dropna().groupby("task")
    return both.mean().assign(questions=both.size())


@cache
def published() -> pd.DataFrame:
    """The CityCube paper's accuracies on its own questions, in percent."""
    with files(__package__).joinpath("published.csv").open("rb") as file:
        table = pd.read_csv(file).drop(columns="rank")
    titles = {f"{code} Overall": title for code, title in CATEGORIES.items()}
    table = table.rename(columns={"method": "Model", "avg": "All", "group": "Group"} | titles)
    first = ["Model", "All", *titles.values(), "Group"]
    return table[[*first, *table.columns.drop(first)]]

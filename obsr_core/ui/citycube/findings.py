"""What came of the replies: accuracies, correlations and mistakes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from obsr_core.crossview import evaluations, results, sets
from obsr_core.crossview.evaluations import FAILURE_MODES, Evaluation
from obsr_core.crossview.questions import Question
from obsr_core.reports.formats.table import Table
from obsr_core.ui.citycube import asking
from obsr_core.ui.shared import address, widgets
from obsr_core.ui.shared.messages import in_page_words
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.viz.boards import escape_markdown
from obsr_core.viz.charts import figure, plain, with_diagonal
from obsr_core.viz.colours import BLUE, GREY, SERIES, css


def stored_replies(stored: sets.QuestionSet) -> list[Evaluation]:
    found, problems = evaluations.list_evaluations(stored.name)
    for problem in problems:
        st.warning(escape_markdown(problem))
    if not found:
        st.info("Nobody has answered this set yet. Run a model from the sidebar, or take the quiz.")
    return found


def _accuracy_chart(summaries: Sequence[dict[str, Any]], by: str) -> go.Figure:
    traces, chances = [], dict[str, float]()
    for summary, colour in zip(summaries, SERIES, strict=False):
        parts = pd.DataFrame(summary[by]).T
        (low, high), shares = np.array(parts["interval"].tolist()).T, parts["accuracy"].to_numpy(float)
        names, bars = (
            list(map(plain, parts.index)),
            {"array": high - shares, "arrayminus": shares - low, "thickness": 1},
        )
        style = {"mode": "markers", "marker": {"color": css(colour), "size": 9}, "orientation": "h"}
        traces.append(go.Scatter(x=shares, y=names, error_x=bars, name=plain(summary["model"]), **style))
        chances |= dict(zip(names, parts["chance"], strict=True))
    tick = {"symbol": "line-ns-open", "size": 22, "color": css(GREY)}
    traces.append(go.Scatter(x=list(chances.values()), y=list(chances), name="Chance", mode="markers", marker=tick))
    height = 110 + len(chances) * (24 + 7 * len(traces))
    chart = figure(traces, "Accuracy, with 95% interval", "", height, scattermode="group", scattergap=0.4)
    return chart.update_xaxes(range=[-0.02, 1.02], tickformat=".0%").update_yaxes(categoryorder="category descending")


def _failures(found: Sequence[Evaluation], questions: Sequence[Question]) -> None:
    rows = [
        {"Model": evaluation.title, "Question": question, "Why": in_page_words(reason)}
        for evaluation in found
        for question, reason in evaluation.failures(questions).items()
    ]
    if rows:
        with st.expander(f"Failed questions: {len(rows):,}", icon=":material/warning:"):
            st.caption("They got no reply, and are not scored. Run the same model again to ask them once more.")
            st.dataframe(rows, hide_index=True)


def accuracies(stored: sets.QuestionSet) -> None:
    found = stored_replies(stored)
    with st.container(horizontal=True):
        side = widgets.tabs(sets.SIDES, "side", format_func=lambda side: f"{side.title()} questions")
        by = widgets.tabs(["category", "task"], "by", format_func=lambda by: f"By {by}")
    _failures(found, stored.accepted(side))
    if summaries := list(filter(None, (results.summary(evaluation, stored.accepted(side)) for evaluation in found))):
        st.subheader("Measured here" + " on generated questions" * stored.generated, anchor=False)
        st.dataframe(results.overview(summaries), hide_index=True)
        st.caption(
            "An unread reply names no single option, and is wrong. "
            "Circular counts a question only if every rotation of its options is right."
        )
        widgets.chart(_accuracy_chart(sorted(summaries, key=lambda s: -s["accuracy"]), f"by_{by}"), "accuracy")
        if len(summaries) > len(SERIES):
            st.caption(f"The chart shows the best {len(SERIES)} of {len(summaries)}.")
        set_title = stored.name + " (generated questions)" * stored.generated
        numbers = results.overview_numbers(summaries).assign(Set=set_title)
        table = Table.from_frame(results.overview(summaries).assign(Set=set_title), data=numbers)
        widgets.table_downloads(table, f"{stored.name}_results")
        widgets.command(f"obsr crossview results {stored.name} --side {side}")
    st.subheader("Published in the CityCube paper", anchor=False)
    st.caption("Percent right on the paper's own questions. They cannot be ranked with scores on another set.")
    st.dataframe(
        results.published(), hide_index=True, column_config={"Model": st.column_config.TextColumn(pinned=True)}
    )


def patterns(stored: sets.QuestionSet) -> None:
    found, questions = stored_replies(stored), stored.accepted()
    st.subheader("Which tasks go together", anchor=False)
    if (correlations := results.task_correlations(found, questions)).empty:
        st.info(
            f"This needs the replies of {results.FEWEST_MODELS} models or more, not counting chance and blind runs."
        )
    else:
        names = list(map(plain, correlations.index))
        heat = go.Heatmap(
            z=correlations, x=names, y=names, zmin=-1, zmax=1, colorscale="RdBu_r", colorbar={"title": "r"}
        )
        widgets.chart(figure([heat], "", "", 320 + 20 * len(names)).update_yaxes(autorange="reversed"), "correlations")
        st.caption("Pearson's r between two tasks' accuracies, across models. With few models it is very noisy.")
    st.subheader("Hard for people, hard for models", anchor=False)
    if (tasks := results.difficulty(found, questions)).empty:
        st.info("This needs questions that both a person, in the quiz, and a model have answered.")
        return
    labels = [f"{plain(task)} ({count} questions)" for task, count in tasks["questions"].items()]
    dots = go.Scatter(
        x=tasks["people"], y=tasks["models"], text=labels, mode="markers", marker={"size": 11, "color": css(BLUE)}
    )
    chart = figure([dots], "People's accuracy", "Models' accuracy", 400, xaxis_tickformat=".0%", yaxis_tickformat=".0%")
    widgets.chart(with_diagonal(chart, np.arange(2)), "difficulty")
    varied = len(tasks) > 2 and (tasks[["people", "models"]].nunique() > 1).all()
    st.caption(
        "A dot for each task." + (f" Pearson's r is {tasks['people'].corr(tasks['models']):.2f}." if varied else "")
    )


def _say_none_is_wrong(answered: int, failed: int) -> None:
    no_reply = f" {failed:,} questions failed and got no reply. Results says why." if failed else ""
    if answered:
        st.success(f"None of the {answered:,} answers is wrong.{no_reply}")
    else:
        st.warning(f"No question has been answered.{no_reply}")


def mistakes(stored: sets.QuestionSet) -> None:
    if not (found := {evaluation.id: evaluation for evaluation in stored_replies(stored)}):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {key: f"{evaluation.title} · {key[:4]}" for key, evaluation in found.items()}
        evaluation = found[address.choice(st.selectbox, "Replies of", "replies", list(found), format_func=titles.get)]
        marked = results.marks(evaluation, stored.accepted())
        wrong = marked.query("not correct").set_index("id")
        if wrong.empty:
            _say_none_is_wrong(len(marked), len(evaluation.failures(stored.accepted())))
            return
        question = asking.choose(
            [q for q in stored.accepted() if q.id in wrong.index], f"Wrong answer, of {len(wrong):,}"
        )
    tags, letter = evaluation.tags(), wrong["letter"][question.id]
    with st.container(border=True):
        st.markdown("**No letter could be read from this reply:**" if pd.isna(letter) else f"**Read as {letter}:**")
        st.code(wrong["reply"][question.id], None, wrap_lines=True)
        key, counts = f"tag-{evaluation.id}-{question.key}", Counter(tags.values())
        st.pills(
            "What went wrong?",
            FAILURE_MODES,
            default=tags.get(question.key),
            key=key,
            disabled=not is_owner(),
            on_change=lambda: evaluation.tag(question, st.session_state[key]),
        )
        st.caption("Tagged so far: " + (", ".join(f"{mode} {count}" for mode, count in counts.most_common()) or "none"))
    asking.show(question)

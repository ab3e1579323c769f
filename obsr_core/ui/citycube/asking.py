"""Questions on screen: browsing and the quiz."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from obsr_core.crossview import evaluations, results, sets
from obsr_core.crossview.questions import Question
from obsr_core.storage import workspace
from obsr_core.ui.shared import address
from obsr_core.viz.boards import escape_markdown

_ALL = "All"
_VIEWS_IN_A_ROW = {1: 2, 2: 2, 4: 4}


def _views(question: Question) -> None:
    across = _VIEWS_IN_A_ROW.get(len(question.images), 3)
    for start in range(0, len(question.images), across):
        for number, (side, name) in enumerate(
            zip(st.columns(across), question.images[start:], strict=False), start + 1
        ):
            side.image(sets.image_path(name), f"view{number}", width="stretch")


def show(question: Question, with_answer: bool = True) -> None:
    """The text comes first, since many views fill a screen."""
    st.markdown(f"**{escape_markdown(question.text)}**")
    lines = [
        f"{letter}\\. {escape_markdown(option)}"
        + " :green-badge[correct]" * (with_answer and letter == question.answer)
        for letter, option in zip(question.letters, question.options, strict=True)
    ]
    st.markdown("  \n".join(lines))
    _views(question)
    labels = [
        question.reasoning if with_answer else None,
        question.category,
        question.task,
        question.dynamic,
        question.perspective,
    ]
    labels += [question.frame, f"{question.side} side", question.origin]
    st.caption(escape_markdown(" · ".join(filter(None, labels))))


def choose(questions: Sequence[Question], label: str = "Question") -> Question:
    by_id = {question.id: question for question in questions}
    chosen = address.choice(st.selectbox, label, "question", list(by_id))
    ids = list(by_id)
    for text, step in (("Previous", -1), ("Next", 1)):
        st.button(text, on_click=address.pick, kwargs={"question": ids[(ids.index(chosen) + step) % len(ids)]})
    return by_id[chosen]


def browse(stored: sets.QuestionSet) -> None:
    questions = stored.accepted()
    if not questions:
        st.info("This set has no accepted question. Accept some under Curate.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for label, field in (("Category", "category"), ("Task", "task")):
            values = sorted({getattr(question, field) for question in questions} - {""})
            wanted = address.choice(st.selectbox, label, f"in_{field}", [_ALL, *values], clears=["question"])
            questions = [question for question in questions if wanted in (_ALL, getattr(question, field))]
        question = choose(questions, f"Question, of {len(questions):,}")
    show(question, st.toggle("Show the answers", help="They are the quiz's answers too."))


def _as_known(stored: sets.QuestionSet, name: str) -> str:
    """Return the name as that person first wrote it. Case and spaces make no other person."""
    records = (evaluation.record for evaluation in evaluations.list_evaluations(stored.name)[0])
    people = [record["name"] for record in records if record["kind"] == evaluations.HUMAN]
    alike = (each for each in people if each.casefold().split() == name.casefold().split())
    return name if name in people else next(alike, name)


def quiz(stored: sets.QuestionSet) -> None:
    name = st.text_input(
        "Your name or initials", key="quiz-name", max_chars=40, persist_state="session", width=300
    ).strip()
    if not name:
        st.info(
            "Your answers are stored under this name, and are the human baseline under Results. Stop whenever you like."
        )
        return
    name = _as_known(stored, name)
    evaluation = evaluations.begin(stored.name, evaluations.HUMAN, name)
    questions, answered = [q for q in stored.accepted() if q.answer], evaluation.replies()
    left = [question for question in questions if (question.key, 0) not in answered]
    marked = results.marks(evaluation, questions)
    progress = f"{len(marked):,} of {len(questions):,} answered, {marked['correct'].sum():,} right."
    if not left:
        st.success(f"You are through: {progress}")
        return
    st.caption(progress)
    # Each person has an order of their own, so that those who stop early cover different questions.
    question = min(left, key=lambda question: workspace.fingerprint(name, question.key))
    st.markdown(f"**{escape_markdown(question.text)}**")
    options = {
        letter: f"{letter}\\. {escape_markdown(option)}"
        for letter, option in zip(question.letters, question.options, strict=True)
    }
    # An answer takes two taps in two places, so a double tap cannot answer the next question.
    with st.container(key="quiz-options"):
        letter = st.pills("Your answer", list(options), format_func=options.__getitem__, key=f"quiz-{question.key}")
    reply = [(question, 0, letter)]
    st.button(
        "Answer",
        key=f"answer-{question.key}",
        type="primary",
        disabled=not letter,
        on_click=evaluation.add,
        args=[reply],
    )
    _views(question)

"""Starting models, importing and curating."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict

import streamlit as st

from obsr_core.crossview import curation, evaluations, importing, running, sets
from obsr_core.crossview.answerers import Model
from obsr_core.crossview.api_key import KEY_VARIABLE
from obsr_core.crossview.questions import ACCEPTED, DRAFT, FILTERED, REJECTED, Question
from obsr_core.errors import ObsrError
from obsr_core.storage import workspace
from obsr_core.ui.citycube import asking
from obsr_core.ui.shared import address, jobs, uploads, widgets
from obsr_core.ui.shared.messages import CONTROLS
from obsr_core.ui.shared.visitors import is_owner
from obsr_core.ui.shared.widgets import explained
from obsr_core.viz.boards import escape_markdown

_RANDOM, _ENDPOINT, _LOCAL = "Random", "An endpoint", "On this machine"
_SMALL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def choose_set() -> sets.QuestionSet:
    return sets.open_set(
        address.choice(st.selectbox, "Question set", "set", sets.set_names(), clears=["question", "replies"])
    )


def _choose_model() -> Model:
    """A visitor from another machine may name neither an address nor a model, which could be a path."""
    kind = st.selectbox("Model", [_RANDOM, _ENDPOINT, _LOCAL] if is_owner() else [_RANDOM])
    if kind == _RANDOM:
        return Model("random")
    endpoint = None
    if kind == _ENDPOINT:
        about = f"Any OpenAI-compatible server. Its key comes from {KEY_VARIABLE} in the dashboard's environment."
        if not (endpoint := st.text_input("Address", placeholder="http://localhost:8000/v1", help=about).strip()):
            raise ObsrError("Give the endpoint's address.")
    name = st.text_input(
        "Name", "" if endpoint else _SMALL_MODEL, help=None if endpoint else "On the hub, a folder, or an adapter."
    )
    reasoning = st.checkbox("Ask for reasoning")
    tokens = st.number_input(CONTROLS["--max-tokens"], 1, value=None, placeholder="The model's own")
    return Model(name.strip(), endpoint, reasoning, max_tokens=tokens)


def run_form(stored: sets.QuestionSet) -> Model | None:
    st.subheader("Next run", anchor=False)
    try:
        model = _choose_model()
    except ObsrError as error:
        st.info(escape_markdown(error))
        return None
    side = st.selectbox(
        "Questions", sets.SIDES, format_func=lambda side: f"{side.title()} ({len(stored.accepted(side)):,})"
    )
    limit = st.number_input("Ask at most", 1, value=None, placeholder="All")
    circular = st.checkbox("Rotate the options (circular)", help="Also ask once for each rotation of the options.")
    blind = st.checkbox("Without the images")
    if st.button("Run", width="stretch"):
        settings = {"side": side, "limit": limit, "circular": circular, "blind": blind}
        jobs.start(
            f"{model.name} on {stored.name}",
            running.evaluate,
            set_name=stored.name,
            model=asdict(model),
            **settings,
        )
    return model


def last_report() -> None:
    if (job := jobs.last_ended()) and job.result and "set" in job.result:
        counts = {key.replace("_", " "): value for key, value in job.result.items() if key != "problems"}
        st.success(escape_markdown(" · ".join(f"{key}: {value}" for key, value in counts.items())))
        if problems := job.result.get("problems"):
            st.warning(f"{len(problems):,} questions were left out.")
            st.dataframe(problems, hide_index=True)


def _editor(stored: sets.QuestionSet, question: Question) -> None:
    asking.show(question)
    with st.form(f"review-{question.key}"):
        text = st.text_area("Question", question.text)
        shown = "\n".join(" ".join(option.split()) for option in question.options)
        typed = st.text_area("Options, one a line", shown)
        answer = st.text_input("The right letter", question.answer or "", max_chars=1, width=150).upper() or None
        with st.container(horizontal=True):
            accept, reject = st.form_submit_button("Accept", type="primary"), st.form_submit_button("Reject")
    if accept:
        options = question.options if typed == shown else tuple(filter(None, map(str.strip, typed.splitlines())))
        curation.review(stored.name, question.id, ACCEPTED, text=text, options=options, answer=answer)
    elif reject:
        curation.review(stored.name, question.id, REJECTED)
    if accept or reject:
        address.pick(question=None)
        st.rerun()


def curate(stored: sets.QuestionSet, model: Model | None) -> None:
    if not is_owner():
        st.info("This dashboard is shared beyond its own machine, so questions cannot be changed from here.")
        return
    draft_side, filter_side = st.columns(2, border=True)
    with draft_side:
        count = st.number_input("Questions to draft with the sidebar's model", 1, curation.MOST_DRAFTS, 10)
        writes = model is not None and model.name != "random"
        if st.button("Draft", disabled=not writes) and model:
            jobs.start(
                f"Drafts by {model.name}", curation.draft, set_name=stored.name, model=asdict(model), count=count
            )
        st.caption(
            "They are marked as model-written, and count only once they are accepted."
            if writes
            else "Choose an endpoint, or a model on this machine, in the sidebar first."
        )
    with filter_side:
        names = st.text_input(
            "Models for the blind filter, with commas", help="They are asked where the sidebar's model is."
        )
        everything = st.checkbox("Accepted questions too")
        if st.button("Filter", disabled=model is None) and model:
            models = [{"name": name.strip(), "endpoint": model.endpoint} for name in names.split(",") if name.strip()]
            jobs.start(
                "Blind filter", curation.blind_filter, set_name=stored.name, models=models, everything=everything
            )
        st.caption("Sets aside what all of them get right, or all get wrong, without the images.")
    counts = Counter(question.state for question in stored.questions)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        state = widgets.tabs([DRAFT, ACCEPTED, FILTERED, REJECTED], "queue", format_func=str.title)
        question = (
            asking.choose([q for q in stored.questions if q.state == state], f"Of {counts[state]:,}")
            if counts[state]
            else None
        )
    if question:
        _editor(stored, question)
    else:
        st.info("No question is in this queue." + " Draft some above, or edit those under Accepted." * (state == DRAFT))


def imports(stored: sets.QuestionSet) -> None:
    questions_side, replies_side = st.columns(2, border=True)
    with questions_side, explained():
        st.markdown("**A question set**")
        file = st.file_uploader(
            "Parquet, TSV, JSONL, or a zip file with its images", ["zip", "parquet", "tsv", "jsonl"]
        )
        typed = st.text_input("Or a path, or hf:OWNER/NAME").strip().strip("\"'") if is_owner() else ""
        name = st.text_input("Its name", workspace.suggested_name(file.name.split(".")[0]) if file else "")
        mapping = st.text_input("Columns with unusual names", placeholder="answer=gt, images=frames")
        if st.button("Import", type="primary", disabled=not (file or typed)):
            sets.check_name_is_free(name, overwrite=False)
            source, columns = (
                str(uploads.keep_as_one([file])) if file else typed,
                importing.read_mapping(mapping.split(",")),
            )
            jobs.start(f"Importing {name}", importing.import_set, name=name, source=source, columns=columns)
    with replies_side, explained():
        st.markdown(f"**Replies to {escape_markdown(stored.name)}, made elsewhere**")
        replies = st.file_uploader("JSONL, Parquet or TSV with `id` and `reply`", ["jsonl", "parquet", "tsv"])
        label = st.text_input("The model's name", replies.name.rpartition(".")[0] if replies else "")
        if st.button("Score them", disabled=not (replies and label)) and replies:
            evaluations.import_replies(stored.name, uploads.keep_as_one([replies]), label)
            address.pick(tab="Results")
            st.rerun()

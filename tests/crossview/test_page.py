import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from obsr_core.crossview import evaluations, running, sets
from obsr_core.crossview.outcomes import NoReply
from obsr_core.storage import workspace
from obsr_core.ui.shared.view import PAGES


def opened(**parameters):
    app = AppTest.from_file(workspace.bundle() / "app.py", default_timeout=120).switch_page(PAGES["CityCube"])
    app.query_params.update(parameters)
    assert not app.run().exception
    return app


def test_failed_questions_are_listed_even_where_none_was_answered(quiz):
    evaluations.begin(quiz, evaluations.MODEL, "m").add([(sets.open_set(quiz).questions[0], 0, NoReply("Flagged"))])
    assert opened(set=quiz, tab="Results").dataframe[0].value.to_numpy().tolist() == [["m", "q0", "Flagged"]]
    mistakes = opened(set=quiz, tab="Mistakes")
    assert not mistakes.success and "No question has been answered. 1 q" in mistakes.warning[0].value


def deleting(app):
    return [button for button in app.main.button if not str(button.key).startswith("tab-")]


def test_an_evaluation_is_deleted_on_the_page_and_the_others_stay(quiz, monkeypatch):
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    doomed, kept = (running.evaluate(quiz, {"name": "random"}, blind=blind)["evaluation"] for blind in (True, False))
    app = opened(set=quiz, tab="Delete")
    app.checkbox(f"doomed-{doomed}").check().run()
    assert not deleting(app)[0].click().run().exception
    assert [found.id for found in evaluations.list_evaluations(quiz)[0]] == [kept]


@pytest.mark.parametrize(("host", "allowed"), [("127.0.0.1", True), ("0.0.0.0", False)])
def test_only_local_users_delete(quiz, monkeypatch, host, allowed):
    monkeypatch.setattr(st, "get_option", lambda name: host)
    app = opened(set=quiz, tab="Delete")
    assert bool(deleting(app)) == allowed
    if allowed:
        assert deleting(app)[-1].disabled
        app.main.checkbox[-1].check().run()
        assert not deleting(app)[-1].click().run().exception
    assert (quiz in sets.set_names()) != allowed

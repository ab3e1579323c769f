"""The pages use plain words and real units, and the sidebar agrees with them."""

import re
from unittest.mock import Mock

import pytest
import streamlit as st

import obsr_core as obsr
from obsr_core.crossview import evaluations, sets
from obsr_core.ui.shared import jobs
from obsr_core.ui.shared.messages import in_page_words
from obsr_core.ui.shared.view import PAGES
from obsr_core.viz import glossary
from tests.ui import made_up
from tests.ui.test_import_form import labelled
from tests.ui.test_pages import each_tab, fresh_memory, opened, said  # noqa: F401
from tests.ui.test_targets import layers

PRIVATE = re.compile(
    r"\b(floors?|probes?|out of fold|test side|sweep|duels?|win (share|rate)|rank intervals?|detectable|hpp|HMP|TTE)\b"
    r"|\bthe paper\b|\(wide\)|\bres\. |\w@\d|\de\+\d|(?<![\w-])--[a-z]",
    re.IGNORECASE,
)


@pytest.fixture
def started(monkeypatch):
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    monkeypatch.setattr(jobs, "start", start := Mock())
    return start


@pytest.mark.parametrize(("name", "model"), [("crowd", "ridge"), ("rides", "markov")])
def test_no_page_speaks_our_private_language(town, name, model):
    run = obsr.run(name, model=model)["id"]
    for page in PAGES:
        for app in each_tab(page, run=run) if page in ("Predictions", "Trajectories") else [opened(page, run=run)]:
            controls = [*app.selectbox, *app.multiselect]
            labels = [each.label for each in [*controls, *app.metric, *app.button, *app.number_input]]
            options = [option for each in controls for option in each.options]
            assert not PRIVATE.findall(" ".join([said(app), *labels, *options])), page


def test_a_leading_sentence_explains_its_terms(town):
    app = opened("Predictions", run=obsr.run("town", model="ridge")["id"])
    (lead,) = (each for each in app.main.markdown if "hidden from it" in each.value)
    assert glossary.TERMS["Baseline"] in lead.help


def test_a_flag_gives_way_to_its_control_but_a_command_stays_whole():
    message = "Give --crs, or run `obsr import a b --crs 4326`."
    assert in_page_words(message) == "Give “Coordinate system”, or run `obsr import a b --crs 4326`."


def test_counts_are_drawn_as_counts_though_they_are_scored_from_0_to_1():
    run = obsr.run("chicago_shootings", model="neighbours")["id"]
    counts = obsr.get_cells("chicago_shootings").set_index("cell")["count"]
    drawn = layers(opened("Predictions", run=run, tab="Truth"))["cells"]["data"]
    assert obsr.get_predictions(run)["truth"].max() < 2 < counts.max()
    assert [int(cell["t0"]) for cell in drawn] == counts[[cell["h"] for cell in drawn]].tolist()


def test_no_score_claims_ten_steps_where_no_trip_has_them(town):
    app = opened("Trajectories", run=obsr.run("rides", model="markov", resolution=8)["id"], tab="Details")
    assert not any("10 steps" in metric.label for metric in app.metric)
    assert any("to the trip's end" in metric.label for metric in app.metric)


def test_a_polygon_is_called_by_its_name():
    districts = made_up.districts()
    obsr.import_dataset("named", districts.assign(name="Old " + districts["code"]), target="rent", id="code")
    first = layers(opened("Explore", dataset="named"))["cells"]["data"][0]
    assert first["t0"].startswith("Old 0") and f"**{first['t0']}**" in said(
        opened("Explore", dataset="named", cell=first["h"])
    )


def test_the_sidebar_starts_from_the_run_on_show_until_the_user_changes_it(town, started):
    options = {"model": "ridge", "embedder": "location", "split": "blocks", "seed": 3, "where": "category=flat"}
    run = obsr.run("town", **options)["id"]
    other = obsr.run("town", model="kriging")["id"]
    app = opened("Predictions", run=run)
    labelled(app.sidebar.button, "Run").click().run()
    assert obsr.run("town", **{k: v for k, v in started.call_args.kwargs.items() if k != "dataset"})["id"] == run
    assert labelled(app.sidebar.selectbox, "Model").set_value("boosted").run().query_params["run"] == run
    assert labelled(app.sidebar.selectbox, "Model").value == "boosted"
    labelled(app.main.selectbox, "Run").set_value(other).run()
    assert labelled(app.sidebar.selectbox, "Model").value == "kriging"


def test_only_what_applies_is_offered(town):
    app = opened("Explore", dataset="king_county")
    targets = labelled(app.sidebar.selectbox, "to predict").options
    assert "grade" in targets and "id" not in targets
    assert not any("official" in option for option in labelled(app.sidebar.selectbox, "Test set").options)
    assert [slider.label for slider in app.main.slider] == ["Days"]


@pytest.mark.parametrize(("task", "model"), [("hmp", "markov"), ("tte", "routes")])
def test_the_first_result_is_of_the_sidebars_task(town, started, task, model):
    opened("Home", dataset="rides", task=task).main.button[0].click().run()
    assert {"task": task, "model": model}.items() <= started.call_args.kwargs.items()


def test_more_runs_for_a_table_have_its_model_split_and_folds(town, started):
    obsr.run("town", model="ridge", embedder="location", split="blocks", folds=3)
    labelled(opened("Leaderboard", dataset="town", tab="Tables").main.button, "Start").click().run()
    asked = {(each["model"], each["split"], each["folds"]) for each in started.call_args.kwargs["requests"]}
    assert asked == {("ridge", "blocks", 3)}


def test_a_rival_keeps_what_sets_it_apart_in_its_name(town):
    obsr.run("town", model="ridge", train_fraction=0.5)
    app = opened("Predictions", run=obsr.run("town", model="ridge")["id"], tab="Compare")
    assert "(50% of the labels)" in said(app)


def test_the_quiz_hides_its_answers_and_knows_a_name_in_any_case():
    question = sets.open_set(sets.BUILT_IN).questions[0]
    assert not any(words in said(opened("CityCube")) for words in ("correct", question.reasoning))
    evaluations.begin(sets.BUILT_IN, evaluations.HUMAN, "Ann").add([(question, 0, "A")])
    app = opened("CityCube", tab="Quiz")
    assert "1 of " in said(labelled(app.text_input, "Your name").set_value("ann").run())
    assert labelled(app.button, "Answer").disabled

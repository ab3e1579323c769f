"""Every page and tab, drawn without a browser."""

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import obsr_core as obsr
from obsr_core.crossview import evaluations, sets
from obsr_core.ingest import inventory
from obsr_core.storage import workspace
from obsr_core.ui.shared.view import PAGES
from obsr_core.viz import decks
from tests import towns


@pytest.fixture(autouse=True)
def fresh_memory(monkeypatch):
    """Maps hold their rows unpacked, so that tests can read them."""
    st.cache_resource.clear()
    monkeypatch.setattr(decks, "_MOST_LETTERS_AS_ROWS", 10**9)


def opened(page, **parameters):
    app = AppTest.from_file(workspace.bundle() / "app.py", default_timeout=120).switch_page(PAGES[page])
    app.query_params.update(parameters)
    app.run()
    assert not app.exception, "\n".join(app.exception[0].stack_trace[-5:])
    return app


def said(app):
    kinds = ("markdown", "caption", "info", "warning", "error", "success")
    return " ".join(element.value for kind in kinds for element in app.get(kind)).replace("\\", "")


def each_tab(page, **parameters):
    first = opened(page, **(parameters := {"charts": True} | parameters))
    tabs = [group.options for group in first.main.get("button_group") if group.key == "tab"]
    tabs = [*(tabs[0][1:] if tabs else ()), *(each.label for each in first.main.button if str(each.key)[:4] == "tab-")]
    return [first, *(opened(page, **parameters, tab=tab) for tab in tabs)]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("name", ["town", "rides"])
def test_every_tab_draws_before_any_run(town, page, name):
    assert not any(app.error for app in each_tab(page, dataset=name))


@pytest.mark.parametrize(
    ("page", "name", "options", "models"),
    [
        ("Predictions", "town", {"epochs": 2}, ["ridge", "mlp"]),
        ("Predictions", "crowd", {"split": "blocks"}, ["neighbours", "mean"]),
        ("Trajectories", "rides", {}, ["random", "markov"]),
        ("Trajectories", "rides", {"task": "tte"}, ["speed", "boosted"]),
    ],
)
def test_every_tab_draws_runs_even_after_their_data_is_gone(town, page, name, options, models):
    rival, run = (obsr.run(name, model=model, embedder="location", **options)["id"] for model in models)
    cell = obsr.get_predictions(run)["id"][0]
    apps = [*each_tab(page, run=run, versus=rival, cell=cell), *each_tab("Leaderboard", dataset=name)]
    inventory.delete(name)
    apps += [*each_tab(page, run=run, versus=rival, cell=cell), *each_tab("Leaderboard", dataset=name)]
    assert not any(app.error for app in apps)
    assert all(
        "baseline" in said(app)
        for app in each_tab(page, run=run)
        if not any(tab in app.query_params.get("tab", "") for tab in ("Whole city", "Addresses", "Compare"))
    )
    assert "is no dataset" in said(opened("Explore", dataset=name))


def test_predictions_made_elsewhere_are_drawn_without_probabilities(town):
    test = obsr.get_split("rides").query("side == 'test'")
    run = obsr.score("rides", test.assign(prediction=[history[:1].repeat(10) for history in test["history"]]))
    assert "to a cell that is no neighbour" in said(each_tab("Trajectories", run=run["id"])[0])


def test_a_choice_that_cannot_run_says_why():
    app = opened("Home", dataset="king_county", where="grade=99")
    assert "has '99' as its grade" in said(app)
    assert next(button for button in app.sidebar.button if button.label == "Run").disabled


@pytest.mark.parametrize("page", [page for page in PAGES if page != "CityCube"])
def test_a_link_that_leads_nowhere_says_so(page):
    app = opened(page, dataset="**gone**", run="0123", resolution="99", cell="x", seed="-1", tab="?")
    assert "The dataset **gone** is not in this workspace" in said(app)
    assert "\\*\\*gone" in app.main.warning[1].value


@pytest.mark.parametrize(
    ("page", "link", "notice"),
    [
        ("Explore", {"category": "castle"}, "“castle” under “category”"),
        ("Explore", {"days": ["1999-01-01", "1999-02-01"]}, "as days"),
        ("Explore", {"cell": "8928d094b73ffff"}, "as the chosen cell"),
        ("Splits", {"seed": "one"}, "“one” as seed, which is not here. The page shows “0”"),
        ("Embeddings", {"dataset": "king_county", "embedder": "hex2vec"}, "“hex2vec” as embedding"),
        ("Trajectories", {"dataset": "rides", "trip": "t999"}, "The trip t999 is not among"),
        ("Trajectories", {"dataset": "rides", "versus": "0123"}, "“0123” under “Compare with”"),
        ("Trajectories", {"dataset": "rides", "step": "11", "resolution": "10"}, "“11” as step"),
        ("Leaderboard", {"dataset": "rides", "table": "Gone"}, "“Gone” as task, model and test set"),
        ("CityCube", {"question": "gone"}, "“gone” as question"),
    ],
)
def test_no_part_of_a_link_is_replaced_in_silence(town, page, link, notice):
    obsr.run("rides", model="markov", resolution=int(link.get("resolution", 9)))
    assert notice in said(opened(page, **{"dataset": "town"} | link))


# They start work or name a download, and change nothing that is on show.
NOT_OF_THE_VIEW = {"Data", "CityCube"}
FORM_FIELDS = {"Embeddings", "Cell sizes", "Models", "Seeds", "All datasets", "Use other settings than this table's"}
FORMS = ("benchmark-", "upload-")


@pytest.mark.parametrize("name", ["town", "rides"])
def test_every_control_of_a_view_is_bound_to_the_link(town, name):
    for model in ("random", "markov") if name == "rides" else ("mean", "ridge"):
        obsr.run(name, model=model)
    kinds = "selectbox", "multiselect", "slider", "select_slider", "toggle", "checkbox", "number_input", "text_input"
    for page in PAGES.keys() - NOT_OF_THE_VIEW:
        for app in each_tab(page, dataset=name):
            bound = set(app.session_state["widget_keys"].values())
            widgets = [widget for kind in (*kinds, "button_group") for widget in app.get(kind)]
            loose = {each.label for each in widgets if each.key not in bound and not str(each.key).startswith(FORMS)}
            assert loose <= FORM_FIELDS, page


def test_a_selection_does_not_outlive_its_dataset(town):
    cell = obsr.get_cells("town")["cell"][0]
    app = opened("Explore", dataset="town", cell=cell)
    assert f"H3 cell {cell}" in said(app)
    app.sidebar.selectbox(key="dataset").set_value("brussels_airbnb").run()
    assert "cell" not in app.query_params
    assert "H3 cell " not in said(opened("Explore", dataset="brussels_airbnb", cell=cell))


def test_filters_change_the_map_and_may_leave_nothing(town):
    app = opened("Explore", dataset="town")
    app.main.multiselect[0].set_value(["flat"]).run()
    assert f"These are {(towns.sales()['category'] == 'flat').sum()} points" in said(app)
    assert "flat" in app.get("deck_gl_json_chart")[0].proto.alt
    app.main.slider[1].set_value((1, 2)).run()
    assert "No row passes" in said(app)


@pytest.mark.parametrize("name", ["town", "rides", "brussels_airbnb"])
def test_explore_draws_columns_and_raw_rows(town, name):
    drawn = opened("Explore", dataset=name, scale="Log", raised=True, rows=True).get("deck_gl_json_chart")[0].proto.json
    assert '"extruded":true' in drawn
    assert ("Duration: " if name == "rides" else "ScatterplotLayer") in drawn


def test_embeddings_show_clusters_similar_places_and_uploads_but_never_train(town):
    assert "What sets each apart" in said(opened("Embeddings", dataset="town", colouring="Clusters"))
    assert "has yet to learn" in said(opened("Embeddings", dataset="town", embedder="hex2vec"))
    vectors = obsr.embed("town", "location").iloc[:, :1]
    own = obsr.run("town", embedding=vectors, model="ridge")["embedding"]
    app = opened("Embeddings", dataset="town", embedder=f"own:{own}", cell=vectors.index[0], projection="t-SNE")
    assert "Places most like this one" in said(app)
    coarser = opened("Embeddings", dataset="town", embedder=f"own:{own}", resolution=8)
    assert any("the mean of its children at 9" in caption.value for caption in coarser.caption)


@pytest.mark.parametrize("page", PAGES)
def test_one_point_is_too_little_to_split_but_breaks_no_page(page):
    obsr.import_dataset("dot", towns.sales(1)[["lat", "lon"]])
    errors = [error.value for app in each_tab(page, dataset="dot") for error in app.error]
    assert all("needs at least 10" in error for error in errors)
    assert bool(errors) == (page == "Splits")


@pytest.mark.parametrize(("host", "allowed"), [("127.0.0.1", True), ("::1", True), ("0.0.0.0", False), (None, False)])
def test_visitors_from_other_machines_can_neither_name_paths_nor_delete(town, monkeypatch, host, allowed):
    monkeypatch.setattr(st, "get_option", lambda name: host)
    run = obsr.run("town", model="mean")["id"]
    apps = [*each_tab("Data", dataset="town"), opened("Predictions", run=run, tab="Details")]
    labels = {widget.label for app in apps for widget in [*app.text_input, *app.button]}
    guarded = {"Or a file or folder on this machine", "Delete", "Yes, delete it"}
    assert labels & guarded == (guarded if allowed else set())


def test_deleting_needs_a_confirmation(town, monkeypatch):
    monkeypatch.setattr(st, "get_option", lambda name: "127.0.0.1")
    obsr.run("town", model="mean")
    app = opened("Data", dataset="town", tab="Manage")
    assert app.main.button[0].disabled
    app.main.checkbox[0].check().run().main.button[0].click().run()
    assert "town" not in obsr.list_datasets()["name"].tolist()
    assert "town is deleted" in said(app)
    assert not any("town" in option for option in app.sidebar.selectbox[0].options)
    assert "Runs whose data is not here" in [each.value for each in app.main.subheader]


def test_citycube_draws_the_replies_of_models_and_people():
    questions = sets.open_set(sets.BUILT_IN).questions
    for letter, kind in zip("ABCD", [evaluations.MODEL] * 3 + [evaluations.HUMAN], strict=True):
        evaluations.begin(sets.BUILT_IN, kind, f"<b>{letter}</b>").add((question, 0, letter) for question in questions)
    apps = each_tab("CityCube")
    assert not any(app.error for app in apps)
    assert len(apps[3].get("plotly_chart")) == 2
    assert all("not the CityCube paper's data" in said(app) for app in apps)


@pytest.mark.parametrize(("host", "allowed"), [("127.0.0.1", True), ("0.0.0.0", False)])
def test_only_local_users_name_endpoints_and_review_questions(monkeypatch, host, allowed):
    monkeypatch.setattr(st, "get_option", lambda name: host)
    app = opened("CityCube", tab="Curate", queue="accepted")
    assert ("An endpoint" in app.sidebar.selectbox[1].options) == allowed
    assert any("path" in field.label for field in opened("CityCube", tab="Import").text_input) == allowed
    for reject in (button for button in app.button if button.label == "Reject"):
        reject.click().run()
    assert (sets.open_set(sets.BUILT_IN).questions[0].state == "rejected") == allowed


def test_scores_are_never_shown_under_the_wrong_city():
    sales = towns.sales().assign(city=lambda frame: frame["category"].map({"flat": "North", "house": "South"}))
    obsr.import_dataset("two", sales, target="price")
    obsr.run("two", model="mean")
    assert "These scores cover all cities. In North alone" in said(opened("Predictions", dataset="two", city="North"))
    south = obsr.run("two", model="mean", city="South")["id"]
    assert opened("Predictions", run=south, city="North").main.header[0].value.endswith("South")


def test_a_run_on_data_that_was_replaced_by_another_kind_is_drawn_with_a_warning(town):
    run = obsr.run("town", model="mean")["id"]
    obsr.import_dataset("town", towns.rides(), id="trip", replace=True)
    assert "made on other data" in said(opened("Predictions", run=run, cell=obsr.get_predictions(run)["id"][0]))
    assert "no result yet for cells of 350 m" in said(opened("Trajectories", dataset="town"))


def test_damaged_map_features_do_not_block_the_map_or_their_repair(town):
    (town / "features/town/features.json").write_text("{")
    assert not opened("Explore", dataset="town").error
    assert not opened("Data", dataset="town", tab="Map features").error

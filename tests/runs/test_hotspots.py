"""Forecasts of hot spots: the calendar, the backtest, its metrics and verdicts, and the coming period."""

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

import obsr_core as obsr
from obsr_core.runs.store import open_run
from obsr_core.scoring.groups import Groups
from obsr_core.scoring.hot_spots import hot_spot_terms
from obsr_core.scoring.two_way import TwoWay
from tests.events import HOT, events
from tests.towns import CENTRE, write_map

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HOT_CELLS = {h3.latlng_to_cell(*place, 9) for place in CENTRE + HOT}


def run_on(frame, name="events", **options):
    obsr.import_dataset(name, frame, replace=True)
    return open_run(obsr.run(name, **{"task": "hotspots", "model": "average"} | options)["id"])


def periods_of(run):
    return obsr.get_predictions(run.id)["period"].unique().tolist()


def cells_of(frame):
    return pd.Series([h3.latlng_to_cell(*place, 9) for place in frame[["lat", "lon"]].to_numpy()], frame.index)


def test_counts_and_floors_are_those_that_pandas_gives():
    frame = events()
    thefts = frame[frame["kind"] == "THEFT"]
    counts = pd.crosstab(cells_of(thefts), thefts["time"].dt.month)
    for model, lookback, expected in (
        ("last_period", None, counts[9]),
        ("average", None, counts.loc[:, :9].sum(axis=1) * 31 / 273),
        ("average", 2, counts.loc[:, 8:9].sum(axis=1) * 31 / 61),
    ):
        run = run_on(frame, model=model, where="kind=THEFT", lookback=lookback)
        october = obsr.get_predictions(run.id).query("period == '2023-10-01'").set_index("cell")
        assert october["truth"].sum() == counts[10].sum() and (october["truth"] == 0).any()
        assert october["truth"].tolist() == counts[10].reindex(october.index, fill_value=0).tolist()
        assert october["prediction"].to_numpy() == pytest.approx(expected.reindex(october.index, fill_value=0))
    assert len(periods_of(run)) == 7 and "last 7 of 10 months" in " ".join(run.warnings)


@pytest.mark.parametrize(("model", "embedder"), [("kernel", None), ("best", "hex2vec"), ("best", "multiscale")])
def test_moving_a_periods_events_changes_no_forecast_up_to_that_period(tmp_path, model, embedder):
    frame = events(3000, months=6)
    moved = frame.copy()
    moved.loc[frame["time"].dt.month == 5, "lat"] += 0.012
    forecasts = []
    for name, rows in (("before", frame), ("after", moved)):
        obsr.import_dataset(name, rows)
        obsr.attach_features(name, write_map(tmp_path / "map.geojson"))
        param = {"hex2vec.epochs": 1} if embedder == "hex2vec" else None
        run = obsr.run(name, task="hotspots", model=model, embedder=embedder, param=param)
        forecasts.append(obsr.get_predictions(run["id"]).query("in_area").set_index(["period", "cell"])["prediction"])
    until_may = [each[:"2023-05-01"] for each in forecasts]
    pd.testing.assert_series_equal(*until_may, rtol=1e-6)
    assert len(forecasts[1]["2023-06-01"]) > len(forecasts[0]["2023-06-01"])


def test_an_event_outside_the_area_is_missed():
    frame = events(hot_share=1).query("kind == 'THEFT'").copy()
    last = frame.index[frame["time"].dt.month == 10]
    frame.loc[last[::2], "lat"] += 0.3
    frame = pd.concat([frame, events().query("kind == 'Fire' and time < '2023-10'")])
    run = run_on(frame, periods=1)
    assert run.metrics["hit_rate@5"] == pytest.approx(len(last[1::2]) / len(last))
    assert run.intervals["hit_rate@5"] is None and "3 tested periods" in " ".join(run.notes)


def test_ties_are_shared_so_that_a_flat_forecast_catches_its_share_of_the_area():
    truth = np.random.default_rng(0).poisson(np.linspace(0, 3, 330)).astype(float)
    scores = hot_spot_terms(truth, np.full(330, 2.0), np.zeros(330), np.ones(330, bool)).metrics()
    assert (scores["hit_rate@5"], scores["pai@1"]) == pytest.approx((0.05, 1))
    assert scores["deviance"] == pytest.approx(mean_poisson_deviance(truth, np.full(330, 2.0)))
    assert hot_spot_terms(truth, truth, np.zeros(330), np.ones(330, bool)).metrics()["pei@5"] == pytest.approx(1)


def test_planted_hot_spots_are_found_and_even_events_have_none():
    frame = events(12_000)
    planted = run_on(frame, model="best", where={"kind": "theft"})
    assert planted.intervals["hit_rate@5"][0] > 0.06 and planted.metrics["pei@1"] > 0.9
    even = run_on(frame, model="best", where="kind=Fire")
    low, high = even.intervals["hit_rate@5"]
    assert low < 0.06 < high
    assert even.floors["average"].comparison.outcome == even.floors["kernel"].comparison.outcome == "unclear"


@pytest.mark.parametrize("shared_by", ["block", "period"])
def test_verdicts_allow_for_luck_that_a_block_or_a_period_shares(shared_by):
    blocks, periods = np.indices((30, 12)).reshape(2, -1).repeat(4, axis=1)
    judge = TwoWay(Groups(blocks, periods=periods))
    in_area = np.ones(len(blocks), bool)
    outcomes = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        truth = random.poisson(5, len(blocks)).astype(float)
        luck = random.lognormal(0, 0.3, (2, 30))[:, blocks if shared_by == "block" else periods]
        first, second, far = (hot_spot_terms(truth, 5 * each, periods, in_area) for each in [*luck, 3 * luck[0]])
        outcomes.append(judge.compare(first, second, "deviance").outcome)
        assert judge.compare(first, far, "deviance").outcome == "better"
    assert outcomes.count("unclear") >= 36


def test_an_embedding_of_the_risk_adds_to_a_short_history_and_noise_does_not():
    random = np.random.default_rng(0)
    cells = sorted(h3.grid_disk(h3.latlng_to_cell(*CENTRE, 9), 22))
    risk = random.normal(size=len(cells))
    frame = events(8000)
    chances = np.exp(risk) / np.exp(risk).sum()
    frame[["lat", "lon"]] = np.array([h3.cell_to_latlng(cell) for cell in cells])[
        random.choice(len(cells), 8000, p=chances)
    ]
    obsr.import_dataset("events", frame)
    tables = {"Risk": risk, "Noise": random.normal(size=len(cells))}
    embedding = {name: pd.DataFrame({"cell": cells, "e": values}) for name, values in tables.items()}
    found = obsr.benchmark("events", task="hotspots", lookback=1, embedding=embedding)
    outcomes = found["gains"].set_index("embedder")["outcome"]
    assert outcomes["Risk"] == "better" != outcomes["Noise"]
    assert found["answer"].startswith("A clear gain over the history alone comes from Risk.")


def test_partial_periods_and_gaps_are_named_and_are_no_zeros():
    frame = events(20_000, months=12).query(
        "'2023-01-10' < time < '2023-12-15' and not '2023-07-03' < time < '2023-07-29'"
    )
    run = run_on(frame)
    said = " ".join(run.warnings)
    assert "starts within January 2023" in said and "ends within December 2023" in said
    assert "2023-07-02 to 2023-07-29" in said and "Left out for that: July 2023" in said
    forecasts = obsr.get_predictions(run.id).groupby("period")[["prediction", "truth"]].sum()
    assert forecasts.index.str[5:7].tolist() == ["05", "06", "08", "09", "10", "11"]
    assert forecasts["prediction"].to_numpy() == pytest.approx(forecasts["truth"], rel=0.1)
    assert obsr.predict(run.id).attrs["period"] == "2023-12-01"


def test_a_gap_in_one_kind_of_event_is_named_too():
    frame = events(20_000).query("kind == 'Fire' or time.dt.month != 6")
    assert "Left out for that: June 2023" in " ".join(run_on(frame, where="kind=THEFT").warnings)


@pytest.mark.parametrize(
    ("period", "stamp", "last"),
    [
        ("week", "s", "2023-10-23"),
        ("day", "D", "2023-10-31"),
        ("month", "D", "2023-10-01"),
        ("month", "M", "2023-10-01"),
    ],
)
def test_periods_follow_the_calendar_however_finely_the_rows_are_dated(period, stamp, last):
    frame = events()
    frame["time"] = frame["time"].to_numpy().astype(f"M8[{stamp}]").astype("M8[s]")
    run = run_on(frame, period=period, periods=3, model="best")
    assert periods_of(run)[-1] == last and "gap" not in " ".join(run.warnings)


def test_periods_follow_the_local_clock():
    frame = events()
    # Half past eleven on the last evening of September, which is October in UTC.
    frame.loc[:499, ["lat", "lon", "time"]] = [*CENTRE, pd.Timestamp("2023-09-30 23:30")]
    frame["time"] = frame["time"].dt.strftime("%Y-%m-%dT%H:%M:%S-05:00")
    counts = obsr.get_predictions(run_on(frame).id).groupby("period")["truth"].max()
    assert counts["2023-09-01"] >= 500 > counts["2023-10-01"]


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (events().drop(columns="time"), {}, "need dated points.*--time"),
        (events(months=2), {}, "needs 3 whole months, and events has 2.*--period week"),
        (events(), {"periods": 10}, "only 9 whole months"),
        (events(), {"where": "kind=arson"}, "No row of events has 'arson' as its kind. It has: THEFT, Fire"),
        (events(), {"where": "type=THEFT"}, "no column 'type' for --where. It has: kind"),
        (events(), {"train_fraction": 0.5}, "--lookback"),
        (events(), {"task": "intensity", "model": "mean", "lookback": 3}, "--lookback is for --task hotspots"),
    ],
)
def test_what_cannot_be_forecast_is_refused_with_what_it_needs(frame, options, words):
    with pytest.raises(obsr.ObsrError, match=words):
        run_on(frame, **options)


@pytest.mark.parametrize("model", ["best", "last_period"])
def test_the_coming_period_has_counts_intervals_ranks_and_hot_spots(tmp_path, model):
    frame = events(20_000, months=11)
    november = cells_of(frame[frame["time"] >= "2023-11"]).value_counts()
    run = run_on(frame[frame["time"] < "2023-11"], model=model)
    for _ in range(2):
        forecast = obsr.predict(run.id, out=tmp_path / "next.gpkg").set_index("cell")
    assert set(forecast["period"]) == {"2023-11-01"}
    assert set(forecast.index[forecast["rank"] <= 3]) == HOT_CELLS <= set(forecast.index[forecast["hot_spot"]])
    assert forecast["hot_spot"].mean() == pytest.approx(0.05, abs=0.02)
    assert forecast["prediction"].sum() == pytest.approx(november.sum(), rel=0.1)
    held = november.reindex(forecast.index, fill_value=0).between(forecast["low"], forecast["high"])
    assert 0.88 < held.mean() < 0.995
    assert len(geopandas.read_file(tmp_path / "next.gpkg", layer="forecast")) == len(forecast)
    with pytest.raises(obsr.ObsrError, match="Leave out --save"):
        obsr.predict(run.id, save=tmp_path / "model.obsr")


def test_best_follows_a_season():
    frame = events(40_000, months=30)
    summer = 1 + 0.6 * np.sin(2 * np.pi * (frame["time"].dt.dayofyear - 100) / 365)
    frame = frame[np.random.default_rng(0).random(len(frame)) < summer / 1.6]
    errors = {}
    for model in ("best", "average"):
        totals = obsr.get_predictions(run_on(frame, model=model, periods=6).id).groupby("period").sum(numeric_only=True)
        errors[model] = (totals["prediction"] / totals["truth"] - 1).abs().mean()
    assert errors["best"] < errors["average"] / 3


def test_the_built_in_shootings_work_at_once():
    run = obsr.run("chicago_shootings", task="hotspots")
    assert run["hit_rate@5"] > 0.1 and len(obsr.get_split("chicago_shootings", task="hotspots")) > 1000

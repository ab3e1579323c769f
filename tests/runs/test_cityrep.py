"""CityRep's protocol: its samples, split, vectors and probe, and the table beside its published scores."""

import csv
from dataclasses import replace

import h3
import numpy as np
import pandas as pd
import pytest
import rasterio
import torch
from rasterio.warp import Resampling, reproject
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import train_test_split

import obsr_core as obsr
from obsr_core.grid.cells import cells_to_latlon
from obsr_core.models import wide_mlp
from obsr_core.runs import fitting, running
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request
from obsr_core.runs.store import open_run
from obsr_core.sources import cityrep
from obsr_core.storage.workspace import file_sha256
from tests.cityrep_town import GRID, NAME, NORTH, SHAPE, STEP, WEST, cause, write_city, write_raster
from tests.plain_cityrep import plain_fit
from tests.ui.test_pages import opened

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def gdp(tmp_path):
    values = write_city(tmp_path / "files")
    obsr.import_dataset(NAME, tmp_path / "files")
    return values


def plan_of(**options):
    return running.prepare(resolve(Request(NAME, task="cityrep", **{"target": "gdp"} | options)))


def vectors_of(**options):
    plan = plan_of(**options)
    data, vectors = fitting.training_data(plan.choices, plan.folds[0], running.embeddings_of(plan.choices))
    return replace(plan.folds[0].items, embedding=vectors), data


def test_samples_labels_and_sides_follow_the_protocol(gdp):
    rows, columns = np.nonzero(np.isfinite(gdp))
    values = gdp[rows, columns]
    squares = 10 * np.minimum(10 * rows // rows.max(), 9) + np.minimum(10 * columns // columns.max(), 9)
    for seed, fold in zip((42, 24, 7, 0, 100), plan_of().folds, strict=True):
        known, test = train_test_split(np.unique(squares), test_size=0.2, random_state=seed)
        train, _ = train_test_split(known, test_size=0.1, random_state=seed)
        assert np.array_equal(fold.test, np.isin(squares, test))
        assert np.array_equal(fold.train, np.isin(squares, train))
        assert fold.labels == pytest.approx((values - values.mean()) / values.std(), abs=1e-4)


@pytest.mark.parametrize("pixel", [STEP, STEP / 3.3, STEP * 2.5])
def test_a_raster_is_averaged_by_area_as_gdal_does_it(gdp, tmp_path, pixel):
    offset = 0 if pixel == STEP else 0.0213
    grid = rasterio.transform.from_origin(WEST - offset, NORTH + offset, pixel, pixel)
    values = np.random.default_rng(0).normal(size=(2, round(0.15 / pixel), round(0.2 / pixel)))
    expected = np.zeros((2, *SHAPE))
    crs = {"src_crs": "EPSG:4326", "dst_crs": "EPSG:4326"}
    reproject(values, expected, grid, dst_transform=GRID, resampling=Resampling.average, **crs)
    items, _ = vectors_of(embedding=write_raster(tmp_path / "mine.tif", values, grid))
    assert items.vectors() == pytest.approx(expected[:, np.isfinite(gdp)].T, abs=1e-3)


def test_a_point_takes_the_pixel_or_the_cell_beneath_it_and_zeros_without_one(gdp, tmp_path):
    values = np.stack([*np.indices(SHAPE) + 1.0])
    values[:, :, 25:] = np.nan
    items, _ = vectors_of(target="landuse", embedding=write_raster(tmp_path / "mine.tif", values))
    points = pd.read_parquet(tmp_path / "files/data/tasks/singapore.landuse.2026/samples.parquet")
    rows, columns = ((NORTH - points["y"]) // STEP).astype(int), ((points["x"] - WEST) // STEP).astype(int)
    assert np.array_equal(items.vectors(), np.nan_to_num(values[:, rows, columns].T))
    assert items.classes == ("Water", "Homes")

    cells = pd.Series([h3.latlng_to_cell(lat, lon, 8) for lat, lon in zip(points["y"], points["x"], strict=True)])
    codes, distinct = pd.factorize(cells)
    table = pd.DataFrame({"cell": distinct, "e": np.arange(len(distinct)) + 0.5})
    assert np.array_equal(vectors_of(target="landuse", embedding=table)[0].vectors()[:, 0], codes + 0.5)


def test_sphere_is_the_published_formula_at_each_centre(gdp):
    items, _ = vectors_of(embedder="sphere")
    lat, lon = np.radians(cells_to_latlon(items.keys[:1]))[:, 0]
    waves = [(lat / r, lon / r) for r in np.geomspace(0.001, 360, 64)]
    expected = [each for a, o in waves for each in (np.sin(a), np.cos(a) * np.cos(o), np.cos(a) * np.sin(o))]
    assert items.vectors()[0] == pytest.approx(expected, abs=1e-6)
    assert np.degrees([lat, lon]) == pytest.approx([NORTH - STEP / 2, WEST + STEP / 2], abs=1e-5)


@pytest.mark.parametrize("target", ["gdp", "landuse"])
def test_the_probe_trains_as_a_plain_loader_loop_does(gdp, target, monkeypatch):
    monkeypatch.setattr(wide_mlp, "_MOST_EPOCHS", 6)
    _, data = vectors_of(target=target, embedder="sphere")
    data = replace(data, train=data.train + data.train)
    network, losses = plain_fit(data, 6)
    fitted = wide_mlp.wide_mlp(data)
    assert [epoch["validation"] for epoch in fitted.losses] == pytest.approx(losses, rel=1e-3)
    outputs = network(torch.tensor(fitted.inputs(data.validation))).detach()
    expected = outputs.softmax(1) if data.train.classes else outputs[:, 0]
    assert fitted.predict(data.validation) == pytest.approx(expected.numpy(), abs=5e-3)


@pytest.mark.parametrize(("target", "metric"), [("gdp", "r2"), ("landuse", "macro_f1")])
def test_a_score_is_the_mean_of_the_five_seeds(gdp, target, metric):
    run = open_run(obsr.run(NAME, target=target, task="cityrep", embedder="sphere", model="ridge")["id"])
    score = r2_score if metric == "r2" else lambda *pair: f1_score(*pair, average="macro", zero_division=0)
    scores = [score(part["truth"], part["prediction"]) for _, part in obsr.get_predictions(run.id).groupby("fold")]
    assert (run.metrics[metric], run.deviations[metric]) == pytest.approx((np.mean(scores), np.std(scores)))
    with pytest.raises(obsr.ObsrError, match="only scores"):
        obsr.predict(run.id)


def with_published_scores(tmp_path, monkeypatch):
    """Three published models, whose R² is 0.99, 0.3 and -0.5."""
    write_city(tmp_path / "files")
    scores = tmp_path / "files/summary.csv"
    figures = {"model_label": ["Top", "Middle", "Last"], "R2": [0.99, 0.3, -0.5], "R2_std": 0.05}
    pd.DataFrame(figures | {"city": "singapore", "task": "gdp", "MAE": None, "RMSE": None, "F1_macro": None}).to_csv(
        scores
    )
    listed = cityrep.listed_files("singapore")
    listed["gdp"]["sha256"] = file_sha256(tmp_path / "files" / listed["gdp"]["path"])
    monkeypatch.setattr(cityrep, "listed_files", lambda _: listed)
    monkeypatch.setattr(cityrep, "SCORES_SHA256", file_sha256(scores))
    return obsr.import_dataset(NAME, tmp_path / "files")


def test_a_planted_cause_takes_its_rank_and_beats_kriging_and_noise_does_not(tmp_path, monkeypatch):
    notes = " ".join(with_published_scores(tmp_path, monkeypatch)["notes"])
    assert "lacks the target pm25" in notes and "landuse differs from CityRep's" in notes
    noise = np.random.default_rng(5).normal(size=(2, *SHAPE))
    files = {
        "Mine": write_raster(tmp_path / "mine.tif", np.stack([cause(), 3 + noise[0] / 10])),
        "Noise": write_raster(tmp_path / "noise.tif", noise),
    }
    found = obsr.benchmark(NAME, protocol="cityrep", target="gdp", embedding=files, out=tmp_path / "report", jobs=2)
    scores = found["scores"].set_index("embedder")
    assert scores["published_rank"].to_dict() == {"Mine": 2, "Noise": 3}
    assert scores["against_floor"]["Mine"] == "better" != scores["against_floor"]["Noise"]
    assert "Mine would rank 2 of 4" in found["answer"]
    assert set(found["comparisons"]["first"]) == {"Mine", "Noise"}
    assert found["published"][["embedder", "value", "deviation"]].iloc[0].tolist() == ["Top", 0.99, 0.05]

    table = (tmp_path / "report/table.tex").read_text()
    places = [table.index(name) for name in (r"Top\textsuperscript{p}", r"\textbf{Mine}", "Middle", "Kriging &")]
    assert places == sorted(places) and "rank 2 of 4" in table
    row = next(csv.DictReader((tmp_path / "report/scores.csv").open()))
    assert float(row["r2"]) == float(row["value"]) and float(row["mae"]) > 0

    assert "beside CityRep" in opened("Leaderboard", dataset=NAME).main.subheader[0].value
    assert not any(opened(page, run=scores["run"]["Mine"], task="cityrep").error for page in ("Predictions", "Splits"))

    other = obsr.benchmark(NAME, protocol="cityrep", target="gdp", embedding=files, model="ridge")
    assert other["published"].empty


def test_what_the_protocol_cannot_do_is_refused(gdp, tmp_path):
    with pytest.raises(obsr.ObsrError, match="its own five splits"):
        obsr.benchmark(NAME, protocol="cityrep", embedders="sphere", splits="blocks")
    failed = obsr.benchmark("brussels_airbnb", protocol="cityrep", embedders="sphere")["failed"]
    assert "is for CityRep's cities" in failed["reason"][0]
    with pytest.raises(obsr.ObsrError, match="none of the files of cityrep_nairobi"):
        obsr.import_dataset("cityrep_nairobi", tmp_path / "files")


def test_a_benchmark_chooses_blocks_that_fit_and_says_so(gdp):
    with pytest.warns(UserWarning, match="too small for blocks of the usual size.*7 cells"):
        found = obsr.benchmark(NAME, target="gdp", resolution=7, embedders="location", splits="blocks", folds=2)
    assert found["failed"].empty and found["contests"]["options"][0]["block_levels"] == 1


def test_singapores_gdp_has_the_published_score(real_data):
    obsr.import_dataset(NAME, real_data / "cityrep")
    found = obsr.benchmark(NAME, protocol="cityrep", target="gdp", embedders="sphere")
    published = found["published"].set_index("embedder")
    assert len(published) == 11
    assert found["scores"]["value"][0] == pytest.approx(published["value"]["PE"], abs=0.01)

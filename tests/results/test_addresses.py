"""The value at an address, from a run and from a saved model."""

import io
import json
import zipfile
from pathlib import Path

import geopandas
import h3
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core import ObsrError
from obsr_core.cli import app
from obsr_core.mapping import saving
from obsr_core.runs import fitting, store
from tests.towns import CENTRE, houses

COLUMNS = ["area", "style"]
SAVED = Path(__file__).parents[1] / "workspace/models_version_1"


@pytest.fixture
def sold():
    obsr.import_dataset("sold", houses(), target="price")


@pytest.fixture
def run_id(sold):
    return obsr.run("sold", task="point", columns=COLUMNS, model="kriged", embedder="location")["id"]


def against(run, floor):
    return store.open_run(run["id"]).floors[floor].by("mae").outcome


def call(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_new_houses_get_their_planted_values_with_intervals_that_hold(sold):
    run = obsr.run("sold", task="point", columns=COLUMNS)
    assert against(run, "kriging") == "better"
    new = houses(1500, seed=1)
    found = obsr.predict(run["id"], at=new.drop(columns="price"))
    # The noise alone is 5%.
    assert (found["prediction"] / new["price"] - 1).abs().mean() < 0.06
    assert 0.87 < new["price"].between(found["low"], found["high"]).mean() < 0.95
    assert found["unusual"].mean() < 0.05
    reasons = obsr.explain(run["id"]).set_index("name")["importance"]
    assert reasons.index[0] == "area" and reasons["style"] > 0.02


def test_where_nothing_is_planted_nothing_beats_a_floor():
    obsr.import_dataset("luck", houses().assign(price=np.random.default_rng(5).normal(100, 10, 600)), target="price")
    run = obsr.run("luck", task="point", columns=COLUMNS, folds=3)
    assert run["r2"] < 0.02 and against(run, "kriging") != "better"


def test_a_class_is_predicted_with_probabilities():
    rows = houses()
    obsr.import_dataset("sizes", rows.assign(size=np.where(rows["area"] > 100, "large", "small")), target="size")
    run = obsr.run("sizes", task="point", columns="area", model="columns")
    found = obsr.predict(run["id"], at=rows.head(2).assign(area=[40, 300]))
    assert found["prediction"].tolist() == ["small", "large"] and (found["probability"] > 0.9).all()


@pytest.mark.parametrize("split", ["rows", "cells", "blocks", "time"])
def test_each_split_keeps_its_sides_apart(sold, split):
    rows = houses()
    sides = obsr.get_split("sold", task="point", split=split, **({"block_levels": 1} if split == "blocks" else {}))
    assert len(sides) == len(rows)
    cells = pd.Series([h3.latlng_to_cell(at.y, at.x, 9) for at in sides.geometry])
    is_test, is_train = (sides["side"] == "test").to_numpy(), (sides["side"] == "train").to_numpy()
    assert bool(set(cells[is_test]) & set(cells[is_train])) == (split in ("rows", "time"))
    if split == "time":
        dates = rows.set_index(rows["price"].round(4))["date"][sides["label"].round(4)].to_numpy()
        assert dates[is_train].max() <= dates[is_test].min()


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("price", "the target itself"),
        ("tax", "'tax' gives the target away"),
        ("rate,area", "together give"),
        ("x", "no column"),
    ],
)
def test_a_column_that_gives_the_target_away_is_refused(columns, cause):
    rows = houses()
    obsr.import_dataset(
        "sold", rows.assign(tax=rows["price"] ** 0.5, rate=rows["price"] / rows["area"]), target="price"
    )
    with pytest.raises(ObsrError, match=cause):
        obsr.run("sold", task="point", columns=columns)


def test_every_row_comes_back_in_order_with_its_own_columns(run_id, tmp_path):
    lat, lon = CENTRE
    (tmp_path / "new.csv").write_text(
        "ref;Area;style;lat;lon;prediction\n"
        + f"007;80,5;flat;{lat};{lon};=1+1\nb;90;villa;;;x\nc;80,5;castle;{lat};{lon};y\n".replace(".", ",")
    )
    call("predict", run_id, "--at", tmp_path / "new.csv", "--out", tmp_path / "valued.csv")
    found = pd.read_csv(tmp_path / "valued.csv", dtype={"ref": str})
    clean = obsr.predict(run_id, at=pd.DataFrame({"lat": [lat], "lon": lon, "area": 80.5, "style": "flat"}))
    assert found["ref"].tolist() == ["007", "b", "c"] and found["your_prediction"].tolist() == ["'=1+1", "x", "y"]
    assert found["prediction"][0] == pytest.approx(clean["prediction"][0])
    assert found["prediction"].isna().tolist() == [False, True, False] and found["reason"][1] == "no usable position"
    assert found["unusual"][[0, 2]].tolist() == [False, True]


def test_flags_and_categories_are_the_same_however_they_are_written():
    rows = houses(200).assign(villa=lambda rows: rows["style"] == "villa")
    obsr.import_dataset("sold", rows, target="price")
    for column, spellings in {
        "villa": ["true", "TRUE", "1", "Yes", "False"],
        "style": ["villa", "Villa ", "flat"],
    }.items():
        run_id = obsr.run("sold", task="point", columns=column, model="columns")["id"]
        found = obsr.predict(run_id, at=rows.iloc[[0] * len(spellings)].assign(**{column: spellings}))["prediction"]
        assert found.iloc[:-1].nunique() == 1 and found.iloc[0] > found.iloc[-1]
    with pytest.warns(UserWarning, match="1 rows are marked unusual, since their 'style'"):
        obsr.predict(run_id, at=rows.head(1).assign(style="castle"))


@pytest.mark.parametrize("ending", [".gpkg", ".geojson", ".parquet"])
def test_gis_files_go_in_and_come_out(run_id, tmp_path, ending):
    rows = houses(20, seed=2)
    layer = geopandas.GeoDataFrame(rows[COLUMNS], geometry=geopandas.points_from_xy(rows["lon"], rows["lat"]), crs=4326)
    layer.to_crs(3857).to_file(tmp_path / "new.gpkg")
    obsr.predict(run_id, at=tmp_path / "new.gpkg", out=(out := tmp_path / f"valued{ending}"))
    back = {".parquet": geopandas.read_parquet, ".gpkg": lambda at: geopandas.read_file(at, layer="addresses")}.get(
        ending, geopandas.read_file
    )(out)
    expected = obsr.predict(run_id, at=rows)["prediction"]
    assert back.geom_equals_exact(layer.geometry, 1e-6).all()
    np.testing.assert_allclose(back["prediction"], expected, rtol=1e-3)
    np.testing.assert_allclose(obsr.predict(run_id, at=layer.to_crs(3857))["prediction"], expected, rtol=1e-3)


def test_what_cannot_be_valued_is_refused_before_any_training(run_id, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "train", None)
    houses(5).to_csv(new := tmp_path / "new.csv")
    faults = [
        ({"at": houses(5).drop(columns="style")}, "needs: style"),
        ({"at": houses(5).drop(columns="lat")}, "no coordinate columns"),
        ({"at": new, "out": new}, "new.csv"),
        ({"at": new, "save": tmp_path / "model.pkl"}, r"ends in \.obsr"),
        ({"out": tmp_path / "map.csv"}, "--at"),
        ({"lat": "y"}, "--lat"),
    ]
    for options, cause in faults:
        with pytest.raises(ObsrError, match=cause):
            obsr.predict(run_id, **options)


def test_a_run_on_cells_gives_each_row_its_cells_prediction(sold):
    run_id, rows = obsr.run("sold", model="kriging")["id"], houses(50, seed=3)
    cells = [h3.latlng_to_cell(lat, lon, 9) for lat, lon in rows[["lat", "lon"]].to_numpy()]
    of_map = obsr.predict(run_id).set_index("cell").reindex(cells).dropna(subset="prediction")
    found = obsr.predict(run_id, at=rows).set_axis(cells)[lambda frame: frame.index.isin(of_map.index)]
    np.testing.assert_allclose(found[["prediction", "low", "high"]], of_map[["prediction", "low", "high"]])


@pytest.mark.parametrize("model", ["best", "mlp", "ridge", "boosted", "columns", "neighbours", "mean"])
def test_a_model_is_fitted_once_and_its_file_needs_no_workspace(model, tmp_path, monkeypatch):
    obsr.import_dataset("sold", houses(120), target="price")
    run_id = obsr.run("sold", task="point", columns=COLUMNS, model=model, **{"epochs": 2} if model == "mlp" else {})[
        "id"
    ]
    houses(9, seed=1).to_csv(new := tmp_path / "new.csv")
    said = call("predict", run_id, "--at", new, "--out", tmp_path / "a.csv", "--save", tmp_path / "m.obsr")
    assert "positions and labels" in said

    monkeypatch.setattr(fitting, "train", None)
    call("predict", run_id, "--at", new, "--out", tmp_path / "b.csv")
    monkeypatch.setenv("OBSR_HOME", str(tmp_path / "elsewhere"))
    call("predict", tmp_path / "m.obsr", "--at", new, "--out", tmp_path / "c.csv")
    assert len({(tmp_path / f"{name}.csv").read_text() for name in "abc"}) == 1


def test_an_estimator_of_the_users_predicts_and_is_not_pickled(sold, tmp_path):
    run_id = obsr.run("sold", task="point", columns=COLUMNS, model=Ridge())["id"]
    model = obsr.load_model(run_id, model=Ridge())
    assert model.columns == COLUMNS and model.predict(houses(3))["prediction"].notna().all()
    with pytest.raises(ObsrError, match="without pickle"):
        model.save(tmp_path / "m.obsr")
    assert not (tmp_path / "m.obsr").exists()


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.obsr")))
def test_models_of_format_version_1_predict_as_they_did(name):
    expected = pd.read_csv(SAVED / f"{name}.csv")
    found = obsr.load_model(SAVED / f"{name}.obsr").predict(expected[["lat", "lon", *COLUMNS]])
    answers = [column for column in ("prediction", "low", "high", "probability") if column in expected]
    pd.testing.assert_frame_equal(found[answers], expected[answers], check_dtype=False, rtol=1e-4)


def test_a_damaged_a_foreign_and_a_newer_file_are_refused(tmp_path):
    whole = (SAVED / "houses_best.obsr").read_bytes()
    with zipfile.ZipFile(io.BytesIO(whole)) as archive:
        manifest = json.loads(np.load(io.BytesIO(archive.read("manifest.npy"))).tobytes())
    assert manifest["notice"] == saving.HOLDS_DATA

    def with_manifest(**changes):
        file = io.BytesIO()
        np.savez(file, manifest=np.frombuffer(json.dumps(manifest | changes).encode(), np.uint8))
        return file.getvalue()

    np.savez(pickled := io.BytesIO(), manifest=np.array([{}], object))
    faults = [
        whole[:-500],
        b"",
        b"lat,lon",
        pickled.getvalue(),
        with_manifest(content={"kind": "os.system", "fields": {}}),
    ]
    for content, cause in [
        *((each, "not a saved model") for each in faults),
        (with_manifest(format_version=2), "newer"),
    ]:
        (tmp_path / "m.obsr").write_bytes(content)
        with pytest.raises(ObsrError, match=cause):
            obsr.load_model(tmp_path / "m.obsr")

"""The screen for numbers that stand for no data."""

import numpy as np
import pandas as pd
import pytest

import obsr_core as obsr
from obsr_core.readers.no_data import find_no_data
from obsr_core.runs.store import open_run

RANDOM = np.random.default_rng(0)
INCOMES = RANDOM.integers(20_000, 250_000, 200)
PERCENTS = RANDOM.integers(0, 101, 200)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("codes", [[-666666666, -222222222, -999999999], [-99997], [-32768], [-999.9], [1e20], [1e36]])
def test_a_code_that_cannot_be_a_measurement_is_dropped_alone_or_beside_other_columns(kind, codes):
    column = np.append(codes, INCOMES).astype(kind)
    assert np.flatnonzero(find_no_data("It", column)).tolist() == list(range(len(codes)))
    marked = find_no_data("It", np.column_stack([np.ones_like(column), column]))
    assert np.argwhere(marked).tolist() == [[row, 1] for row in range(len(codes))]


def test_a_row_of_totals_hides_no_census_code():
    column = np.append([-666666666, -666666666], INCOMES)
    assert np.flatnonzero(find_no_data("It", np.append(column, column.sum()))).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("others", "value", "count"),
    [
        (PERCENTS, 255, 1),
        (PERCENTS * 2.5, 255, 40),
        (PERCENTS, 65535, 2),
        (PERCENTS, -1, 3),
        (INCOMES, -200, 2),
        (PERCENTS / 10 + 290, 0, 20),
        (PERCENTS / 10 - 5, -327.68, 20),
    ],
)
def test_a_number_that_may_be_real_is_refused_unless_none_is_missing(others, value, count):
    values = np.append([value] * count, others)
    with pytest.raises(obsr.ObsrError, match=f"--missing={value} to leave it out, or --missing none"):
        find_no_data("It", values)
    assert not find_no_data("It", values, ["none"]).any()


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.lognormal(0, 3, (500, 300)).astype(int),
        RANDOM.poisson(0.05, (500, 300)),
        (RANDOM.normal(0, 70, (500, 64))).clip(-128, 127).round(),
        RANDOM.normal(RANDOM.normal(0, 30, 300), 5, (500, 300)).round(),
        RANDOM.choice([-1, 1], (500, 3)),
        RANDOM.normal(3, 1, 64) * (RANDOM.random((500, 1)) > 0.3) * RANDOM.uniform(1, 1.2, (500, 64)),
        np.append(INCOMES, [250_001] * 30),
        np.append(INCOMES, [0] * 30),
    ],
    ids=["long tails", "sparse", "saturated", "quantised", "signs", "empty places", "top-coded", "zeros"],
)
def test_real_values_pass(values):
    assert not find_no_data("It", values.astype(np.float32)).any()


@pytest.mark.filterwarnings("ignore")
def test_missing_reaches_every_workflow_and_names_the_embedding(town, tmp_path):
    cells = obsr.get_cells("town")["cell"]
    clean = pd.DataFrame({"cell": cells, "a": RANDOM.uniform(0, 100, len(cells)), "b": RANDOM.normal(size=len(cells))})
    clean.assign(a=clean.a.mask(clean.index < 9, 255)).to_csv(path := tmp_path / "filled.csv", index=False)
    with pytest.raises(obsr.ObsrError, match=r"filled.csv has 255 .* in 'a'"):
        obsr.embed("town", embedding=path)
    assert obsr.embed("town", embedding=path, missing=255)["a"].isna().sum() == 9
    assert obsr.embed("town", embedding=path, missing="none")["a"].max() == 255

    run = obsr.run("town", embedding=path, missing=255, model="ridge")
    assert open_run(run["id"]).parts[0].title() == "filled (--missing=255)"
    assert obsr.sweep(["town"], embedders=[path], missing="255.0", model="ridge")["id"].tolist() == [run["id"]]
    assert len(obsr.predict(run["id"], embedding=path)) >= len(cells)
    with pytest.raises(obsr.ObsrError, match="not the one that the run"):
        obsr.predict(run["id"], embedding=path, missing="none")
    found = obsr.benchmark("town", embedding=path, missing=255, splits="cells", folds=2)
    assert "filled (--missing=255)" in set(found["scores"]["embedder"])

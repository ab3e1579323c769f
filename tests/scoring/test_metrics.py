import h3
import numpy as np
import pytest

import obsr_core as obsr
from obsr_core.grid.ragged import Ragged
from obsr_core.scoring import published
from obsr_core.scoring.metrics import regression_terms, sequence_terms
from tests.towns import as_cells, as_texts, disk


def test_regression_metrics_by_hand():
    found = regression_terms(np.array([1.0, 2, 6]), np.array([2.0, 2, 3])).metrics()
    expected = {"mse": 10 / 3, "rmse": (10 / 3) ** 0.5, "mae": 4 / 3, "r2": 1 - 10 / 14, "mape": 50, "smape": 400 / 9}
    assert found == pytest.approx(expected)


def test_an_undefined_metric_is_null_with_its_reason():
    terms = regression_terms(np.zeros(2), np.array([0.0, 1]))
    assert (terms.metrics()["r2"], terms.metrics()["mape"], terms.metrics()["smape"]) == (None, None, 100)
    assert terms.undefined.keys() == {"r2", "mape"}


def test_a_prediction_that_lags_by_one_step():
    line = h3.grid_path_cells(as_texts(disk(0))[0], h3.grid_ring(as_texts(disk(0))[0], 3)[0])
    hops = [h3.great_circle_distance(*map(h3.cell_to_latlng, line[i : i + 2]), "m") for i in range(3)]
    found = sequence_terms(*(Ragged.from_rows([as_cells(cells)]) for cells in (line[1:], line[:-1]))).metrics()
    assert found["accuracy@10"] == 0
    assert found["haversine@1"] == pytest.approx(hops[0], rel=1e-5)
    assert found["haversine@10"] == pytest.approx(np.mean(hops), rel=1e-5)
    assert found["dtw@10"] == pytest.approx(hops[0] + hops[2], rel=1e-5)


def perfect(name, **options):
    test = obsr.get_split(name, **options).query("side == 'test'")
    return test[["id", "label"]].rename(columns={"label": "prediction"}).sample(frac=1, random_state=0)


def test_reference_fault_2_perfect_travel_times_in_any_order_score_zero(town):
    assert obsr.score("rides", perfect("rides", task="tte"), task="tte")["mae"] == 0


def test_perfect_paths_and_intensities_score_perfectly(town):
    assert obsr.score("rides", perfect("rides"))[["accuracy@10", "dtw@10"]].tolist() == [1, 0]
    assert obsr.score("crowd", perfect("crowd"))["r2"] == 1


def test_reference_fault_6_incomplete_predictions_are_refused(town):
    whole = perfect("rides")
    with pytest.raises(obsr.ObsrError, match="1 missing"):
        obsr.score("rides", whole[1:])
    with pytest.raises(obsr.ObsrError, match="Steps are missing"):
        obsr.score("rides", whole.assign(prediction=[cells[:1] for cells in whole["prediction"]]))
    assert obsr.list_runs().empty


@pytest.mark.parametrize(
    ("dataset", "task"), [("airbnb", "strpp"), ("king_county", "hpp"), ("philadelphia_crime", "cap")]
)
def test_published_errors_agree_with_their_roots_except_where_marked(dataset, task):
    table = published.published(dataset, task).pivot(index=["resolution", "embedder"], columns="metric", values="value")
    odd = table.index[abs(table["mse"] ** 0.5 / table["rmse"] - 1) > 0.02]
    assert len(table) == 12
    assert {(dataset, *key, "mse") for key in odd} == {key for key in published.INCONSISTENT if key[0] == dataset}

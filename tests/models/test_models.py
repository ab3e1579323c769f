from dataclasses import replace
from itertools import pairwise

import h3
import numpy as np
import pyarrow as pa
import pytest
import torch

import obsr_core as obsr
from obsr_core import training
from obsr_core.grid.directions import Compass
from obsr_core.grid.ragged import Ragged
from obsr_core.items.cells import Cells
from obsr_core.items.cuts import HORIZON, history_lengths, steps_to_predict
from obsr_core.items.trips import CutTrips
from obsr_core.models import duration_networks, floors, markov, move_networks, sequences, trip_floors
from obsr_core.models.base import TrainingData
from obsr_core.models.continuing import Queries
from obsr_core.models.registry import models_for
from obsr_core.options.checking import with_defaults
from obsr_core.options.runs import RunOptions
from obsr_core.runs import fitting, running
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request
from obsr_core.scoring.forecasts import Forecast
from obsr_core.tasks import registry
from tests.towns import as_cells, as_texts, disk

TASKS = {"value": "town", "intensity": "crowd", "tte": "rides", "hmp": "rides"}
CASES = [(task, model) for task in TASKS for model in models_for(registry.TASKS[task])]


def scrambled(fold):
    """Other test labels and, for next cells, other hidden parts."""
    random, items = np.random.default_rng(0), fold.items
    items = replace(items, labels=np.where(fold.test, 1000 * random.random(len(items)), items.labels))
    if isinstance(items, CutTrips):
        paths = items.paths
        hidden = fold.test[paths.owners] & (paths.positions >= items.seen[paths.owners])
        cells = np.where(hidden, random.choice(paths.values, len(hidden)), paths.values)
        items = replace(items, paths=paths.with_values(cells))
    return replace(fold, items=items)


def as_numbers(values):
    return [values.paths.values, values.probabilities] if isinstance(values, Forecast) else [values]


@pytest.mark.parametrize(("task", "model", "split"), [*((*case, None) for case in CASES), ("value", "best", "blocks")])
def test_scrambling_the_test_side_changes_no_prediction(town, task, model, split):
    choices = resolve(Request(TASKS[task], task=task, embedder="contextual", model=model, split=split, epochs=1))
    (fold,), embeddings = running.prepare(choices).folds, running.embeddings_of(choices)
    trained = fitting.train(choices, fold, embeddings)
    before = as_numbers(trained.predict(fold.tested()))
    after = as_numbers(fitting.train(choices, scrambled(fold), embeddings).predict(scrambled(fold).tested()))
    assert all(np.array_equal(*pair) for pair in zip(before, after, strict=True))
    if model != "random":
        # No prediction depends on which other items are asked about.
        alone = as_numbers(trained.predict(fold.tested().take(np.arange(3))))
        assert np.allclose(alone[-1], before[-1][: len(alone[-1])], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("model", ["mlp", "ridge", "boosted", "best", "neighbours"])
def test_region_models_learn_a_slope_in_prices(town, model):
    assert obsr.run("town", embedder="location", model=model)["r2"] > 0.9


def test_the_intensity_network_learns_where_points_are_dense(town):
    assert obsr.run("crowd", embedder="contextual")["r2"] > 0.1


@pytest.mark.parametrize("model", ["lstm", "transformer", "boosted", "best"])
def test_travel_time_models_beat_the_mean(town, model):
    assert obsr.run("rides", task="tte", embedder="location", model=model)["r2"] > 0.3


@pytest.mark.parametrize("model", models_for(registry.TASKS["hmp"]))
def test_predicted_paths_go_from_neighbour_to_neighbour(town, model):
    frame = obsr.get_predictions(obsr.run("rides", embedder="location", model=model, epochs=1)["id"])
    for trip in frame.itertuples():
        assert len(trip.prediction) == min(len(trip.truth), HORIZON)
        assert all(h3.are_neighbor_cells(*step) for step in pairwise([trip.history[-1], *trip.prediction]))


@pytest.mark.parametrize("share", [0.01, 0.29, 0.5, 0.85, 0.99])
def test_the_history_alone_bounds_the_steps_that_are_scored(share):
    lengths = np.arange(3, 3000)
    history = history_lengths(lengths, share)
    assert history.tolist() == [max(1, length * round(100 * share) // 100) for length in lengths]
    assert (steps_to_predict(history, share) >= np.minimum(lengths - history, HORIZON)).all()


def trips_of(paths, labels=None, **more):
    paths, count = Ragged.from_rows(paths), len(paths)
    return CutTrips(
        ids=pa.array(range(count)),
        keys=np.arange(count),
        labels=np.zeros(count) if labels is None else np.array(labels, float),
        paths=paths,
        departure=np.zeros(count, "datetime64[us]"),
        start_s=np.zeros(count),
        seen=paths.lengths,
        steps=np.full(count, HORIZON),
        **more,
    )


def data_of(items, **options):
    train, validation = (items.take(rows) for rows in np.split(np.arange(len(items)), [-1]))
    return TrainingData(train=train, validation=validation, options=with_defaults(RunOptions, options))


def walk(moves, compass):
    cells = [disk(0)]
    for move in moves:
        cells.append(compass.step(cells[-1], np.array([move])))
    return np.concatenate(cells)


def test_the_region_floors_by_hand():
    centre, near, far = (as_cells(h3.grid_ring(as_texts(disk(0))[0], k)[:1]) for k in (0, 1, 4))
    data = data_of(Cells.of(np.append(near, far), np.array([10.0, 40])))
    weights = [1 / h3.great_circle_distance(*map(h3.cell_to_latlng, as_texts([centre[0], c[0]]))) for c in (near, far)]
    assert floors.mean(data).predict(Cells.of(centre)).tolist() == [25]
    assert floors.neighbours(data).predict(Cells.of(centre))[0] == pytest.approx(np.average([10, 40], weights=weights))


def test_the_trip_floors_by_hand():
    compass = Compass.around(disk(0))
    trips = [walk([1] * steps, compass) for steps in (1, 3, 4)]
    assert trip_floors.speed(data_of(trips_of(trips, [20, 80, 500]))).predict(trips_of(trips[1:2])).tolist() == [4 * 20]
    ahead = (
        trip_floors.straight(data_of(trips_of(trips))).predict(trips_of([walk([4, 4, 4, 1, 1, 2], compass)])).paths[0]
    )
    assert ahead[0] == walk([4, 4, 4, 1, 1, 2, 1], compass)[-1]


def test_markov_tells_routes_apart_by_where_they_came_from():
    compass = Compass.around(disk(0))
    left, right = walk([0, 1, 1, 1, 1, 0], compass), walk([1, 0, 1, 1, 1, 2], compass)
    assert left[-2] == right[-2]
    found = markov.markov(data_of(trips_of([left, right] * 20))).predict(trips_of([left[:-1], right[:-1]]))
    assert found.paths.first.tolist() == [left[-1], right[-1]]


def test_reference_fault_3_the_geo_term_has_a_gradient(monkeypatch):
    monkeypatch.setattr(move_networks, "GEO_WEIGHT", 1.0)
    costs = move_networks.miss_costs(disk(0), Compass.around(disk(0)))[:, 2]
    logits = torch.zeros(1, 6, requires_grad=True)
    move_networks.hybrid_loss(logits, torch.tensor([2]), torch.tensor(costs)).backward()
    # Descent raises the true move most, and lowers its opposite most.
    assert (logits.grad.argmin(), logits.grad.argmax()) == (2, 5)
    assert costs[0, 1] == pytest.approx(np.log1p(0.35), abs=0.03)


def test_reference_fault_5_a_perfect_classifier_decodes_the_true_path():
    compass = Compass.around(disk(0))
    path = walk([0, 1, 2, 1, 0, 5, 0, 0, 1, 2, 3, 2, 1, 1, 0, 5, 4, 5, 0], compass)
    moves = dict(zip(path.tolist(), compass.arrivals(Ragged.from_rows([path]))[1:], strict=False))

    def next_move(cells):
        return np.eye(6, dtype=np.float32)[[moves.get(cell, 0) for cell in cells.tolist()]]

    asked = Queries(Ragged.from_rows([path[:17]]), np.array([3]), 1, compass)
    found = move_networks.decode(lambda vectors, *_: (50 * vectors, ["seen"]), next_move, asked)
    assert found.paths[0][:3].tolist() == path[17:].tolist()


@pytest.mark.parametrize("model", [move_networks.lstm, move_networks.transformer])
@pytest.mark.parametrize("futures", [1, 3])
def test_a_network_learns_a_route_end_to_end(model, futures):
    compass = Compass.around(disk(0))
    path = walk([0, 1, 2, 1, 0, 5, 0, 0, 1, 2, 3, 2, 1, 1, 0, 5, 4, 5, 0], compass)

    def one_hot(cells):
        return 4 * (cells[:, None] == path).astype(np.float32)

    fitted = model(data_of(trips_of([path] * 33, embedding=one_hot), epochs=60, futures=futures))
    assert fitted.predict(trips_of([path[:17]], embedding=one_hot)).paths[0][:3].tolist() == path[17:].tolist()


@pytest.mark.parametrize(
    "make", [lambda _: move_networks.MoveNetwork(4), lambda g: move_networks.MoveTransformer(4, g)]
)
def test_step_by_step_decoding_equals_the_causal_pass(make):
    with training.initialising(0) as generator, torch.no_grad():
        network, vectors, moves = make(generator).eval(), torch.randn(3, 6, 4), torch.randint(6, (3, 6))
        whole, (start, memory) = network(vectors, moves)[0], network(vectors[:, :5], moves[:, :5])
        rows = torch.tensor([2, 0, 0, 1])
        last = network(vectors[rows, 5:], moves[rows, 5:], [part[rows] for part in memory])[0]
        assert torch.allclose(whole[rows], torch.cat([start[rows], last], dim=1), atol=1e-5)


def test_padding_changes_no_travel_time():
    with training.initialising(0) as generator, torch.no_grad():
        network = duration_networks.DurationTransformer(4, generator, 10).eval()
        vectors, moves = torch.randn(2, 300, 4), torch.randint(6, (2, 300))
        alone = network(vectors[:1, :7], moves[:1, :7], torch.tensor([7]))
        assert torch.allclose(alone, network(vectors, moves, torch.tensor([7, 300]))[:1], atol=1e-5)


def test_tracks_of_thousands_of_cells_are_cut_into_bounded_passes():
    lengths = np.full(32, 5000)
    assert max(lengths[part].sum() for part in sequences.within_memory(np.arange(32), lengths)) <= 16_000
    windows = move_networks._windows(Ragged.from_lengths(np.zeros(5003), [5000, 3]))
    assert (windows.lengths.max(), windows.lengths.sum()) == (move_networks.WINDOW, 4999 + 2)

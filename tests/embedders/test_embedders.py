import h3
import numpy as np
import pyarrow as pa
import pytest
import shapely
import torch
from scipy import sparse, stats

import obsr_core as obsr
from obsr_core import training
from obsr_core.embedders import geovex, hex2vec
from obsr_core.embedders.atlas import Atlas, telling_tags
from obsr_core.embedders.base import Area, Embedding
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.embedders.standardising import Joined, Standardiser
from obsr_core.features.counts import TagCounts, count_tags
from obsr_core.grid.cells import cells_to_latlon
from obsr_core.grid.directions import Compass
from tests.towns import as_cells, as_texts, disk


def area_of(cells, trips=False):
    mapped = disk(8)
    matrix = sparse.csr_array(np.random.default_rng(0).poisson(1, (len(mapped), 4)).astype(np.float32))
    counts = TagCounts(mapped, ["a=1", "a=2", "b=1", "b=2"], matrix)
    points = shapely.to_wkb(shapely.points(*cells_to_latlon(mapped[::3])[::-1]))
    shapes = pa.table({"geometry": points, "tags": [["a=1"]] * len(points)})
    return Area(cells=cells, for_trips=trips, tags="wide", counts=counts, shapes=shapes)


def fitted_to(name, area, **parameters):
    embedder = BUILT_IN[name](**parameters)
    embedder.fit(area, 0)
    return embedder


def dense(embedding):
    return embedding.rows(slice(None))


def test_a_feature_counts_once_for_each_tag_in_every_cell_that_it_touches():
    line = h3.grid_path_cells(*as_texts(disk(1)[:2]))[:2]
    road = shapely.LineString([h3.cell_to_latlng(cell)[::-1] for cell in line])
    cafe = shapely.Point(h3.cell_to_latlng(line[0])[::-1])
    batch = pa.record_batch(
        {"geometry": [road.wkb, cafe.wkb], "tags": [["highway=primary"], ["amenity=cafe", "shop=tea"]]}
    )
    wide = count_tags([batch, batch], disk(2), "wide")
    assert wide.tags == ["amenity=cafe", "highway=primary", "shop=tea"]
    assert wide.of(as_cells(line)).toarray().tolist() == [[2, 2, 2], [0, 2, 0]]
    assert wide.matrix.sum() == 8
    assert "highway=primary" not in count_tags([batch], disk(2), "hex2vec").tags


def test_contextual_is_the_cell_then_its_rings_with_empty_cells_counted():
    area, edge = area_of(disk(8)), h3.grid_ring(as_texts(disk(0))[0], 8)[0]
    fitted = fitted_to("contextual", area)
    rings = [area.counts.of(as_cells(h3.grid_ring(edge, k))).toarray().sum(axis=0) / max(6 * k, 1) for k in range(3)]
    assert dense(fitted.transform(as_cells([edge])))[0] == pytest.approx(np.concatenate(rings))


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("cells", [disk(4), disk(0)], ids=["town", "one isolated cell"])
def test_reference_fault_1_a_vector_does_not_depend_on_its_batch(name, cells, request):
    parameters = {"model": request.getfixturevalue("sentence_model")} if name == "tag_text" else {}
    fitted = fitted_to(name, area_of(cells), **parameters)
    asked = np.concatenate([disk(2), disk(0, (50, 20)), as_cells(h3.get_pentagons(9)[:1])])
    together = dense(fitted.transform(asked))
    assert together.shape == (len(asked), len(fitted.transform(asked).columns))
    assert np.isfinite(together).all()
    for row in (0, -2, -1):
        assert dense(fitted.transform(asked[[row]]))[0] == pytest.approx(together[row], rel=1e-4, abs=1e-4)


def test_reference_fault_1_every_geovex_kernel_trains():
    before, after = (geovex.train(disk(5), area_of(disk(5)).counts, 32, epochs, 0) for epochs in (0, 3))
    for (name, old), new in zip(before.network.named_parameters(), after.network.parameters(), strict=True):
        assert not torch.allclose(old, new), name
    assert after.losses[-1]["train"] < after.losses[0]["train"]


def test_geovex_windows_are_the_neighbourhoods_of_the_inner_cells():
    cells = as_texts(geovex.axial_disks(disk(0), Compass.around(disk(0)))[0])
    assert sorted(cells) == as_texts(disk(2))
    for window in geovex.WINDOWS:
        assert {cells[place] for place in window} == set(h3.grid_disk(cells[window[0]], 1))


def test_the_geovex_loss_is_a_zero_inflated_poisson_likelihood():
    counts = torch.tensor([0.0, 1, 4])
    loss = geovex.zero_inflated_poisson(counts, torch.logit(torch.tensor(0.3)), torch.log(torch.tensor(2.0)))
    assert loss.numpy() == pytest.approx(-np.log(0.7 * stats.poisson.pmf([0, 1, 4], 2) + [0.3, 0, 0]), rel=1e-5)


def test_hex2vec_pairs_neighbours_and_draws_negatives_beyond_two_rings():
    triples = hex2vec.Triples(disk(3))
    drawn = [as_texts(row) for row in triples.cells[triples.draw(np.random.default_rng(0))]]
    assert len({(anchor, positive) for anchor, positive, _ in drawn}) == 6 * 37
    assert all(h3.grid_distance(anchor, positive) == 1 for anchor, positive, _ in drawn)
    assert all(h3.grid_distance(anchor, negative) > 2 for anchor, _, negative in drawn)


def test_the_sparse_first_layer_of_hex2vec_has_the_values_and_gradients_of_a_dense_one():
    inputs, network = area_of(disk(1)).counts.of(disk(1)), hex2vec.Network(4, 3).to(training.device())
    ours, plain = network(inputs), network.rest(training.tensor(inputs.toarray()) @ network.weights + network.bias)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().sum(), network.weights) for each in (ours, plain)))


def test_weights_come_from_the_seed_and_leave_torchs_generator_alone():
    def weights(seed):
        with training.initialising(seed):
            layers = torch.nn.ModuleList([torch.nn.Linear(3, 2), torch.nn.LSTM(2, 2), torch.nn.Embedding(2, 2)])
        return torch.cat([parameter.ravel() for parameter in layers.parameters()])

    before = torch.get_rng_state()
    assert torch.equal(weights(1), weights(1))
    assert (weights(1) != weights(2)).all()
    assert torch.equal(torch.get_rng_state(), before)


def test_trips_get_25_dimensions_and_vectors_as_far_as_a_prediction_can_wander(town):
    vectors, cells = obsr.embed("rides", "hex2vec", resolution=8), obsr.get_cells("rides", resolution=8)
    assert vectors.shape[1] == 25
    assert {far for cell in cells["cell"][~cells["margin"]] for far in h3.grid_ring(cell, 10)} <= set(vectors.index)


def test_scaling_uses_training_cells_only_and_gives_an_uncovered_cell_their_mean():
    cells = disk(1)
    embedding = Embedding(cells[:3], np.array([[1.0], [3], [102]], np.float32), ["x"])
    assert Standardiser.fit(embedding, cells[:2]).apply(embedding, cells[:4])[:, 0].tolist() == [-1, 1, 100, 0]


def test_an_atlas_finds_two_kinds_of_place_and_what_tells_them_apart():
    cells, random = disk(5), np.random.default_rng(0)
    kind = np.arange(len(cells)) % 3 == 0
    vectors = (np.outer(kind, [5, -5, 5]) + random.normal(0, 0.1, (len(cells), 3))).astype(np.float32)
    embedding = Embedding(cells, vectors, ["a", "b", "c"])
    atlas = Atlas(Joined([Standardiser.fit(embedding, cells)], [embedding]), cells)
    assert (atlas.clusters(2) == kind).all()
    assert ((atlas.similarity(0) > 0.9) == kind).all()
    assert atlas.variance_shares[0] > 0.99
    counts = sparse.csr_array(np.column_stack([kind, np.ones(len(cells))]))
    assert telling_tags(counts, ["shop=tea", "building=yes"], kind.astype(int))[1] == "shop=tea (100% vs 0%)"

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from obsr_core.models import ridge


@pytest.mark.parametrize("width", [3, 25, 60])
@pytest.mark.parametrize("group_size", [1, 6])
def test_the_penalty_is_the_one_that_refitting_without_each_group_would_choose(monkeypatch, width, group_size):
    monkeypatch.setattr(ridge, "_CHUNK_VALUES", 12 * width)
    random = np.random.default_rng(width)
    groups = random.permutation(np.arange(36) // group_size)
    vectors = (random.normal(size=(46, width)) + 1).astype(np.float32)
    labels = vectors[:36, :3].sum(axis=1) + random.normal(size=36)[groups]
    held_out = (
        cross_val_predict(Ridge(penalty), vectors[:36], labels, groups=groups, cv=LeaveOneGroupOut())
        for penalty in ridge.PENALTIES
    )
    penalty = ridge.PENALTIES[np.argmin([((found - labels) ** 2).sum() for found in held_out])]
    model = ridge.fit_ridge(vectors.__getitem__, np.arange(36), labels[:, None], groups if group_size > 1 else None)
    assert model.penalty == penalty
    expected = Ridge(penalty).fit(vectors[:36], labels).predict(vectors[36:])
    assert (vectors[36:] @ model.weights + model.offset)[:, 0] == pytest.approx(expected, abs=1e-3)

"""A table that is keyed by a polygon dataset's own ids."""

import numpy as np
import pandas as pd
import pytest

import obsr_core as obsr
from tests.ui.made_up import districts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def table(tmp_path):
    """Rents are a patchwork, so the mean of a cell's polygons would blur them. The ids have lost their zeros."""
    random = np.random.default_rng(0)
    frame = districts().assign(rent=random.normal(20, 3, 144).round(2))
    obsr.import_dataset("districts", frame, target="rent", id="code")
    vectors = {
        "GEOID": frame["code"].astype(int),
        "e1": frame["rent"] + random.normal(0, 0.7, 144),
        "e2": random.normal(size=144),
    }
    pd.DataFrame(vectors).sample(frac=1, random_state=0).to_csv(tmp_path / "mine.csv", index=False)
    return tmp_path / "mine.csv"


def test_each_polygon_takes_its_own_vector_however_coarse_the_cells(table):
    runs = [
        obsr.run("districts", embedding=table, on="GEOID", model="ridge", resolution=each, folds=5) for each in (7, 9)
    ]
    assert runs[0]["r2"] == pytest.approx(runs[1]["r2"]) and runs[0]["r2"] > 0.9
    assert obsr.predict(runs[1]["id"])["prediction"].std() > 2
    assert obsr.embed("districts", embedding=table, on="GEOID", resolution=7).index.str.startswith("87").all()


def test_a_dataset_without_those_polygons_is_not_covered(table):
    found = obsr.benchmark(["districts", "brussels_airbnb"], embedding=table, on="GEOID", splits="cells", folds=2)
    assert found["scores"]["dataset"].tolist() == ["districts"] and found["failed"].empty
    assert "--shapes" in found["not_covered"]["reason"][0]

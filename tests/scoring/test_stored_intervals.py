import json

import pytest

import obsr_core as obsr
from obsr_core.runs import store


@pytest.mark.parametrize(("dataset", "blocks"), [("chicago_shootings", 3), ("brussels_airbnb", 9)])
def test_few_test_blocks_give_an_interval_with_a_caveat(dataset, blocks):
    run = store.open_run(obsr.run(dataset, split="blocks", model="neighbours")["id"])
    assert run.intervals["rmse"][0] < run.metrics["rmse"] < run.intervals["rmse"][1]
    assert run.counts["resampled_groups"] >= 10
    assert f"only {blocks} of the 10 blocks" in run.notes[-1]
    assert run.notes[-1] in obsr.compare(run.id, obsr.run(dataset, split="blocks", model="mean")["id"])["verdict"]


def test_a_run_with_old_intervals_says_so():
    run = store.open_run(obsr.run("chicago_shootings", split="blocks", model="neighbours")["id"])
    record = json.loads((file := run.folder / store.RECORD).read_text())
    del record["interval_method"]
    file.write_text(json.dumps(record))
    assert store.open_run(run.id).notes[-1] == store.OLD_INTERVALS

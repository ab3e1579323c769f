import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import obsr_core as obsr
from tests.browser.driving import coloured, maps, press, settle, visit
from tests.towns import houses

pytestmark = pytest.mark.browser


def test_uploaded_addresses_are_drawn_explained_and_downloaded(page, address, tmp_path):
    obsr.import_dataset("sold", houses(200), target="price")
    run_id = obsr.run("sold", task="point", columns="area,style", model="columns")["id"]
    new = houses(60, seed=1).drop(columns="price")
    new.to_csv(file := tmp_path / "new.csv", index=False)

    visit(page, f"{address}/predictions?run={run_id}&basemap=None")
    expect(page.get_by_text("Each cell shows the mean of its test rows.")).to_be_visible()
    press(page, "Addresses", "radio")
    press(page, "Fit the model")
    page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(file, timeout=90_000)
    expect(page.get_by_text("90% interval", exact=True)).to_be_visible()
    expect(page.get_by_text("What raises (red) or lowers")).to_be_visible()
    settle(page)
    coloured(maps(page), 50)
    with page.expect_download() as download:
        page.get_by_role("button", name="Valued addresses").click()
    found = pd.read_csv(download.value.path())
    np.testing.assert_allclose(found["prediction"], obsr.predict(run_id, at=new)["prediction"])

"""Each public function explains every argument, and has an example that runs."""

import doctest
import inspect
import re

import pandas as pd
import pytest

import obsr_core as obsr

FUNCTIONS = [name for name in obsr.__all__ if inspect.isfunction(getattr(obsr, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_is_documented_and_its_example_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(getattr(obsr, name))
    arguments = inspect.signature(getattr(obsr, name)).parameters
    assert [each for each in arguments if not re.search(rf"^\*?{each}\n    \S", text, re.M)] == []
    example = doctest.DocTestParser().get_doctest(text, {"obsr": obsr, "pd": pd}, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0


def test_a_result_shows_its_verdict_in_a_terminal_and_a_notebook_and_stays_a_series():
    test = obsr.get_split("brussels_airbnb").query("side == 'test'")
    result = obsr.score("brussels_airbnb", test.assign(prediction=test["label"] + 2), label="<b>mine</b>")
    assert all(text in repr(result) for text in (result["id"], "This run beats the baseline", "RMSE"))
    assert "<b>" not in result._repr_html_() and "<table" in result._repr_html_()
    assert repr(result[["id", "mae"]]).endswith("dtype: object")
    assert pd.DataFrame([result, result.copy()])["mae"].tolist() == [2, 2]

"""A benchmark's TOML file as people type it."""

import pytest

from obsr_core import ObsrError
from obsr_core.benchmarks.recipes import recipe_of


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('datasets = "town"', "datasets of a.toml cannot be 'town'.*square brackets"),
        ('datasets = [{name = "a", traget = "b"}]', "no key 'traget' in entry 1 of datasets of a.toml.*name, target"),
        ('embeddings = ["a.csv", {on = "b"}]', "'file' is missing from entry 2 of embeddings of a.toml"),
        (r'embeddings = ["C:\Users\a.csv"]', "in place of a backslash"),
        (r'embeddings = ["data\pdfm.csv"]', "in place of a backslash"),
        ('[param]\n"hex2vec.dimensions" = 8\nfolds = 3', r"has folds among the parameters. Move that above \[param\]"),
        ("param.hex2vec.dimensions = []", "hex2vec.dimensions of param of a.toml cannot be"),
    ],
)
def test_a_slip_is_named_with_its_place(tmp_path, text, cause):
    (path := tmp_path / "a.toml").write_text(text)
    with pytest.raises(ObsrError, match=cause):
        recipe_of({}, path)


def test_files_are_found_from_the_toml_or_from_home(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "me"))
    (path := tmp_path / "a.toml").write_text('embeddings = [{file = "~/a.csv", shapes = "b.gpkg"}]')
    (found,) = recipe_of({}, path).embeddings
    assert (found.file, found.shapes) == (str(tmp_path / "me/a.csv"), str(tmp_path / "b.gpkg"))

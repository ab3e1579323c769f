import doctest
import pkgutil
from importlib import import_module

import pytest

from obsr_core import reports, scoring


@pytest.mark.parametrize("package", [scoring, reports], ids=lambda package: package.__name__)
def test_the_examples_in_docstrings_hold(package):
    names = [module.name for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
    results = [doctest.testmod(import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0

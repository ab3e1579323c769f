import json
import sys

import pytest

from obsr_core import cli


@pytest.fixture
def call(monkeypatch, capsys):
    def call(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["obsr", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        said = capsys.readouterr()
        assert ended.value.code == status, said.err
        return (
            said.err if status else json.loads(said.out, parse_constant=pytest.fail) if "--json" in words else said.out
        )

    return call

"""Use an installation outside the checkout: python -m tests.installed_elsewhere wheel|git [FOLDER]

FOLDER is one that tests/installing.py has filled. Without it, a new one is filled first.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.browser.driving import chromium, coloured, maps, new_page, serving, visit
from tests.installing import install


def main(source, installed=None):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(installed or scratch)
        if not installed:
            install(source, folder)
        obsr, environment = folder / "env/bin/obsr", os.environ | {"OBSR_HOME": str(folder / "home")}
        command = [obsr, "run", "chicago_shootings", "--epochs", "3", "--json"]
        run = json.loads(subprocess.check_output(command, cwd=folder, env=environment))
        assert run["embedder"] == "count"
        with serving(folder / "home", [obsr], cwd=folder) as address, chromium() as browser:
            visit(page := new_page(browser), f"{address}/predictions?run={run['id']}")
            assert coloured(maps(page).first).any()
            assert not page.get_by_test_id("stSidebarNav").count(), "the packaged settings were not read"
    print(f"Installed from a {source} source, the command and the dashboard work.")


if __name__ == "__main__":
    main(*sys.argv[1:])

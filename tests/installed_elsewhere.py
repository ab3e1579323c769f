"""Install into a new environment outside the checkout and use it: python -m tests.installed_elsewhere wheel|git"""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from tests.browser.driving import chromium, coloured, maps, new_page, serving, visit

CHECKOUT = Path(__file__).resolve().parents[1]


def install(source, folder):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    target = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
        target = next(folder.glob("*.whl"))
    venv.create(folder / "env", symlinks=True)
    pins = ["--constraint", CHECKOUT / "requirements.txt", "--no-compile"]
    subprocess.run([*pip, "--python", folder / "env/bin/python", "install", *pins, target], check=True)
    return folder / "env/bin/obsr"


def main(source):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        obsr, environment = install(source, folder), os.environ | {"OBSR_HOME": str(folder / "home")}
        command = [obsr, "run", "chicago_shootings", "--epochs", "3", "--json"]
        run = json.loads(subprocess.check_output(command, cwd=folder, env=environment))
        assert run["embedder"] == "count"
        with serving(folder / "home", [obsr], cwd=folder) as address, chromium() as browser:
            visit(page := new_page(browser), f"{address}/predictions?run={run['id']}")
            assert coloured(maps(page).first).any()
            assert not page.get_by_test_id("stSidebarNav").count(), "the packaged settings were not read"
    print(f"Installed from a {source} source, the command and the dashboard work.")


if __name__ == "__main__":
    main(sys.argv[1])

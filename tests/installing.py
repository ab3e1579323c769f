"""Install into a new environment outside the checkout: python tests/installing.py wheel|git FOLDER

It needs only Python, so CI runs it while the checkout's own environment is still being installed.
"""

import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def install(source, folder):
    venv.create(folder / "env", symlinks=True, with_pip=True)
    pip = [folder / "env/bin/pip", "--quiet", "--disable-pip-version-check"]
    target = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
        target = next(folder.glob("*.whl"))
    subprocess.run([*pip, "install", "--constraint", CHECKOUT / "requirements.txt", "--no-compile", target], check=True)


if __name__ == "__main__":
    install(sys.argv[1], Path(sys.argv[2]))

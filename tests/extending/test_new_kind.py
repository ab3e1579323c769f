"""An option is one declaration, and a task with a new kind of item is one file and one line in the registry."""

import shutil
import subprocess
import sys
from pathlib import Path

from obsr_core.storage import workspace

HERE = Path(__file__).parent
RINGS = """    rings: Annotated[int, Option(
        "How many rings a disc has.", default=1, least=1, most=5, varies=Varies.ITEMS, only_for="discs", title="Rings"
    )]
"""


def insert(file, before, line):
    head, found, tail = file.read_text().partition(before)
    assert found
    file.write_text(head + line + found + tail)


def test_both_reach_the_command_the_api_a_benchmark_and_the_sidebar(town, tmp_path):
    copy = tmp_path / "copy"
    for folder in ("obsr_core", "pages", "data"):
        shutil.copytree(workspace.bundle() / folder, copy / folder)
    shutil.copy(workspace.bundle() / "app.py", copy)

    insert(copy / "obsr_core/options/runs.py", "    block_levels:", RINGS)
    shutil.copy(HERE / "new_kind.py", copy / "obsr_core/tasks/discs.py")
    insert(copy / "obsr_core/tasks/registry.py", "from obsr_core.tasks.base", "from obsr_core.tasks import discs\n")
    insert(copy / "obsr_core/tasks/registry.py", "        classes.Classes(),", "        discs.DiscMeans(),\n")

    script = shutil.copy(HERE / "use_new_kind.py", copy)
    done = subprocess.run([sys.executable, script], cwd=copy, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]

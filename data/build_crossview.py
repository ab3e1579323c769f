"""Render the built-in question set: python data/build_crossview.py tests/inputs/helsinki.osm.pbf"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from obsr_core.crossview import generating, sets


def main(extract: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        print(generating.generate_set(sets.BUILT_IN, extract, overwrite=True))
        shutil.rmtree(target := Path(__file__).with_name("crossview"), ignore_errors=True)
        shutil.copytree(sets.root(), target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

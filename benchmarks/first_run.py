"""`cautious demo` with an empty compile cache, against another installation's.

    python -m benchmarks.first_run PATH_OF_THE_OTHER_CAUTIOUS_COMMAND

Both run from copies of their packages that hold no compiled code, and are timed by the clock.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .common import Figure, print_figures

_WHERE = "import cautious.flows as f, cautious as c; print(c.__path__[0], f.__path__[0], sep='\\n')"


def cold_seconds(command: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        python = [command.with_name("python"), "-c", _WHERE]
        package, flows = subprocess.check_output(python, text=True, cwd=scratch).splitlines()
        for source, target in ((package, "cautious"), (flows, "cautious/flows")):
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(
                source, Path(scratch, "copy", target), ignore=ignored, dirs_exist_ok=True
            )
        folders = {"PYTHONPATH": f"{scratch}/copy", "NUMBA_CACHE_DIR": f"{scratch}/cache"}
        started = time.perf_counter()
        subprocess.run(
            [command, "demo"],
            cwd=scratch,
            env=os.environ | folders,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    theirs = cold_seconds(parser.parse_args().other.absolute())
    ours = cold_seconds(Path(sys.executable).with_name("cautious"))
    measured = f"{ours / theirs:.2f}× ({ours:.0f} s)"
    work, baseline = "`cautious demo`, empty cache", f"the first release, {theirs:.0f} s"
    print_figures([Figure(work, baseline, measured, "at most 0.5×", ours <= theirs / 2)])


if __name__ == "__main__":
    main()

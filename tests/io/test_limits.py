"""What users bring is read, and past a limit comes a refusal in little memory."""

import gzip
import subprocess
import sys

import numpy as np
import pytest

from cautious.io.lines import MAX_LINE_LENGTH
from cautious.io.names import MAX_COLUMNS
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, write

# Caps the memory at what the imports took plus 500 MB, and prints the refusal for each file.
UNDER_A_CAP = """
import resource, sys, psutil
from cautious.errors import InputError
from cautious.training.reading import read_training

cap = psutil.Process().memory_info().data + 500 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in sys.argv[1:]:
    try:
        read_training(path, "y")
    except InputError as error:
        print(str(error).splitlines()[0])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_refusals_need_little_memory(tmp_path):
    names = ",".join(f"c{n}" for n in range(MAX_COLUMNS - 1))
    files = {
        "endless.csv.gz": (gzip.compress(b"x" * 2**24) * 256, "line of more than 4,000,000"),
        "wide.csv": ("y" + ",x" * 500_000 + "\n", "500,001 columns, and the limit is 10,000"),
        "wide.parquet": ({f"c{n}": [1] for n in range(MAX_COLUMNS + 1)}, "10,001 columns"),
        "long.parquet": ({"v": [np.zeros(MAX_COLUMNS + 1)], "y": [1]}, "10,001 features"),
        "ragged.csv": (f"y,{names}\n" + "1\n" * 1_000_000, "of the first"),
    }
    paths = [write(tmp_path / name, content) for name, (content, _) in files.items()]
    command = [sys.executable, "-c", UNDER_A_CAP, *paths]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    for line, (name, (_, message)) in zip(run.stdout.splitlines(), files.items(), strict=True):
        assert name in line and message in line


@pytest.mark.slow
def test_input_at_the_limits_is_read(tmp_path):
    text = "x,y,note\n" + "1.5,a,".ljust(MAX_LINE_LENGTH, "z") + "\n2.5,b,\n"
    assert len(read_training(write(tmp_path / "b", text), "y", drop=["note"]).rows.values) == 2

    extra = MAX_COLUMNS - 2
    text = "x,y" + ",z" * extra + "\n" + "1.5,a" + ",0" * extra + "\n"
    trained = read_training(write(tmp_path / "c", text), "y", drop=["z"])
    assert read_for_scoring(tmp_path / "c", trained).values.tolist() == [[1.5]]

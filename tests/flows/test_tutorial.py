import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorials_commands_run_and_give_a_better_model(tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr

    monday, tuesday = (
        pd.read_parquet(tmp_path / "results" / day / "labelled" / "summary.parquet").iloc[0]
        for day in ("monday", "tuesday")
    )
    assert (monday.n_labelled, tuesday.n_labelled) == (1000, 697)
    assert tuesday.model_id != monday.model_id and tuesday.u65 > monday.u65
    assert (tmp_path / "S0100.svg").exists()

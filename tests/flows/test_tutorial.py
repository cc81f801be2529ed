import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
TICKETS = ROOT / "examples" / "tickets"
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)
COMMANDS = "".join(BLOCKS).replace("\\\n", "").splitlines()
MONDAY, TUESDAY, THURSDAY = "2026-03-02", "2026-03-03", "2026-03-05"


def run_tutorial(checkout):
    """Run the commands in one shell, until one exits otherwise than the page says."""
    script = ""
    for command in COMMANDS:
        status = command.partition("# exits with ")[2] or 0
        script += f"{command}\n[ $? = {status} ] || exit 1\n"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-v", "-c", script],
        cwd=checkout,
        env=os.environ | {"PATH": path, "COLUMNS": "200"},
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_tutorial_needs_no_script_of_the_users_own():
    assert {command.split()[0] for command in COMMANDS} <= {"cautious", "cd", "cp", "mkdir"}
    used = {command.split()[1] for command in COMMANDS if command.startswith("cautious")}
    assert used == {"train", "score", "explain", "review", "report", "compare", "history"}


@pytest.mark.slow
def test_the_tickets_are_what_their_script_makes(tmp_path):
    subprocess.run([sys.executable, TICKETS / "make.py", tmp_path], check=True)
    made, shipped = (
        {file.relative_to(folder): file.read_text() for file in folder.glob("*/*.csv")}
        for folder in (tmp_path, TICKETS)
    )
    assert made and made == shipped


@pytest.mark.slow
def test_the_tutorials_commands_do_what_it_says(tmp_path):
    shutil.copytree(TICKETS, tmp_path / "examples" / "tickets")
    done = run_tutorial(tmp_path)
    folder = tmp_path / "build" / "tickets"
    results = folder / "results"
    history = pd.read_parquet(folder / "history" / "history.parquet")
    monday, tuesday, thursday = history.itertuples()

    assert [file.parent.name for file in sorted(results.glob("*/_PASSED"))] == [MONDAY, THURSDAY]
    assert not monday.drift and "region" in tuesday.drift_columns
    assert set(tuesday.failed_gates) == {"min_single_share", "fail_on_drift"}
    assert "islands" in (results / TUESDAY / "report.html").read_text(encoding="utf-8")

    assert tuesday.epistemic_share > 0.25
    assert max(monday.epistemic_share, thursday.epistemic_share) < 0.1
    rows = pd.read_parquet(results / TUESDAY / "predictions")
    assert not rows.accept[rows.reason == "epistemic"].any()
    assert set(rows.action) == {"billing", "delivery", "repairs", "returns", "review"}

    assert "training never saw the words “lease”, “servicing” and “overdue”" in done.stdout
    work = pd.read_csv(folder / "work.csv")
    assert len(work) == 40 and work.queue.isna().all()
    assert work.subject.str.contains(r"rental|\blease").mean() > 0.9

    assert (monday.accuracy, tuesday.accuracy) == pytest.approx((0.9, 0.75), abs=0.05)
    assert min(monday.accepted_accuracy, tuesday.accepted_accuracy) > 0.9
    assert tuesday.total_realised_cost > monday.total_realised_cost

    before, after = map(float, re.findall(r"(?:Current|Candidate) .*u65 ([\d.]+)", done.stdout))
    assert before < 0.8 and after == pytest.approx(0.9, abs=0.05)
    assert history.model_changed.tolist() == [False, False, True]
    assert min(monday.accepted_share, thursday.accepted_share) > tuesday.accepted_share
    assert (folder / "history" / "report.html").exists()

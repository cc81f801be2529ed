import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cautious.errors import InputError
from cautious.jobs import demo_month

ROOT = Path(__file__).parents[2]
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)
COMMANDS = "".join(BLOCKS).replace("\\\n", "").splitlines()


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
        timeout=1500,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_tutorial_needs_no_script_of_the_users_own():
    assert {command.split()[0] for command in COMMANDS} == {"cautious", "cd"}
    used = {command.split()[1] for command in COMMANDS if command.startswith("cautious")}
    assert used == {"demo", "train", "score", "explain", "review", "report", "compare", "history"}


def test_the_demo_touches_nothing_that_is_not_its_own(tmp_path):
    (mine := tmp_path / "mine.csv").write_text(text := "ticket,opened,queue\nX,2026-03-01,mine\n")
    for message, step in {
        "in use": lambda: demo_month.start_month(tmp_path),
        "no CSV file": lambda: demo_month.fill_labels(mine),
        "must hold": lambda: demo_month.play_until(tmp_path, "2026-03-02"),
        "takes a day": lambda: demo_month.play_until(tmp_path, "2026-04-01"),
    }.items():
        with pytest.raises(InputError, match=message):
            step()
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == text


@pytest.mark.slow
def test_the_tutorials_commands_do_what_it_says(tmp_path):
    printed, folder = run_tutorial(tmp_path).stdout, tmp_path / "tickets"
    nights = pd.read_parquet(folder / "history" / "history.parquet")
    nights.index = [day.day for day in nights.day]
    gaps = pd.read_parquet(folder / "history" / "gaps.parquet")

    def page(day):
        return (folder / f"results/2026-03-{day:02}/report.html").read_text(encoding="utf-8")

    def right_of_accepted(part):
        return (part.estimated_accepted_accuracy * part.n_accepted).sum() / part.n_accepted.sum()

    assert len(nights) == 30 and gaps[["folder", "state"]].values.tolist() == [
        ["2026-03-07", "refused"]
    ]
    assert "Not measured. 90% is promised" in printed and nights.passed[1]
    assert "islands" in page(5) and "never saw the words “lease”, “servicing”" in printed

    assert nights.failed_gates[10].tolist() == ["promise"]
    assert nights.estimated_accepted_accuracy[10] == pytest.approx(0.75, abs=0.08)
    assert "The promise is broken" in page(10) and "New class: “exchanges”" in page(10)

    followed = nights.loc[14:17]
    assert followed.n_followed_labels.all() and right_of_accepted(followed) > 0.88
    assert followed.accepted_share.mean() < 0.5 and "again would probably pay" in page(17)

    before, after = map(float, re.findall(r"(?:Current|Candidate) .*u65 ([\d.]+)", printed))
    assert before == pytest.approx(0.7, abs=0.06) and after > 0.8
    assert nights.index[nights.model_changed].tolist() == [19]
    assert nights.loc[25:].accepted_share.mean() > 0.7
    assert right_of_accepted(nights) == pytest.approx(0.9, abs=0.03)

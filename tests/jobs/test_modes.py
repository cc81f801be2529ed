"""From a private input, every job makes only private files, at any moment."""

import os

import pyarrow.csv
import pytest

from cautious import jobs
from cautious.io.locations import Location
from tests.support.job_nights import make_rows


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")
def test_nothing_made_from_private_input_is_open(tmp_path, monkeypatch, request):
    before = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(before))
    files = {"old": make_rows(300, seed=2), "late": make_rows(100, seed=4)}
    for name, rows in (files | {"night": files["late"].drop_columns("label")}).items():
        pyarrow.csv.write_csv(rows, tmp_path / name)
        (tmp_path / name).chmod(0o600)
    (made := tmp_path / "made").mkdir()
    model, out, seen = made / "model", made / "results/2026-12-01", {}

    def move_to(self, target, original=Location.move_to):  # every file is written by a move
        original(self, target)
        seen.update({path: os.stat(path).st_mode for path in (target.path, target.parent.path)})

    monkeypatch.setattr(Location, "move_to", move_to)
    jobs.train(tmp_path / "old", "label", model, id="tag", preset="paper", no_held_out=True)
    jobs.score(tmp_path / "night", model, out, csv=True, day="2026-12-01")
    jobs.review(out, budget=5, to=made / "review.csv")
    jobs.explain(out, where="tag=t4-1", draw=made / "row.svg")
    jobs.report(out, labels=tmp_path / "late", on="tag")
    jobs.history(made / "results", made / "history")

    assert any("_cautious_work" in path for path in seen) and made.stat().st_mode & 0o777 == 0o755
    seen |= {str(path): path.stat().st_mode for path in made.rglob("*")}
    assert [path for path, mode in seen.items() if mode & 0o077 and path != str(made)] == []

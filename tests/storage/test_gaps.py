"""What a night that fails leaves for `history`."""

import shutil

import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import InputError
from cautious.jobs import scoring_run
from tests.support.report_nights import make_rows


def gaps_under(results):
    jobs.history(results, results.parent / "history")
    return pd.read_parquet(results.parent / "history" / "gaps.parquet")


def test_each_kind_of_failure_is_told_until_a_run_succeeds(scored, tmp_path, monkeypatch):
    results, good, bad = tmp_path / "results", tmp_path / "good.csv", tmp_path / "bad.csv"
    make_rows(20, seed=3).to_csv(good, index=False)
    make_rows(20, seed=3).assign(width="secret").to_csv(bad, index=False)

    def score(data, day, name=None):
        jobs.score(data, scored.model, results / (name or day), day=day)

    def fail_with(error):
        def fail(*_):
            raise error

        monkeypatch.setattr(scoring_run, "score_pieces", fail)
        return pytest.raises(type(error))

    score(good, "2026-03-01")
    for data, day in ((bad, "2026-03-02"), (tmp_path / "absent.csv", "2026-03-03")):
        with pytest.raises(InputError):
            score(data, day)
    with fail_with(KeyError("secret")):
        score(good, "2026-03-05")
    with fail_with(KeyboardInterrupt()):
        score(good, "2026-03-06", name="undated")
    monkeypatch.undo()

    gaps = gaps_under(results)
    assert [day.day for day in gaps.day] == [2, 3, 4, 5, 6]
    assert gaps.state.tolist() == ["refused", "refused", "missing", "crashed", "unfinished"]
    assert "'width'" in gaps.cause[0] and "absent.csv" in gaps.cause[1]
    left = [file for file in (results / "2026-03-02").rglob("*") if file.is_file()]
    assert [file.name for file in left] == ["failure.json"]
    assert not any("secret" in file.read_text() for file in results.rglob("failure.json"))

    score(good, "2026-03-02")
    score(good, "2026-03-05")
    assert [day.day for day in gaps_under(results).day] == [3, 4, 6]
    assert not (results / "2026-03-02" / "_cautious_work").exists()


def test_a_refusal_leaves_no_trace_in_a_finished_result_nor_without_a_day(scored, tmp_path):
    out = shutil.copytree(scored.out, tmp_path / "2026-03-02")
    for folder in (out, tmp_path / "trial"):
        with pytest.raises(InputError):
            jobs.score(tmp_path / "absent.csv", scored.model, folder)
    assert not (out / "_cautious_work").exists() and not (tmp_path / "trial").exists()

"""The record of a night's gates, through reruns and late labels."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import CautiousWarning, GateError, InputError
from tests.support.job_nights import make_rows, read, snapshot


def gates(out):
    rows = read(out, "gates.parquet").to_pylist()
    assert (out / "_PASSED").exists() == all(row["passed"] for row in rows)
    return {row["gate"]: (row["limit"], row["value"], row["passed"]) for row in rows}


@pytest.fixture
def labels(small, tmp_path):
    """The night loses its labels to this file."""
    rows = pd.read_parquet(small)
    rows.drop(columns="label").to_parquet(small / "rows.parquet")
    rows[["tag", "label"]].to_csv(tmp_path / "labels.csv", index=False)
    return tmp_path / "labels.csv"


def test_each_gate_is_recorded_and_a_rerun_changes_the_verdict(score, out):
    summary = score(min_rows=100, min_single_share=0.01, min_accuracy=0.2, fail_on_drift=True)
    assert gates(out) == {
        "max_rejected": (0.05, 0, True),
        "min_rows": (100, 200, True),
        "min_single_share": (0.01, summary["single_share"], True),
        "fail_on_drift": (0, 0, True),
        "min_accuracy": (0.2, summary["accuracy"], True),
    }
    table = read(out, "gates.parquet")
    assert table.column_names == ["gate", "limit", "value", "passed", "run_id", "day"]
    assert set(table["run_id"].to_pylist()) == {summary["run_id"]}

    with pytest.raises(GateError, match="--min-accuracy 0.999"):
        score(min_accuracy=0.999)
    assert gates(out)["min_accuracy"] == (0.999, summary["accuracy"], False)
    assert "--min-accuracy 0.999" in (out / "report.html").read_text()
    with pytest.raises(InputError, match="--min-rows 201"):
        score(min_rows=201)
    assert gates(out)["min_rows"] == (201, 200, False)
    assert score() == summary
    assert gates(out) == {"max_rejected": (0.05, 0, True)}
    assert "--min-" not in (out / "report.html").read_text()


def test_a_night_that_fails_does_not_inherit_the_mark_of_the_one_it_replaces(score, out):
    score()
    with pytest.raises(GateError):
        score(detail="sets", overwrite=True, min_single_share=1)
    assert not gates(out)["min_single_share"][2] and (out / "_SUCCESS").exists()
    jobs.report(out)  # it neither clears nor raises the failure
    assert not gates(out)["min_single_share"][2]


def test_late_labels_are_judged_by_the_limit_that_score_was_given(score, out, labels):
    score(min_accuracy=0.999)
    assert gates(out)["min_accuracy"] == (0.999, None, True)
    with pytest.raises(GateError, match="--min-accuracy 0.999"):
        jobs.report(out, labels=labels, on="tag")
    assert not gates(out)["min_accuracy"][2]
    with pytest.raises(GateError, match="--min-accuracy 0.999"):
        score()
    score(min_accuracy=0.2)
    assert gates(out)["min_accuracy"][2]


def test_late_labels_outlive_an_overwrite_and_can_be_joined_again(score, out, labels):
    first = score()
    late = jobs.report(out, labels=labels, on="tag")
    with pytest.warns(CautiousWarning, match="late labels"):
        score(detail="sets", overwrite=True)
    kept = out / f"replaced_labels/{first['run_id']}-1/rows"
    assert not (out / "labelled").exists()
    assert jobs.report(out, labels=kept, on="row_id")["u65"] == late["u65"]


@pytest.mark.filterwarnings("ignore:.*went from")
def test_a_column_may_be_let_drift(score, small, out):
    rows = make_rows(200, seed=4).to_pandas()
    rows.assign(x2=rows["x2"] * 1000).to_parquet(small / "rows.parquet")
    with pytest.raises(GateError, match="drifted in x2"):
        score(fail_on_drift=True, ignore_drift="x0")
    assert gates(out)["fail_on_drift"] == (0, 1, False)
    with pytest.warns(CautiousWarning, match="'x9' names no column"):
        score(fail_on_drift=True, ignore_drift=["X2", "x9"])
    jobs.report(out)
    assert gates(out)["fail_on_drift"] == (0, 0, True)


def test_a_result_with_no_record_of_its_gates_is_not_marked_by_report(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "storage/format_1/result", tmp_path / "old")
    before = set(snapshot(old))
    jobs.report(old)
    assert set(snapshot(old)) == before

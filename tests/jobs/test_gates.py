"""The record of a night's gates, through reruns and late labels."""

import shutil
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import CautiousWarning, GateError, InputError
from cautious.io.locations import Location
from tests.support.job_nights import make_rows, read, snapshot

STORED = Path(__file__).parents[1] / "storage"


def gates(out):
    """The limit, the value and whether it passed, for each gate."""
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
        "complete": (0, 0, True),
        "columns": (0, 0, True),
        "promise": (0, None, True),
        "min_single_share": (0.01, summary["single_share"], True),
        "fail_on_drift": (0, 0, True),
        "min_accuracy": (0.2, summary["accuracy"], True),
    }
    table = read(out, "gates.parquet")
    assert table.column_names[:6] == ["gate", "limit", "value", "passed", "run_id", "day"]
    assert set(table["run_id"].to_pylist()) == {summary["run_id"]}

    with pytest.raises(GateError, match="--min-accuracy 0.999"):
        score(min_accuracy=0.999)
    assert gates(out)["min_accuracy"] == (0.999, summary["accuracy"], False)
    assert "--min-accuracy 0.999" in (out / "report.html").read_text()
    with pytest.raises(InputError, match="--min-rows 201"):
        score(min_rows=201)
    assert gates(out)["min_rows"] == (201, 200, False)
    assert score(min_rows=1, min_accuracy=0.2) == summary
    assert "--min-accuracy 0.999" not in (out / "report.html").read_text()


def test_a_failure_stays_until_a_new_limit_or_a_lift(score, out):
    with pytest.raises(GateError, match="--min-single-share 1"):
        score(min_single_share=1)
    for rerun in ({}, {"min_accuracy": 0.1}, {"overwrite": True, "detail": "sets"}):
        with pytest.raises(GateError, match="--min-single-share 1"):
            score(**rerun)
        assert not gates(out)["min_single_share"][2]
    score(detail="sets", no_gate="min-single-share")
    score(detail="sets")
    jobs.report(out)
    record = read(out, "gates.parquet").to_pandas().set_index("gate").loc["min_single_share"]
    assert record.lifted and record.passed and "--min-single-share 1" in record.cause
    with pytest.raises(GateError):
        score(detail="sets", min_single_share=1)
    with pytest.raises(InputError, match="'singles' names no gate"):
        score(no_gate="singles")


@pytest.mark.parametrize("content", ["", "tag,x0,x1,x2\n"])
def test_an_input_with_no_rows_does_not_pass(score, tmp_path, out, content):
    (tmp_path / "empty.csv").write_text(content)
    with pytest.raises(InputError, match="0 rows, fewer than --min-rows 1"):
        score(tmp_path / "empty.csv")
    assert not (out / "_PASSED").exists()
    assert score(tmp_path / "empty.csv", min_rows=0)["n_rows"] == 0


def test_a_file_that_was_delivered_twice_does_not_pass(score, small, out):
    shutil.copy(small / "rows.parquet", small / "rows (1).parquet")
    with pytest.raises(GateError, match="50.0% of the rows repeat an earlier row's id.*complete"):
        score()
    assert not gates(out)["complete"][2]
    score(no_gate=["complete"])
    assert gates(out)["complete"] == (0, 1, True)
    # The lift was for that result, and not for the one that replaces it.
    with pytest.raises(GateError, match="complete"):
        score(detail="sets", overwrite=True)


def test_ids_that_repeated_in_training_may_repeat(score, small, out, tmp_path, client):
    def by_customer(n_rows, seed):
        rows = make_rows(n_rows, seed).to_pandas()
        return rows.assign(tag=[f"customer {row % (n_rows // 2)}" for row in range(n_rows)])

    by_customer(200, 2).to_parquet(tmp_path / "train.parquet")
    by_customer(200, 4).to_parquet(small / "rows.parquet")
    options = {"id": "tag", "preset": "paper", "no_held_out": True, "client": client}
    jobs.train(tmp_path / "train.parquet", "label", tmp_path / "model", **options)
    score(model=tmp_path / "model")
    assert gates(out)["complete"] == (0, 0, True)


@pytest.mark.parametrize("stored", ["format_1/orders", "format_2/every_source"])
def test_an_older_model_gets_the_default_gates(score, out, stored):
    folder = (STORED / stored).parent
    night = folder / ("orders.parquet" if "orders" in stored else "night.parquet")
    score(night, STORED / stored)
    assert {"complete", "columns", "min_rows"} <= gates(out).keys()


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


def test_a_few_late_labels_do_not_outvote_those_that_came_with_the_night(score, out, tmp_path):
    with pytest.raises(GateError):
        score(min_accuracy=0.99)
    rows = read(out, "predictions").to_pandas()
    right = rows[rows.prediction == rows.label]
    right[["tag", "label"]][:5].to_csv(tmp_path / "five.csv", index=False)
    with pytest.raises(GateError):
        jobs.report(out, labels=tmp_path / "five.csv", on="tag")
    assert gates(out)["min_accuracy"] == (0.99, len(right) / len(rows), False)


class Killed(BaseException):
    pass


@contextmanager
def killed_at(write, monkeypatch):
    """No change to a file succeeds from that one on, as after SIGKILL. Only the lock is freed."""
    writes = count()

    def dying(change):
        def method(location, *arguments):
            if "claims" not in location.path and next(writes) >= write:
                raise Killed
            return change(location, *arguments)

        return method

    with monkeypatch.context() as patch:
        for name in ("move_to", "delete", "delete_folder"):
            patch.setattr(Location, name, dying(getattr(Location, name)))
        yield


def test_a_join_and_its_verdict_are_one_step(score, out, labels, tmp_path, monkeypatch):
    score(min_accuracy=0.999)
    clean = shutil.copytree(out, tmp_path / "clean")
    outcomes = set()
    for write in count():
        shutil.rmtree(out)
        shutil.copytree(clean, out)
        try:
            with killed_at(write, monkeypatch):
                jobs.report(out, labels=labels, on="tag")
        except GateError:
            break
        except Killed:
            pass
        has_labels = any(file.is_file() for file in out.glob("labelled/**/*"))
        assert not (has_labels and (out / "_PASSED").exists())
        with suppress(GateError):
            score() if write % 2 else jobs.report(out)
        is_joined = (out / "labelled/summary.parquet").exists()
        assert is_joined >= has_labels and gates(out)["min_accuracy"][2] != is_joined
        outcomes.add(is_joined)
    assert outcomes == {False, True}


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
    old = shutil.copytree(STORED / "format_1/result", tmp_path / "old")
    before = set(snapshot(old))
    jobs.report(old)
    assert set(snapshot(old)) == before

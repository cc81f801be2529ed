"""`score` in this process, on the shared cluster."""

import csv
import datetime
import json
import re
import shutil
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cautious import PreorderClassifier, jobs, u65, u80
from cautious.errors import CautiousWarning, GateError, InputError
from cautious.jobs import planning
from cautious.progress import Supervisor, supervised_by
from cautious.storage import row_tables
from cautious.storage.models import load_model
from tests.support.job_nights import (
    CLASSES,
    NIGHT_ROWS,
    TABLES,
    assert_same_result,
    make_rows,
    read,
    snapshot,
    with_huge_values,
)


class Before(Supervisor):
    """Does something just before a step."""

    def __init__(self, name, action):
        self._name, self._action = name, action

    def step(self, name, work):
        if name == self._name:
            self._action()
        return work()


def test_the_result_equals_the_librarys(site):
    rows = pd.read_parquet(site.night)
    predictions = pd.read_parquet(site.clean / "predictions")
    rejected = pd.read_parquet(site.clean / "rejected")
    assert rejected["row_id"].tolist() == [5, 15_000]
    assert rejected["source_row"].tolist() == [5, 3000]
    rows = rows.drop(index=rejected["row_id"])
    assert predictions["row_id"].tolist() == rows.index.tolist()
    assert predictions["tag"].tolist() == rows["tag"].tolist()

    model = PreorderClassifier.load(site.model)
    for name, column in model.predict_frame(rows).items():
        ours = predictions[name].map(list) if name == "prediction_set" else predictions[name]
        assert ours.tolist() == [list(v) if name == "prediction_set" else v for v in column], name

    (summary,) = read(site.clean, "summary.parquet").to_pylist()
    sets = model.predict_set(rows)
    assert summary["n_rows"] + summary["n_rejected"] == NIGHT_ROWS
    assert summary["u65"] == pytest.approx(u65(rows["label"], sets, model.classes_))
    assert summary["u80"] == pytest.approx(u80(rows["label"], sets, model.classes_))
    by_class = pd.read_parquet(site.clean / "by_class.parquet").set_index("label")
    assert by_class["n_predicted"].to_dict() == predictions["prediction"].value_counts().to_dict()
    assert by_class["u65"].to_dict() == pytest.approx(
        predictions.groupby("label")["u65"].mean().to_dict()
    )


def test_relations_spell_out_the_librarys_preorders_and_quadruples(score, site, small, out):
    score(detail="pairs")
    rows, model = pd.read_parquet(small), PreorderClassifier.load(site.model)
    relations = pd.read_parquet(out / "relations")
    degrees = relations[["first_preferred", "second_preferred", "epistemic", "aleatoric"]]
    assert np.array_equal(degrees, model.predict_quadruples(rows).reshape(-1, 4))
    rebuilt = np.tile(np.eye(len(CLASSES), dtype=bool), (len(rows), 1, 1))
    for pair in relations.itertuples():
        i, j = CLASSES.searchsorted([pair.first, pair.second])
        rebuilt[pair.row_id, i, j] = pair.relation in ("first_preferred", "indifferent")
        rebuilt[pair.row_id, j, i] = pair.relation in ("second_preferred", "indifferent")
    assert np.array_equal(rebuilt, model.predict_preorder(rows))


def test_the_size_of_the_pieces_changes_no_row(score, tmp_path, out, monkeypatch):
    score(out=tmp_path / "whole")
    monkeypatch.setattr(planning, "_MAX_ROWS", 17)
    score()
    assert len(list((out / "predictions").iterdir())) == 12
    for table in ("predictions", "relations"):
        assert read(out, table).equals(read(tmp_path / "whole", table))


@pytest.mark.parametrize("detail", ["sets", "preorder", "pairs"])
def test_pieces_are_few_and_bounded_in_memory(default_model, detail):
    model, choices = load_model(default_model), SimpleNamespace(detail=detail, because=None)
    usual = planning.PieceRows.of(model, choices)
    assert 10_000_000 / usual.for_input(10_000_000) < 200
    assert 1_000_000 / usual.for_input(1_000_000) >= 32
    rows = planning.PieceRows.of(replace(model, classes=np.arange(1000)), choices).for_input(10**9)
    bytes_per_row = {"sets": 8 * 1000, "preorder": 1000**2, "pairs": 32 * 499_500}[detail]
    assert 10e6 < rows * bytes_per_row < 50e6


def test_a_huge_relations_table_is_announced_before_any_scoring(score, caplog, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    monkeypatch.setattr(row_tables, "_HUGE_RELATIONS", 3000)
    with supervised_by(Before("compute", stop)), pytest.raises(KeyboardInterrupt):
        score()
    assert re.search(r"3,000 rows, roughly .* GB.*--detail sets", caplog.text)
    assert row_tables.relations_warning(10**9, 1000, "sets") is None


def test_detail_sets_has_the_same_answers_and_no_relations(score, out):
    score()
    full = read(out, "predictions")
    score(detail="sets", overwrite=True)
    assert not (out / "relations").exists()
    columns = ["prediction", "prediction_set", "reason", "epistemic", "aleatoric"]
    assert read(out, "predictions").select(columns).equals(full.select(columns))


@pytest.mark.parametrize("n_rows", [0, 5])
def test_an_empty_or_unlabelled_night_has_the_same_schemas(score, site, small, out, n_rows):
    pq.write_table(make_rows(n_rows, seed=4).drop_columns("label"), small / "rows.parquet")
    summary = score(day="2026-12-01", min_rows=0)
    assert (summary["n_rows"], summary["n_labelled"], summary["u65"]) == (n_rows, 0, None)
    for name in TABLES:
        assert read(out, name).schema == read(site.clean, name).schema, name
    assert read(out, "predictions")["day"].to_pylist() == [datetime.date(2026, 12, 1)] * n_rows


def test_kept_columns_and_the_csv(score, small, out):
    rows = make_rows(3, seed=4).append_column("reason", pa.array(["=1+1", "b", "c"]))
    pq.write_table(rows, small / "rows.parquet")
    score(keep="reason", csv=True)
    predictions = read(out, "predictions")
    assert predictions["input_reason"].to_pylist() == ["=1+1", "b", "c"]
    with open(out / "predictions.csv", encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert list(lines[0]) == predictions.column_names
    assert not lines[0]["input_reason"].startswith("=")
    sets = [" | ".join(members) for members in predictions["prediction_set"].to_pylist()]
    assert [line["prediction_set"] for line in lines] == sets


def test_a_rerun_of_a_finished_job_needs_no_cluster_and_writes_nothing(site, out):
    shutil.copytree(site.clean, out)
    before = snapshot(out)
    summary = jobs.score(site.night, site.model, out, overwrite=True, scheduler="unusable://")
    assert snapshot(out) == before
    assert summary == read(site.clean, "summary.parquet").to_pylist()[0]


def test_changed_input_is_another_run(score, small, out):
    first = score()
    pq.write_table(make_rows(150, seed=5), small / "rows.parquet")
    with pytest.raises(InputError, match="--overwrite"):
        score()
    assert read(out, "predictions").num_rows == 200
    assert score(overwrite=True)["run_id"] != first["run_id"]
    assert read(out, "predictions").num_rows == 150


@pytest.mark.parametrize("name", ["rows.parquet", "more.parquet"])
@pytest.mark.parametrize("moment", ["compute", "summarise"])
def test_input_that_changes_during_a_run_is_not_published(score, small, out, moment, name):
    def change():
        pq.write_table(make_rows(250, seed=5), small / name)

    with supervised_by(Before(moment, change)), pytest.raises(InputError, match=name):
        score()
    assert not out.exists()


def test_a_resumed_run_keeps_the_model_that_it_began_with(score, site, tmp_path, out):
    def crash():
        raise KeyboardInterrupt

    model = shutil.copytree(site.model, tmp_path / "model")
    with supervised_by(Before("summarise", crash)), pytest.raises(KeyboardInterrupt):
        score(site.night, model)
    rows = make_rows(100, seed=6).to_pandas()
    PreorderClassifier.paper().fit(rows[["x0", "x1"]], rows["label"]).save(model)
    resumed = score(site.night, model)
    assert_same_result(out, site.clean)
    assert score(model=model, out=tmp_path / "next")["model_id"] != resumed["model_id"]


def test_too_many_rejected_rows_publish_nothing(score, small, out):
    pq.write_table(with_huge_values(make_rows(200, seed=4), range(20)), small / "rows.parquet")
    with pytest.raises(InputError, match=r"20 of 200 rows.*--max-rejected 0\.05.*x1"):
        score()
    assert not out.exists()
    assert score(max_rejected=0.1)["n_rejected"] == 20


def test_min_rows_refuses_a_short_input(score, out):
    with pytest.raises(InputError, match="200 rows, fewer than --min-rows 201"):
        score(min_rows=201)
    assert not out.exists()
    score(min_rows=200)


def test_min_single_share_fails_after_writing_and_on_a_rerun_too(score, out):
    for _ in range(2):
        with pytest.raises(GateError, match="--min-single-share 1"):
            score(min_single_share=1)
        assert (out / "_SUCCESS").exists()
    score(min_single_share=np.mean(read(out, "predictions")["set_size"].to_numpy() == 1))


def test_drift_fails_after_writing_and_on_a_rerun_too(score, small, out):
    score(fail_on_drift=True)
    rows = make_rows(200, seed=4).to_pandas()
    rows.assign(x2=rows["x2"] * 1000).to_parquet(small / "rows.parquet")
    for _ in range(2):
        with pytest.warns(CautiousWarning), pytest.raises(GateError, match="drifted in x2"):
            score(fail_on_drift=True, overwrite=True)
    assert read(out, "summary.parquet")["drift_columns"].to_pylist() == [["x2"]]
    assert "x2" in (out / "report.html").read_text()


def test_wait_for_waits_for_a_folder_that_is_not_there_yet(score, small, tmp_path):
    class Upstream(Supervisor):
        def say(self, message):
            if message.startswith("Waiting"):
                threading.Timer(0.1, small.rename, [tmp_path / "2026-12-01"]).start()

    options = {"data": tmp_path / "{day}/*", "day": "2026-12-01", "wait_for": "READY"}
    with pytest.raises(InputError, match="2026-12-01/READY did not appear"):
        score(**options, wait_minutes=0.001)
    (small / "READY").write_text("all done")
    with supervised_by(Upstream()):
        assert score(**options, wait_minutes=5)["n_rows"] == 200


def test_scoring_the_training_file_warns(score, site, out):
    with pytest.warns(CautiousWarning, match="training file"):
        score(site.labelled)
    assert json.loads((out / "_manifest.json").read_text())["warnings"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detail": "all"}, "--detail"),
        ({"day": "yesterday"}, "--day"),
        ({"out": "/results/{day}"}, "--day"),
        ({"max_rejected": 5}, "--max-rejected"),
        ({"min_accuracy": 95}, "--min-accuracy"),
        ({"caution": 0}, "--caution"),
        ({"because": 0}, "--because"),
        ({"costs": "/absent.csv"}, "absent.csv"),
        ({"model_id": "../../x"}, "no model"),
        ({"keep": ["tga", "x0"]}, "tga"),
        ({"workers": 2}, "only one"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(score, out, options, message):
    with pytest.raises(InputError, match=message):
        score(**options)
    assert not out.exists()


def test_a_result_may_not_become_its_own_input(score, small):
    with pytest.raises(InputError, match="part of the input"):
        score(out=small / "results")

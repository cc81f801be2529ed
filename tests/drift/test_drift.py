from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from cautious import jobs
from cautious.columns.encoding import encode_frame
from cautious.drift.significance import DesignEffect, Share, share_differs
from cautious.errors import GateError
from tests.support.report_nights import LENGTH, NEW_CLASS, fit, judge, make_rows, run


@cache
def trained(rows, preset="paper"):
    return fit(make_rows(rows, seed=1), preset)


SIZES = pytest.mark.parametrize(
    ("training", "preset", "rows"),
    [
        (100, "paper", 100),
        (100, "paper", 600),
        (1500, "paper", 100),
        (1500, "paper", 600),
        (300, "auto", 300),
    ],
)


@pytest.mark.slow
@SIZES
def test_quiet_on_at_least_19_of_20_nights_like_the_training_data(training, preset, rows):
    nights = (make_rows(rows, seed) for seed in range(100, 120))
    assert sum(judge(trained(training, preset), night).drifted for night in nights) <= 1


@SIZES
@pytest.mark.parametrize(
    ("column", "change", "cause"),
    [
        (LENGTH, lambda cells: cells / 2.54, "unit"),
        ("width", lambda cells: cells * 1000, "unit"),
        ("width", lambda cells: cells * np.nan, "missing values went from 0% at training to 100%"),
        ("age", lambda cells: cells * np.nan, "missing values"),
        ("site", lambda cells: cells.replace("south", "S."), "categories that training never saw"),
        ("site", lambda cells: cells.replace("north", "east"), "the value “east”"),
    ],
)
@pytest.mark.slow
def test_a_changed_column_is_named_with_its_cause(training, preset, rows, column, change, cause):
    night = make_rows(rows, seed=2)
    drift = judge(trained(training, preset), night.assign(**{column: change(night[column])}))
    assert drift.drifted and drift.columns == [column]
    assert column in drift.findings[0] and cause in drift.findings[0]
    assert not any("new class" in finding for finding in drift.findings)


@SIZES
@pytest.mark.slow
def test_a_tenth_of_the_rows_from_a_new_class_is_named(training, preset, rows):
    kinds = np.where(np.arange(rows) % 10, np.arange(rows) % 3, NEW_CLASS)
    drift = judge(trained(training, preset), make_rows(rows, seed=2, kinds=kinds))
    assert drift.drifted and "new class" in drift.findings[-1]


@pytest.mark.slow
def test_a_new_class_among_the_known_ones_shows_as_a_cluster():
    night = make_rows(1500, seed=2)
    jitter = np.random.default_rng(0).normal(0, 0.3, (150, 2))
    night.loc[::10, [LENGTH, "width"]] = [11, 2] + jitter
    night.loc[::10, "age"] = np.arange(150) % 20 + 40
    drift = judge(trained(1500), night)
    assert [check.trait for check in drift.row_checks if check.changed] == [
        "rows in one place that training hardly covers"
    ]


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_changed_unit_shows_in_a_column_that_is_mostly_zeros(factor):
    night = make_rows(1000, seed=2)
    assert judge(trained(1500), night.assign(refund=night.refund * factor)).columns == ["refund"]


@pytest.mark.slow
def test_a_small_shift_stays_quiet_however_significant_it_is():
    night = make_rows(60_000, seed=2)
    night[LENGTH] += 0.2
    night.loc[::200, "width"] = np.nan
    assert judge(trained(1500), night).findings == []


def test_values_saved_with_fewer_digits_are_no_change():
    training, night = (make_rows(500, seed).eval("refund = refund + 0.1") for seed in (1, 2))
    assert not judge(fit(training), night.astype({"refund": "float32"})).drifted


def test_a_little_noise_on_a_column_that_is_mostly_zeros_is_no_change():
    night = make_rows(500, seed=2)
    night["refund"] += np.random.default_rng(0).normal(0, 0.2, 500)
    assert not judge(trained(1500), night).drifted


@pytest.mark.parametrize("constant", [0.0, 0.1])
def test_a_column_that_was_constant_is_checked_too(constant):
    model = fit(make_rows(100, seed=1).assign(refund=constant))
    night = make_rows(100, seed=2).assign(refund=np.float32(constant))
    assert not judge(model, night).drifted
    assert judge(model, night.assign(refund=constant + 1)).columns == ["refund"]


def test_a_night_resampled_from_a_few_ordinary_rows_is_no_cluster():
    night = make_rows(200, seed=2).sample(2000, replace=True, random_state=0)
    assert not judge(trained(100), night).drifted


@pytest.mark.slow
def test_new_groups_are_quiet_for_a_model_that_knows_of_groups():
    def grouped(seed):
        rows = make_rows(30, seed).loc[np.repeat(np.arange(30), 20)].reset_index(drop=True)
        rows[[LENGTH, "width"]] += np.random.default_rng(seed).normal(0, 0.1, (600, 2))
        return rows

    groups = np.repeat(np.arange(30), 20)
    aware, unaware = fit(grouped(1), groups=groups), fit(grouped(1))
    assert not any(judge(aware, grouped(seed)).drifted for seed in range(2, 7))
    assert judge(unaware, grouped(2)).drifted
    assert judge(aware, grouped(2).eval("width = width * 1000")).columns == ["width"]


def test_more_doubt_than_was_held_out_counts_alone_only_if_the_rise_is_large():
    model, night = trained(100), make_rows(1000, seed=2)
    doubts = model.decide(encode_frame(model.schema, night), "sets").epistemic

    def findings(share_above):
        top = np.quantile(doubts, 1 - share_above)
        return judge(replace(model, held_out_doubt=np.full(500, top)), night).findings

    assert findings(0.1) == []
    assert "high epistemic degree went from 0% at training to 30" in findings(0.3)[0]


def test_unknown_labels_count_by_their_share():
    night = make_rows(500, seed=2)
    assert not judge(trained(1500), night, n_labelled=500, n_unknown=2).drifted
    [finding] = judge(trained(1500), night, n_labelled=500, n_unknown=50).findings
    assert "labels that training never saw went from 0% at training to 10.0%" in finding


@pytest.mark.parametrize("rows", [0, 1])
def test_a_night_of_next_to_no_rows_is_quiet(rows):
    assert not judge(trained(100), make_rows(5, seed=2)[:rows]).drifted


@pytest.mark.parametrize("hits", [(0, 5), (0, 9), (10, 22), (40, 8)])
def test_the_test_of_a_share_is_fishers(hits):
    table = [[hits[0], 100 - hits[0]], [hits[1], 60 - hits[1]]]
    chance = min(fisher_exact(table, side).pvalue for side in ("less", "greater"))
    shares = Share(hits[0], 100), Share(hits[1], 60)
    assert share_differs(*shares, DesignEffect(), chance * 1.01)
    assert not share_differs(*shares, DesignEffect(), chance * 0.99)


def test_fail_on_drift_writes_the_result_and_exits_with_3_on_a_rerun_too(scored, client, tmp_path):
    night, out = tmp_path / "night.parquet", tmp_path / "out"
    make_rows(200, seed=3).assign(age=None).to_parquet(night)
    with pytest.raises(GateError, match="drifted in age"):
        jobs.score(night, scored.model, out, fail_on_drift=True, client=client)
    summary = pd.read_parquet(out / "summary.parquet").iloc[0]
    assert summary["drift"] and list(summary["drift_columns"]) == ["age"]
    command = ("score", night, "--model", scored.model, "--out", out)
    assert "age" in run(*command, "--fail-on-drift", status=3)
    run(*command, status=3)
    run(*command, "--no-gate", "fail_on_drift", status=0)

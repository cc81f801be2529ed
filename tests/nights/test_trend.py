"""What a run of nights says, on figures whose truth is known."""

import datetime

import numpy as np
import pytest

from cautious.decisions.audit import Strata
from cautious.nights.measures import NightMeasures
from cautious.nights.record import NightRecord
from cautious.nights.standing import MARGIN, labels_to_settle, pooled, standing
from cautious.nights.trend import Training, Trend

N_ROWS = 1000
TRAINING = Training(n_rows=100_000, held_out_accuracy=0.78)


def make_night(rng, day, accuracy=0.9, share=0.7, audit=0.1, **fields):
    """The record, and how many of its accepted rows are right. The others are right by half."""
    accept, audited = rng.random(N_ROWS) < share, rng.random(N_ROWS) < audit
    right, labelled = rng.random(N_ROWS) < np.where(accept, accuracy, 0.5), ~accept | audited
    known = NightMeasures(
        promised_accuracy=0.9, n_accepted=accept.sum(), accepted_share=accept.mean()
    ).estimated(Strata.of(accept, audited, labelled, right))
    began = datetime.datetime(2026, 3, 1) + datetime.timedelta(day)
    record = dict.fromkeys(NightRecord.model_fields.keys() & REQUIRED) | dict(known)
    record |= {"day": began.date(), "began": began, "folder": "", "model_id": "a", "run_id": ""}
    record |= {"n_rows": N_ROWS, "n_rejected": 0, "n_labelled": labelled.sum(), "drift": False}
    record |= {"drift_columns": [], "failed_gates": []}
    return NightRecord(**record | fields), (right & accept).sum()


REQUIRED = {name for name, field in NightRecord.model_fields.items() if field.is_required()}


def run_of(seed, **change):
    """Two weeks, of which the last three nights have the change."""
    rng = np.random.default_rng(seed)
    return [make_night(rng, day, **(change if day >= 11 else {}))[0] for day in range(14)]


def test_steady_nights_are_seldom_called_worse_and_a_real_fall_is():
    steady = [Trend.of(run_of(seed), TRAINING) for seed in range(60)]
    assert sum(trend.accuracy.direction < 0 or any(trend.signs) for trend in steady) <= 3
    fallen = [Trend.of(run_of(seed, accuracy=0.75), TRAINING) for seed in range(20)]
    assert sum(trend.accuracy.direction < 0 and any(trend.signs) for trend in fallen) >= 18
    assert Trend.of(run_of(0, share=0.5, audit=0), TRAINING).signs.lost_share


def test_a_faulty_input_or_an_earlier_model_is_no_reason_to_train_again():
    assert not any(Trend.of(run_of(0, accuracy=0.4, failed_gates=["columns"]), TRAINING).signs)
    replaced, _ = make_night(np.random.default_rng(0), 14, audit=0, model_id="b")
    assert not any(Trend.of([*run_of(0, accuracy=0.4), replaced], TRAINING).signs)


def test_the_pooled_interval_holds_the_truth():
    rng, holds = np.random.default_rng(0), []
    for _ in range(100):
        nights, right = zip(*(make_night(rng, d, share=0.1 * d) for d in range(2, 9)), strict=True)
        found = pooled(nights, "accepted")
        holds.append(found.estimate.low <= sum(right) / found.n_rows <= found.estimate.high)
    assert np.mean(holds) >= 0.88


def test_a_few_right_labels_do_not_show_a_promise_kept():
    rng = np.random.default_rng(0)
    states = [standing(make_night(rng, 0, 1, audit=audit)[0]) for audit in (0, 0.01, 0.1)]
    assert states == ["not measured", "unsettled", "kept"]


@pytest.mark.parametrize(("n_rows", "accuracy"), [(300, 0.6), (100_000, 0.9)])
def test_the_labels_asked_for_do_settle_it(n_rows, accuracy):
    n_labels, n_right = labels_to_settle(n_rows, accuracy), round(n_rows * accuracy)
    drawn = np.random.default_rng(0).hypergeometric(n_right, n_rows - n_right, n_labels, 4000)
    assert 0.9 <= np.mean(abs(drawn / n_labels - accuracy) <= MARGIN) <= 0.98
    assert labels_to_settle(1, accuracy) == 1

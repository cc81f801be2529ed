import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.exceptions import NotFittedError

from cautious import PreorderClassifier
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.decisions.conformal import Calibration
from cautious.errors import CautiousWarning
from cautious.training.splitting import calibration_rows
from cautious.training.training_set import TrainingSet
from tests.support.slow_solvers import blobs


@pytest.mark.parametrize(("n_rows", "coverage"), [(10, 0.9), (20, 0.9), (33, 0.8), (40, 0.95)])
@pytest.mark.parametrize("per_class", [False, True])
def test_leaving_each_row_out_covers_exactly_the_guaranteed_count(n_rows, coverage, per_class):
    """The guarantee with no sampling error. The true class is never the top one, so none tie."""
    rows = 2 * n_rows if per_class else n_rows
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], rows) * 0.4 + [0, 0, 0.6]
    codes, covered = np.arange(rows) % 2, []
    for row in range(rows):
        calibration = Calibration.of(np.delete(probabilities, row, 0), np.delete(codes, row))
        covered.append(calibration.sets(probabilities[[row]], coverage, per_class)[0, codes[row]])
    counts = np.bincount(codes, covered) if per_class else [sum(covered)]
    assert set(counts) == {np.ceil(round(coverage * n_rows, 9))}


@pytest.fixture
def model():
    return PreorderClassifier.paper().fit(*blobs(150, 3, 2, 1.0))


def test_sets_cover_new_rows_and_are_never_empty(model):
    X, y = blobs(4000, 3, 2, 1.0, seed=2)
    model.conformalize(X[:30], y[:30]).conformalize(*blobs(3000, 3, 2, 1.0, seed=1))
    assert model.predict_conformal_set(X)[np.arange(4000), y].mean() == pytest.approx(
        0.95, abs=0.015
    )
    assert model.predict_conformal_set(X, coverage=0.1).any(axis=1).all()


def test_too_few_rows_warn_and_keep_the_guarantee(model):
    X, y = blobs(120, 3, 2, 1.0, seed=1)
    with pytest.warns(CautiousWarning, match="needs 19 calibration rows, and there are 18"):
        assert model.conformalize(X[:18], y[:18]).predict_conformal_set(X).all()
    model.conformalize(X[y < 2], y[y < 2])
    with pytest.warns(CautiousWarning, match="2 has none"):
        sets = model.predict_conformal_set(X, per_class=True)
    assert sets.all(axis=0).tolist() == [False, False, True]


def test_misuse_is_named(model):
    X, y = blobs(30, 3, 2, 1.0)
    with pytest.raises(NotFittedError, match="conformalize"):
        model.predict_conformal_set(X)
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.conformalize(X, y).predict_conformal_set(X, 95)


def test_calibration_takes_whole_groups_and_leaves_every_class():
    codes, groups = np.repeat([0, 1, 2], [100, 98, 2]), np.arange(200) // 2
    for seed in range(20):
        rows = Rows(np.arange(len(codes), dtype=float)[:, None])
        examples = TrainingSet(Schema.of_array(1), rows, np.unique(codes), codes, groups)
        kept_out = calibration_rows(examples, 9, seed)
        assert 36 <= kept_out.sum() <= 42
        assert set(codes[~kept_out]) == {0, 1, 2}
        assert not set(groups[kept_out]) & set(groups[~kept_out])


def test_weights_undo_a_sample_that_favours_the_easy_rows():
    conformity = np.random.default_rng(0).random(20_000)
    weights = np.where(conformity < 0.3, 5.0, 1.0)
    kept = np.arange(20_000) % weights == 0
    rows = Calibration(conformity[kept], np.zeros(kept.sum(), int), weights[kept])
    assert rows.thresholds(0.9, False, 1)[0] == pytest.approx(0.1, abs=0.012)


def test_a_few_unlike_days_cover_a_new_day_more_often_as_units():
    rng, missed = np.random.default_rng(0), []
    for _ in range(300):
        days = np.arange(1200) % 12
        conformity, codes = (
            ndtr(0.8 * rng.normal(size=12)[days] + 0.6 * rng.normal(size=1200)),
            0 * days,
        )
        both = (Calibration(conformity, codes, units=units) for units in (None, days))
        # The conformity of a row of a new day is uniform, so the threshold is the miss rate.
        missed.append([max(one.thresholds(0.9, False, 1)[0], 0) for one in both])
    by_row, by_day = np.mean(missed, axis=0)
    assert 0.07 < by_day <= 0.103 < by_row

"""Each source against an independent calculation, and what the protocol asks of all."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from cautious._native.executor import in_process
from cautious.columns.encoding import learn_frame
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.novelty.neighbours import Neighbours
from cautious.sources import kernel_ridge, linear
from cautious.sources.discriminant import DiscriminantSource
from cautious.sources.ensemble import SOURCES
from cautious.sources.levels import LevelSource
from cautious.sources.standardising import without_sentinels
from cautious.sources.svm import SvmSource
from cautious.sources.trees import boosting, forests
from cautious.sources.trees.compiled import CompiledTrees
from cautious.sources.trees.votes import Forest
from cautious.training.folds import NEVER_TESTED, assign_folds, sample_rows
from cautious.training.training_set import TrainingSet
from tests.support.business import coded
from tests.support.slow_solvers import blobs


def training_set(X, y, groups=None):
    schema, rows = (
        learn_frame(X) if isinstance(X, pd.DataFrame) else (Schema.of_array(X.shape[1]), Rows(X))
    )
    groups = np.arange(len(y)) if groups is None else groups
    return TrainingSet(
        schema, rows, np.arange(y.max() + 1), y, groups, folds=assign_folds(y, groups, 3, 0)
    )


@pytest.fixture
def small_sources(monkeypatch):
    monkeypatch.setattr(boosting, "MIN_ROWS", 100)
    monkeypatch.setattr(boosting, "MAX_ROUNDS", 10)
    monkeypatch.setattr(forests, "TREES", 30)


ELSEWHERE = "SVM", "network", "ranks"  # which need other tables
GENERAL = [kind for kind in SOURCES if not kind.is_first_stage and kind.name not in ELSEWHERE]


@pytest.mark.parametrize("kind", [LevelSource, *GENERAL], ids=lambda kind: kind.name)
def test_a_source_is_stored_whole_and_scores_each_row_alone(kind, small_sources):
    X, y = coded(np.random.default_rng(0), 240, list("abcdefghijklmn"))
    training = training_set(X.assign(x=X.x.where(X.x > -1)), y)
    source, held_out = kind.fit(training, in_process)
    scores = source.scores(training.rows).classes
    assert scores.shape == held_out.classes.shape and np.isfinite(scores).all()
    again = kind.from_arrays(source.to_arrays())
    for rows in (slice(0, 0), slice(7, 8), slice(3, 140)):
        np.testing.assert_array_equal(again.scores(training.rows[rows]).classes, scores[rows])


@pytest.mark.parametrize("kind", GENERAL, ids=lambda kind: kind.name)
@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.slow
def test_no_held_out_score_has_seen_its_group(kind, by_time, small_sources):
    """Each group is one row repeated, with a label that means nothing."""
    rng, groups = np.random.default_rng(0), np.arange(300) // 3
    training = training_set(
        rng.normal(size=(100, 8))[groups], rng.integers(2, size=100)[groups], groups
    )
    if by_time:
        training = replace(training, folds=np.where(groups < 40, NEVER_TESTED, 0))
    found = kind.fit(training, in_process)[1].classes[:, :, -1].argmax(axis=1)
    assert (found == training.codes)[training.tested].mean() < 0.68


@pytest.mark.parametrize("n_classes", [2, 4])
def test_compiled_trees_give_lightgbms_own_scores(n_classes):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(3000, 3)), rng.integers(64, size=(3000, 2))])
    y = ((X[:, 0] * X[:, 1] > 0) + (X[:, 3] % 3 == 0) + (X[:, 2] > 1) + (X[:, 4] > 40)) % 2
    y = (y + (X[:, 3] % 5 == 0) + 2 * (X[:, 0] > 0.5)).astype(int) % n_classes
    X = X.astype(np.float32)
    X[:, [0, 3]] = np.where(rng.random((3000, 2)) < 0.1, np.nan, X[:, [0, 3]])
    queries = np.where(rng.random(X.shape) < 0.1, np.nan, X)[:1500]  # also where training had none
    outputs = boosting.n_outputs(n_classes)
    settings = {"objective": "binary" if outputs == 1 else "multiclass", "num_class": outputs}
    settings |= {"num_leaves": 128, "min_data_in_leaf": 2, "min_data_per_group": 5, "verbosity": -1}
    parts = [lightgbm.Dataset(X[k::3], y[k::3], categorical_feature=[3, 4]) for k in range(3)]
    boosters = [lightgbm.train(settings | {"num_threads": 1}, part, 12) for part in parts]
    boosters.append(lightgbm.train(settings, lightgbm.Dataset(X[:5], y[:5]), 1))  # a lone leaf
    trees = CompiledTrees.of([booster.model_to_string() for booster in boosters], outputs)
    assert np.diff(trees.node_starts).max() == 127 and trees.left_codes.min() < 0  # all the bits
    expected = np.mean([booster.predict(queries, raw_score=True) for booster in boosters], axis=0)
    np.testing.assert_allclose(trees.predict(queries), expected.reshape(1500, -1), atol=1e-5)


def test_plain_arrays_vote_as_scikit_learns_trees_do():
    X, y = blobs(300, 4, 3, 1.0)
    X = X.round(1)
    subsets = [y >= 0, y != 1, y == 3]
    trees = [DecisionTreeClassifier(min_samples_leaf=3).fit(X[rows], y[rows]) for rows in subsets]
    thresholds = np.repeat(trees[0].tree_.threshold[:, None], 3, axis=1)
    queries = np.vstack([X + 0.05, thresholds])
    expected = np.zeros((len(queries), 4))
    for tree in trees:
        expected[:, tree.classes_] += tree.predict_proba(queries) / 3
    parts = [Forest.of_tree(tree) for tree in trees]
    forest = Forest.join([parts[0], Forest.join(parts[1:])])
    np.testing.assert_allclose(forest.scores(queries, 4) ** 2, expected, atol=1e-6)


@pytest.mark.parametrize("landmarks", [200, 30])
@pytest.mark.parametrize("manhattan", [False, True])
def test_held_out_kernel_scores_equal_a_refit_without_the_fold(landmarks, manhattan, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "LANDMARKS", landmarks)
    X, y = blobs(101, 3, 3, 1.0)
    folds, inverse_scales = np.arange(101) % 4, np.array([0.3, 0.6, 0.15])
    table = TrainingSet(Schema.of_array(3), Rows(X), np.arange(3), y, folds=folds)
    kernel, held_out = kernel_ridge.fit_kernel(table, manhattan, inverse_scales, 0.1)

    def gram(rows, others):
        metric = "cityblock" if manhattan else "sqeuclidean"
        return 1 + np.exp(-cdist(rows * inverse_scales, others * inverse_scales, metric))

    def refit(used):
        basis = kernel.landmarks if landmarks < len(X) else X[used]
        seen = gram(X[used], basis)
        left = seen.T @ seen + 0.1 * gram(basis, basis)
        return gram(X, basis) @ np.linalg.solve(left, seen.T @ np.eye(3)[y[used]])

    np.testing.assert_allclose(kernel.scores(X), refit(folds >= 0), atol=1e-3)
    for fold in range(4):
        np.testing.assert_allclose(
            held_out[folds == fold], refit(folds != fold)[folds == fold], atol=1e-3
        )


def test_the_linear_sources_agree_with_scikit_learns(monkeypatch):
    monkeypatch.setattr(linear, "PENALTIES", (2.0,))
    X, y = blobs(600, 3, 4, 0.7)
    training = training_set(X, y)
    for kind, other in (
        (linear.LinearSource, LogisticRegression(C=0.5)),
        (DiscriminantSource, LinearDiscriminantAnalysis()),
    ):
        source = kind.fit(training, in_process)[0]
        inputs = source.standardiser.apply(X)
        found = np.exp(source.scores(training.rows).classes[:, :, 0])
        np.testing.assert_allclose(found, other.fit(inputs, y).predict_proba(inputs), atol=0.01)


def test_the_svm_learns_a_hard_rule_among_categories():
    levels = np.random.default_rng(0).integers(3, size=(400, 5))
    training = training_set(
        pd.DataFrame(levels).map("abc".__getitem__), 1 * ((levels == 0).sum(axis=1) == 2)
    )
    source, held_out = SvmSource.fit(training, in_process)
    assert (held_out.classes[:, :, 0].argmax(axis=1) == training.codes).mean() > 0.93
    margins = SvmSource.from_arrays(source.to_arrays()).scores(training.rows).classes[:, 1, 0]
    # The rule leaves no row inside the margin, and the support vectors lie on it.
    assert (margins * (2 * training.codes - 1)).min() == pytest.approx(1, abs=0.01)


def test_a_levels_score_is_its_smoothed_share_of_each_class():
    X, y = coded(np.random.default_rng(0), 600, [f"part {n}" for n in range(30)])
    training = training_set(X, y)
    source = LevelSource.fit(training, in_process)[0]
    [table] = source.tables
    counts = pd.crosstab(X["code"], y).loc[X["code"]].to_numpy() + table.smoothing * source.prior
    found = np.exp(source.scores(training.rows).classes[:, :, 0]) * source.prior
    np.testing.assert_allclose(found, counts / counts.sum(axis=1, keepdims=True), rtol=1e-5)


def test_a_count_is_not_taken_for_a_code():
    rng = np.random.default_rng(0)
    ages = rng.integers(18, 90, size=(2000, 1)).astype(float)
    y = (ages[:, 0] + rng.normal(0, 5, 2000) > 50).astype(int)
    assert LevelSource.fit(training_set(ages, y), in_process) is None


def test_the_nearest_anchor():
    rng = np.random.default_rng(0)
    rows, anchors = rng.normal(size=(11, 5)), rng.normal(3, 1, size=(70, 5))
    neighbours, gaps = Neighbours.fit(
        training_set(anchors, np.arange(70) % 2), set(), np.arange(70)
    )
    metric = {"metric": "seuclidean", "V": anchors.var(axis=0)}
    np.testing.assert_allclose(
        neighbours.gaps(rows).distance, cdist(rows, anchors, **metric).min(axis=1), rtol=1e-5
    )
    np.testing.assert_allclose(
        gaps.distance, np.sort(cdist(anchors, anchors, **metric))[:, 1], rtol=1e-4
    )


@pytest.mark.parametrize("wild", [[], [99999], [-9999] * 30, [999, 99999, -1e9], [-1e6, 1e6]])
def test_sentinels_do_not_count_toward_a_columns_range(wild):
    usual = np.sort(np.random.default_rng(0).lognormal(size=100))
    np.testing.assert_array_equal(without_sentinels(np.r_[wild, usual, np.nan]), usual)


def test_folds_spread_classes_and_keep_groups():
    rng = np.random.default_rng(0)
    codes, groups = np.repeat([0, 1, 2], [50, 11, 2]), rng.integers(20, size=63)
    counts = pd.crosstab(codes, assign_folds(codes, None, 5, 0))
    assert (counts.max(axis=1) - counts.min(axis=1) <= 1).all()
    folds = assign_folds(codes, groups, 5, 0)
    assert set(folds) == set(range(5))
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()


def test_a_sample_keeps_a_rare_class():
    codes = np.repeat([0, 1, 2], [9000, 990, 10])
    assert np.bincount(codes[sample_rows(codes, 1000, 0)]).tolist() == [900, 99, 10]


@pytest.mark.slow
def test_a_smooth_rule_on_whole_numbers_is_fitted_closely():
    X = np.random.default_rng(0).integers(-6, 7, size=(450, 3)).astype(float)
    training = training_set(X, np.digitize((X**2).sum(axis=1), [28, 52]))
    held_out = SvmSource.fit(training, in_process)[1]
    assert (held_out.classes[:, :, 0].argmax(axis=1) == training.codes).mean() > 0.96

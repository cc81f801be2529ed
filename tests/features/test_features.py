import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeClassifier

from cautious._native.executor import in_process
from cautious.features import kernel_ridge
from cautious.features.distances import nearest, pad_anchors
from cautious.features.forest import grow_forests
from cautious.features.trees import Forest
from tests.support.slow_solvers import blobs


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
    forests = [Forest.of_tree(tree) for tree in trees]
    forest = Forest.join([forests[0], Forest.join(forests[1:])])
    np.testing.assert_allclose(forest.scores(queries, 4) ** 2, expected, atol=1e-6)


def test_no_tree_votes_on_a_group_that_it_saw():
    random = np.random.default_rng(0)
    groups = np.arange(600) // 5
    X, y = random.normal(size=(120, 4))[groups], random.integers(2, size=120)[groups]
    for given, low, high in ((None, 0.95, 1.0), (groups, 0.3, 0.65)):
        for scores in grow_forests(X, y, given, 0, in_process).held_out_scores:
            assert low <= (scores.argmax(axis=1) == y).mean() <= high


@pytest.mark.parametrize("landmarks", [200, 30])
@pytest.mark.parametrize("taxicab", [False, True])
def test_held_out_kernel_scores_equal_a_refit_without_the_fold(landmarks, taxicab, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "LANDMARKS", landmarks)
    monkeypatch.setattr(kernel_ridge, "_search", lambda *_: (0.3, 0.1))
    X, y = blobs(101, 3, 3, 1.0)
    folds = np.arange(101) % 4
    shapes = [(taxicab, np.array([1.0, 2.0, 0.5]))]
    (kernel,), (held_out,) = kernel_ridge.fit_kernels(X, y, folds, shapes, 0, in_process)
    stretched = X * shapes[0][1]
    gram = 1 + np.exp(-0.3 * cdist(stretched, stretched, "cityblock" if taxicab else "sqeuclidean"))

    def refit(used):
        basis = kernel.landmarks if landmarks < len(X) else np.flatnonzero(used)
        seen = gram[used][:, basis]
        left = seen.T @ seen + 0.1 * gram[basis][:, basis]
        return gram[:, basis] @ np.linalg.solve(left, seen.T @ np.eye(3)[y[used]])

    np.testing.assert_allclose(kernel.scores(X, X[kernel.landmarks]), refit(folds >= 0), atol=1e-4)
    for fold in range(4):
        np.testing.assert_allclose(
            held_out[folds == fold], refit(folds != fold)[folds == fold], atol=1e-4
        )


def test_the_nearest_anchor():
    random = np.random.default_rng(0)
    rows, anchors = random.normal(size=(11, 5)), random.normal(3, 1, size=(7, 5))
    expected = cdist(rows, anchors, "sqeuclidean").min(axis=1)
    np.testing.assert_allclose(nearest(rows, pad_anchors(anchors))[:, 0], expected)

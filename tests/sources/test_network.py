"""The neural network, and what else only a large table gets."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from cautious import PreorderClassifier
from cautious._native.executor import in_process
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.sources import ensemble, source
from cautious.sources.network import descent
from cautious.sources.network import source as network
from cautious.sources.network.inputs import NetworkInputs
from cautious.sources.network.perceptron import Perceptron
from cautious.sources.source import Scores, validation_rows
from cautious.sources.trees.forests import ForestSource
from cautious.sources.weighing import Weighing
from cautious.training.folds import NEVER_TESTED, assign_folds
from cautious.training.training_set import TrainingSet


@pytest.fixture
def all_tables_are_large(monkeypatch):
    for module in (source, network, ensemble):
        monkeypatch.setattr(module, "LARGE", 100)
    monkeypatch.setattr(descent, "HIDDEN", (32, 16))
    monkeypatch.setattr(descent, "BATCH_ROWS", 32)


def table_of(X, y, groups=None):
    groups = np.arange(len(y)) if groups is None else groups
    parts = Schema.of_array(X.shape[1]), Rows(X), np.arange(y.max() + 1), y, groups
    return TrainingSet(*parts, folds=assign_folds(y, groups, 4, 0))


def rings(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    return X, np.digitize(X[:, 0] * X[:, 1] + X[:, 2], [-0.5, 0.5])


def plain_outputs(arrays, inputs):
    for weights, biases in zip(arrays[:2], arrays[3:5], strict=True):
        inputs = inputs @ weights.T.astype(float) + biases
        inputs = inputs * np.clip(inputs / 4 + 0.5, 0, 1)
    return inputs @ arrays[2].T + arrays[5]


def test_the_outputs_and_the_gradient_agree_with_plain_sums():
    rng = np.random.default_rng(0)
    arrays = [
        rng.normal(0, 0.4, shape).astype("f4") for shape in [(16, 5), (8, 16), (8, 8), 16, 8, 8]
    ]
    fitted = Perceptron(tuple(arrays[:3]), tuple(arrays[3:]))
    table = table_of(rng.normal(size=(21, 5)).astype("f4"), np.arange(21) % 3)
    table = replace(table, weights=rng.random(21))
    expected = plain_outputs(arrays, table.values)
    np.testing.assert_allclose(fitted.outputs(table.values), expected, atol=1e-5)

    def loss(step, directions):
        moved = [
            own.astype(float) + step * way for own, way in zip(arrays, directions, strict=True)
        ]
        logs = log_softmax(plain_outputs(moved, table.values)[:, :3], axis=1)
        return -logs[np.arange(21), table.codes] @ table.weights

    slopes, ways = (
        [np.empty_like(own) for own in arrays],
        [rng.normal(size=a.shape) for a in arrays],
    )
    masks = [np.ones((21, size), "f4") for size in (16, 8)]
    descent.find_slopes(fitted, table, np.arange(21), masks, Perceptron(slopes[:3], slopes[3:]))
    found = sum(np.vdot(slope, way) for slope, way in zip(slopes, ways, strict=True))
    assert found == pytest.approx((loss(1e-6, ways) - loss(-1e-6, ways)) / 2e-6, rel=1e-3)


def test_it_learns_a_smooth_rule_and_scores_each_row_alone(all_tables_are_large):
    X, y = rings(2000)
    X[::50, 2] = np.nan
    table = table_of(X, y)
    fitted, held_out = network.NetworkSource.fit(table, in_process)
    assert (held_out.classes[:, :, 0].argmax(axis=1) == y)[validation_rows(table)].mean() > 0.9
    rows = Rows(np.vstack([X, [[1e30, -1e30, np.nan]]]))
    scores, again = fitted.scores(rows).classes, type(fitted).from_arrays(fitted.to_arrays())
    assert np.isfinite(scores).all()
    for part in (slice(0, 0), slice(7, 8), slice(3, 140)):
        np.testing.assert_array_equal(again.scores(rows[part]).classes, scores[part])


@pytest.mark.parametrize("by_time", [False, True])
def test_no_held_out_score_has_seen_its_group(all_tables_are_large, by_time):
    rng, groups = np.random.default_rng(0), np.arange(2400) // 6
    table = table_of(rng.normal(size=(400, 20))[groups], rng.integers(2, size=400)[groups], groups)
    if by_time:
        table = replace(table, folds=np.where(groups < 300, NEVER_TESTED, 0))
    found = network.NetworkSource.fit(table, in_process)[1].classes[:, :, 0].argmax(axis=1)
    assert (found == table.codes)[validation_rows(table)].mean() < 0.7


def test_a_pilot_is_promising_only_beside_weaker_sources(all_tables_are_large):
    X, y = rings(2000)
    table = table_of(X, y)
    weighing, pilot = Weighing(table, np.arange(2000)), ForestSource.pilot(table, in_process)
    weak = Scores((X[:, 2:] * [-1, 0, 1])[:, :, None])
    perfect = Scores(9.0 * np.eye(3)[y][:, :, None])
    assert weighing.is_promising(pilot, {"weak": weak})
    assert not weighing.is_promising(replace(weak, classes=0 * weak.classes), {"best": perfect})


@pytest.mark.slow
def test_a_model_with_a_network_is_stored_whole(all_tables_are_large, tmp_path):
    X, y = rings(1800)
    model = PreorderClassifier().fit(X[:1400], y[:1400])
    assert model.score(X[1400:], y[1400:]) > 0.93
    model.save(tmp_path)
    again = PreorderClassifier.load(tmp_path)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def test_a_component_shows_the_small_difference_of_columns_that_move_together():
    rng = np.random.default_rng(0)
    size, difference, other = rng.normal(size=(3, 2000))
    X = np.column_stack([size + 0.01 * difference, size - 0.01 * difference, other, 3 * other])
    X[0, 0] = 1e3  # a stray row must not set the directions
    inputs = NetworkInputs.fit(TrainingSet(Schema.of_array(4), Rows(X), np.arange(2), X[:, 0] > 0))
    found = inputs.apply(X)[:, -len(inputs.components.centres) :]
    assert found.shape[1] == 3  # the last column only repeats another
    assert abs(np.corrcoef(found[:, 0], difference)[0, 1]) > 0.95
    assert found[:, 0].std() == pytest.approx(0.5, abs=0.06)

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles

from cautious import PreorderClassifier, u65, u65_scorer
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.errors import CautiousWarning
from cautious.features import kernel_ridge
from cautious.features.folds import assign_folds, sample_rows
from cautious.model import presets
from cautious.model.fitting import fit_model
from cautious.model.settings import Settings
from cautious.model.tuning import CANDIDATES
from tests.support.slow_solvers import blobs


def validated(X, y, groups=None, **settings):
    model = fit_model(
        Schema.of_array(X.shape[1]), Rows(X), np.unique(y), y, Settings(**settings), groups
    )
    return model, next(row for row in model.held_out if row["caution"] == 1)


def test_tuning_learns_what_a_line_cannot():
    train, test = (make_circles(300, noise=0.08, factor=0.5, random_state=seed) for seed in (0, 1))
    assert u65_scorer(PreorderClassifier().fit(*train), *test) > 0.97
    assert u65_scorer(PreorderClassifier.paper().fit(*train), *test) < 0.7


def test_samples_stand_in_for_a_large_table(monkeypatch):
    for name in ("SEARCH_ROWS", "LANDMARKS", "REGRESSION_ROWS"):
        monkeypatch.setattr(kernel_ridge, name, 200 if name == "REGRESSION_ROWS" else 80)
    for name, limit in {"ANCHORS": 150, "SAMPLE_ROWS": 150, "SAMPLE_CLASSES": 3}.items():
        monkeypatch.setattr(presets, name, limit)
    model = PreorderClassifier().fit(*blobs(900, 5, 6, 2.5))
    assert u65_scorer(model, *blobs(500, 5, 6, 2.5, seed=1)) > 0.95


def test_caution_and_u80_give_more_short_lists():
    X, y = blobs(400, 3, 2, 0.8)
    model = PreorderClassifier().fit(X, y)
    sizes = [model.set_params(caution=caution).predict_set(X).sum() for caution in (0.2, 1, 5)]
    assert sizes[0] < sizes[1] < sizes[2]
    assert PreorderClassifier(utility="u80").fit(X, y).predict_set(X).sum() > sizes[1]


@pytest.mark.parametrize("candidate", CANDIDATES, ids=lambda candidate: candidate.name)
def test_far_rows_are_epistemic_whichever_features_are_chosen(candidate, monkeypatch):
    monkeypatch.setattr(presets, "CANDIDATES", [candidate])
    X, y = blobs(200, 4, 5, 2.0)
    model = PreorderClassifier().fit(X, y)
    moves = np.random.default_rng(0).normal(size=X.shape)
    moves *= 10 * X.std(axis=0) / np.linalg.norm(moves, axis=1, keepdims=True)
    assert model.choice_["features"] == candidate.name
    assert (model.predict_frame(X + moves)["reason"] == "epistemic").mean() >= 0.9
    assert u65_scorer(model, *blobs(200, 4, 5, 2.0, seed=1)) > 0.85


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_categories_and_nulls_need_no_preparation(preset):
    random = np.random.default_rng(0)
    y = np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "colour": pd.Series(["red", "blue", None]).take(y).to_numpy(),
            "shop": pd.Categorical(random.choice(["north", "south"], 300)),
            "paid": random.random(300) < 0.5,
            "price": np.where(random.random(300) < 0.2, np.nan, random.normal(size=300)),
        }
    )
    model = PreorderClassifier(preset=preset).fit(frame, y)
    seen, unseen = (model.predict_frame(rows) for rows in (frame, frame.assign(shop="west")))
    assert (seen["prediction"] == y).all()
    assert unseen["epistemic"].mean() > 2 * seen["epistemic"].mean()


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_held_out_figures_agree_with_an_outer_test(preset):
    model, figures = validated(*blobs(450, 3, 12, 0.35), preset=preset)
    X, y = blobs(3000, 3, 12, 0.35, seed=1)
    assert figures["n_rows"] == 450 == len(model.held_out_doubt)
    assert figures["u65"] == pytest.approx(u65(y, model.sets(Rows(X)), model.classes), abs=0.045)


def test_groups_stay_out_of_their_own_validation():
    """Each group is one row repeated, with a label that means nothing."""
    random = np.random.default_rng(0)
    groups = np.arange(240) // 4
    X, y = random.normal(size=(60, 3))[groups], random.integers(2, size=60)[groups]
    assert validated(X, y)[1]["accuracy"] > 0.9
    model, figures = validated(X, y, groups)
    assert figures["accuracy"] < 0.68
    assert model.probabilities(Rows(random.normal(size=(200, 3)))).max(axis=1).mean() < 0.72


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0] * 10 + [1] * 10 + [2]], ids=len)
def test_classes_of_one_row_and_constant_columns_fit(y):
    X = np.column_stack([np.multiply(y, 5.0), np.ones(len(y))])
    model = PreorderClassifier().fit(X, y)
    assert model.predict_set(X)[0, 0]


@pytest.mark.parametrize("n_lone", [2, 5])
def test_the_only_row_of_a_class_is_not_given_to_another(n_lone):
    y = np.array([0] * 50 + [1] * 50 + list(range(2, 2 + n_lone)))
    X = 8 * np.eye(7)[y] + np.random.default_rng(0).normal(size=(len(y), 7))
    assert PreorderClassifier().fit(X, y).predict_set(X)[np.arange(len(y)), y].all()


@pytest.mark.parametrize("first_confined", [0, 3])
def test_classes_within_one_group_are_learnt_with_a_warning(first_confined):
    X, y = blobs(200, 5, 6, 4.0)
    groups = np.where(y >= first_confined, 100 + y, np.arange(200) % 12)
    with pytest.warns(CautiousWarning, match="in one group: .*3, 4"):
        model = PreorderClassifier().fit(X, y, groups)
    assert model.score(*blobs(200, 5, 6, 4.0, seed=1)) > 0.97


def test_a_wild_row_outside_the_sample_does_no_harm(monkeypatch):
    monkeypatch.setattr(presets, "ANCHORS", 100)
    monkeypatch.setattr(presets, "CANDIDATES", CANDIDATES[-1:])
    X, y = blobs(300, 2, 6, 3.0)
    X[np.setdiff1d(np.arange(300), sample_rows(y, 100, 0))[0]] = 9999999999999
    assert PreorderClassifier().fit(X, y).score(*blobs(200, 2, 6, 3.0, seed=1)) > 0.97


def test_one_wild_cell_does_not_erase_a_sparse_column():
    random = np.random.default_rng(0)
    y = random.random(300) < 0.2
    X = np.column_stack([y * random.integers(1, 6, 300), random.normal(size=300)])
    X[y.argmax(), 0] = 999999999
    assert PreorderClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) == 1


def test_folds_spread_classes_and_keep_groups():
    random = np.random.default_rng(0)
    codes, groups = np.repeat([0, 1, 2], [50, 11, 2]), random.integers(20, size=63)
    counts = pd.crosstab(codes, assign_folds(codes, None, 5, 0))
    assert (counts.max(axis=1) - counts.min(axis=1) <= 1).all()
    folds = assign_folds(codes, groups, 5, 0)
    assert set(folds) == set(range(5))
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()


def test_a_sample_keeps_a_rare_class():
    codes = np.repeat([0, 1, 2], [9000, 990, 10])
    assert np.bincount(codes[sample_rows(codes, 1000, 0)]).tolist() == [900, 99, 10]

"""The reason that the default model gives for its doubt."""

import numpy as np
import pandas as pd
import pytest

from cautious import PreorderClassifier
from tests.support.business import TEAMS, WORDS, clouds, sentences, share_of
from tests.support.slow_solvers import blobs

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_far_rows_are_epistemic(rng):
    X, y = blobs(200, 4, 5, 2.0)
    moves = rng.normal(size=X.shape)
    moves *= 10 * X.std(axis=0) / np.linalg.norm(moves, axis=1, keepdims=True)
    assert share_of(PreorderClassifier().fit(X, y), X + moves, "epistemic") >= 0.9


@pytest.mark.parametrize(
    "regions",
    [np.array(list("abcdef")), np.arange(30) * 7919 % 9000, np.arange(6) * 1500],
    ids=["text", "codes", "few codes"],
)
def test_a_new_level_of_a_deciding_column_is_epistemic(rng, regions):
    X, y = clouds(rng, 1200, apart=1.0)
    region = rng.integers(len(regions), size=1200)
    y = np.where(rng.random(1200) < 0.7, TEAMS[rng.permutation(len(regions))[region] % 3], y)
    X["region"] = regions[region]
    model = PreorderClassifier().fit(X[:900], y[:900])
    assert share_of(model, X[900:], "epistemic") < 0.05
    assert share_of(model, X[900:].assign(region=4321), "epistemic") >= 0.8


def test_new_values_cost_nothing_where_they_are_usual_or_do_not_matter(rng):
    X, y = clouds(rng, 1800)
    X = X.assign(
        name=[f"N{n}" for n in rng.zipf(1.3, 1800)], shift=rng.choice(["day", "night"], 1800)
    )
    model = PreorderClassifier().fit(X[:1200], y[:1200])
    for night in (
        X[1200:],
        X[1200:].assign(name="new", shift="weekend"),
        X[1200:].assign(noise=np.nan),
        X[1200:].assign(noise=500.0),
    ):
        assert share_of(model, night, "epistemic") <= 0.03


@pytest.mark.parametrize("usual_nulls", [0, 0.05])
def test_rows_that_lack_their_key_columns_are_epistemic(rng, usual_nulls):
    X, y = clouds(rng, 1500)
    kept = (y == TEAMS[0]) | (rng.random(1500) < 0.2)
    model = PreorderClassifier().fit(X.mask(rng.random(X.shape) < usual_nulls)[kept], y[kept])
    assert share_of(model, X[:50] * np.nan, "epistemic") == 1
    assert share_of(model, X[:50].assign(x=np.nan, y=np.nan, z=np.nan), "epistemic") == 1
    lacking_one = share_of(model, X[:200].assign(x=np.nan), "epistemic")
    assert lacking_one < 0.1 if usual_nulls else lacking_one > 0.9


@pytest.mark.parametrize("stand_ins", [[99999], [-9999] * 20 + [99999]])
def test_a_stand_in_hides_no_far_row(rng, stand_ins):
    (X, y), (night, _) = clouds(rng, 600), clouds(rng, 200)
    X.loc[: len(stand_ins) - 1, "x"] = stand_ins
    model = PreorderClassifier().fit(X, y)
    assert share_of(model, night.assign(x=night.x + 50), "epistemic") >= 0.9
    assert share_of(model, night, "epistemic") < 0.03


def test_copies_with_conflicting_labels_are_overlap(rng):
    (X, y), (twice, _) = clouds(rng, 600), clouds(rng, 40)
    labels = np.r_[y, np.repeat(TEAMS[[0, 2]], 400)]
    model = PreorderClassifier().fit(pd.concat([X] + [twice] * 20), labels)
    assert share_of(model, twice, "aleatoric") >= 0.8
    assert model.predict_set(twice)[:, [0, 2]].all()


def test_a_text_on_another_topic_is_epistemic(rng):
    y = TEAMS[rng.integers(3, size=500)]
    X = pd.DataFrame({"note": sentences(rng, [WORDS[team] for team in y])})
    model = PreorderClassifier().fit(X[:400], y[:400])
    strange = pd.DataFrame({"note": sentences(rng, [["guitar", "banana", "voyage", "quiz"]] * 100)})
    assert share_of(model, strange, "epistemic") >= 0.9
    assert share_of(model, X[400:], "epistemic") <= 0.03


def test_a_new_level_of_an_idle_column_beside_a_text_costs_nothing(rng):
    y = TEAMS[rng.integers(3, size=500)]
    X = pd.DataFrame(
        {"note": sentences(rng, [WORDS[t] for t in y]), "region": rng.choice(list("abc"), 500)}
    )
    model = PreorderClassifier().fit(X[:400], y[:400])
    assert model.predict_frame(X[400:].assign(region="new"))["epistemic"].mean() < 0.05


def test_overlap_is_aleatoric_a_hole_is_epistemic_and_the_degrees_agree(rng):
    y = np.arange(7000) % 2
    X = rng.normal(size=(7000, 2)) + np.outer(2 * y - 1, [1, 0])
    from_hole = np.hypot(X[:, 0] - 1.5, X[:, 1])
    train = (np.arange(7000) < 5000) & (from_hole > 1)
    answers = PreorderClassifier().fit(X[train], y[train]).predict_frame(X[5000:])
    reason, from_hole = answers["reason"], from_hole[5000:]
    assert (reason[from_hole < 0.5] == "epistemic").mean() >= 0.8
    assert (
        reason[(from_hole > 1) & ~np.isin(reason, ("confident", "tentative"))] == "aleatoric"
    ).mean() >= 0.9
    named = answers[reason.isin(["aleatoric", "epistemic"])]
    assert (named[["aleatoric", "epistemic"]].idxmax(axis=1) == named["reason"]).mean() >= 0.9

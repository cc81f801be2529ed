"""The estimator with renamed, grouped and graded classes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from cautious import PreorderClassifier
from cautious._native.executor import in_process
from cautious.columns.class_table import ClassRow, ClassTable
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.errors import CautiousWarning
from cautious.sources.trees.ranks import RankSource
from cautious.training.training_set import TrainingSet

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 2))
# The team is plain, and its two queues are told apart only where the second column is large.
TEAMS = np.where(X[:, 0] + RNG.normal(0, 0.3, 3000) > 0, "net", "pay")
QUEUES = np.char.add(TEAMS, np.where(X[:, 1] + RNG.normal(0, 0.7, 3000) > 0, "1", "2"))
GROUPS = pd.DataFrame({"class": ["net1", "net2", "pay1", "pay2"], "group": [*"nnpp"]})
STARS = np.array(["one", "two", "three", "four"])
RANKS = pd.DataFrame({"class": STARS, "rank": [1, 2, 3, 4]})


def test_dirty_and_renamed_labels_give_the_model_of_the_clean_ones():
    clean = PreorderClassifier.paper().fit(X[10:300], QUEUES[10:300])
    dirty = pd.Series(QUEUES[:300]).replace({"net1": "wifi"})
    dirty[:10], dirty[20:40] = "NULL", dirty[20:40].str.upper() + " "
    renames = pd.DataFrame({"class": ["wifi"], "same_as": ["net1"]})
    with pytest.warns(CautiousWarning):
        model = clone(PreorderClassifier.paper(class_table=renames)).fit(X[:300], dirty)
    assert_array_equal(model.classes_, clean.classes_)
    assert_allclose(model.predict_proba(X[300:400]), clean.predict_proba(X[300:400]))


def test_groups_are_promised_for_the_rows_that_accept_leaves(tmp_path):
    model = PreorderClassifier.paper(class_table=GROUPS).fit(X[:500], QUEUES[:500])
    model.conformalize(X[500:1500], QUEUES[500:1500]).save(tmp_path)
    model, night = PreorderClassifier.load(tmp_path), X[1500:]
    answers, sums = model.predict_frame(night), model.predict_proba(night).reshape(-1, 2, 2).sum(2)
    assert_array_equal(answers["group"], np.array([*"np"])[sums.argmax(axis=1)])
    assert_allclose(answers["group_probability"], sums.max(axis=1))
    accepted = model.predict_accept_group(night, 0.9)
    assert accepted.mean() > 0.3 and not (accepted & model.predict_accept(night, 0.9)).any()
    assert np.mean((answers["group"] == pd.Series(TEAMS[1500:]).str[0])[accepted]) >= 0.9


def test_a_followed_night_keeps_the_promise_and_groups_take_what_it_leaves():
    """The paper's probabilities are far too modest here, so the nights' labels sharpen them."""
    model = PreorderClassifier.paper(class_table=GROUPS).fit(X[:500], QUEUES[:500])
    model.conformalize(X[500:1500], QUEUES[500:1500])
    later = X[2200:]
    for night in (slice(1500, 1850), slice(1850, 2200)):  # the second tests the sharpened ones
        model.partial_conformalize(X[night], QUEUES[night], accepted=np.zeros(350))
    accepted = model.predict_accept(later, 0.85)
    assert accepted.mean() > 0.1
    assert np.mean((model.predict(later) == QUEUES[2200:])[accepted]) >= 0.85
    assert not (accepted & model.predict_accept_group(later, 0.85)).any()


def test_no_list_skips_a_grade_though_the_extremes_look_alike():
    is_extreme = X[:900, 0] > 0
    labels = STARS[np.where(is_extreme, RNG.choice([0, 3], 900), RNG.choice([1, 2], 900))]
    model = PreorderClassifier(class_table=RANKS).fit(X[:400], labels[:400])
    model.conformalize(X[400:700], labels[400:700])
    night, by_rank = X[700:900], np.searchsorted(model.classes_, STARS)
    sets = model.predict_set(night)
    for found in (sets, model.predict_conformal_set(night, 0.9)):
        steps = np.diff(found[:, by_rank].astype(int), prepend=0, axis=1)
        assert ((steps == 1).sum(axis=1) == 1).all()
    assert sets[~is_extreme[700:]].sum(axis=1).mean() > 1.5
    relation = model.predict_preorder(night)
    assert_array_equal(~(relation & ~relation.transpose(0, 2, 1)).any(axis=1), sets)


def test_the_source_of_ranks_learns_the_grade():
    places = np.digitize(X[:600, 0], [-0.7, 0, 0.7])
    classes, codes = np.unique(STARS[places], return_inverse=True)
    table = ClassTable(tuple(ClassRow(star, rank=rank) for rank, star in enumerate(STARS.tolist())))
    training = TrainingSet(
        Schema.of_array(2),
        Rows(X[:600]),
        classes,
        codes,
        folds=np.arange(600) % 3,
        class_table=table,
    )
    source, held_out = RankSource.fit(training, in_process)
    for scores in (held_out, source.scores(training.rows)):
        assert np.mean(scores.classes[:, :, 0].argmax(axis=1) == codes) > 0.9

"""Drift with many levels, values that are always new, dates, texts, copies and ignored columns."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from cautious.columns.encoding import encode_frame, learn_frame
from cautious.decisions.decisions import Decisions
from cautious.drift.detection import judge_drift
from cautious.drift.significance import excess_distance
from cautious.engines.settings import Settings
from cautious.model.fitted import Model
from cautious.model.fitting import fit_model
from cautious.model.profile import TrainingProfile
from cautious.training.training_set import TrainingSet
from tests.support.report_nights import LENGTH, fit, judge, make_rows, tally_of


def remembering(frame, groups=None, importances=None, doubts=(), **kinds):
    """A model with no more than drift needs of it, so that large tables cost no fit."""
    schema, rows = learn_frame(frame, kinds)
    profile = TrainingProfile.learn(schema, rows, np.arange(len(rows)) % 20, groups)
    even = np.full(len(schema.columns), 1 / len(schema.columns))
    profile = replace(profile, importances=even if importances is None else np.array(importances))
    classes, settings = np.arange(20), Settings("paper")
    wordless = SimpleNamespace(unknown_words=lambda rows: None)
    return Model(schema, classes, settings, wordless, (1, 1), None, profile, [], np.array(doubts))


def verdict(model, frame, doubts=0.0):
    rows, zeros = encode_frame(model.schema, frame), np.zeros(len(frame), dtype=int)
    sets = np.eye(len(model.classes), dtype=bool)[zeros]
    decisions = Decisions(sets, sets * 1.0, zeros, zeros, zeros + doubts, zeros, zeros)
    return judge_drift(model, tally_of(model, rows, decisions))


def alarms(model, make, n_rows, n_nights=10):
    return sum(verdict(model, make(n_rows, seed)).drifted for seed in range(1, n_nights + 1))


def coded(draw):
    """Tables of two numbers and a code."""

    def make(n_rows, seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["x", "y"])
        return frame.assign(code=[f"c{code}" for code in draw(rng, n_rows)])

    return make


LONG_TAIL = coded(lambda rng, n: rng.zipf(1.3, n))
THOUSANDS = coded(lambda rng, n: rng.integers(3000, size=n))
ALWAYS_NEW = coded(lambda rng, n: rng.integers(10**12, size=n))


@pytest.mark.slow
@pytest.mark.parametrize("make", [LONG_TAIL, THOUSANDS, ALWAYS_NEW])
@pytest.mark.parametrize(("n_training", "copies"), [(2000, 1), (25_000, 1), (400, 5), (6000, 5)])
def test_many_levels_and_new_ones_are_ordinary(make, n_training, copies):
    model = remembering(pd.concat([make(n_training, 0)] * copies), code="category")
    assert alarms(model, make, 200, 4) + alarms(model, make, 2000, 2) == 0


@cache
def thousands():
    return remembering(THOUSANDS(25_000, 0), code="category")


def test_one_of_thousands_of_levels_that_surges_is_named():
    night = THOUSANDS(600, 1)
    night.loc[::3, "code"] = "c77"
    drift = verdict(thousands(), night)
    assert drift.columns == ["code"] and "the value “c77” went from" in drift.findings[0]


def test_a_night_from_a_small_part_of_the_levels_has_drifted():
    night = coded(lambda rng, n: rng.integers(300, size=n))(2000, 1)
    assert "the values that rose" in verdict(thousands(), night).findings[0]


def test_unseen_levels_count_against_those_of_all_training_rows():
    night = THOUSANDS(600, 1)
    night.loc[::15, "code"] = "never"  # fewer than the sample of the training rows would excuse
    assert "categories that training never saw" in verdict(thousands(), night).findings[0]


def test_the_bound_on_chance_holds_for_samples_of_one_source():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(500))
    draws = [(rng.multinomial(900, shares), rng.multinomial(200, shares)) for _ in range(50)]
    excess = [excess_distance(before, after, (900, 200)) for before, after in draws]
    assert -0.2 < np.mean(excess) < 0


def test_the_levels_that_came_and_went_are_named():
    night = make_rows(300, seed=2)
    night["site"] = night.site.replace("south", "overseas")
    finding = judge(fit(make_rows(100, seed=1)), night).findings[0]
    assert "New: “overseas”." in finding and "“south” went from" in finding


@pytest.mark.slow
def test_the_finding_says_whether_the_model_leans_on_the_column():
    model, night = fit(make_rows(600, seed=1)), make_rows(300, seed=2)
    assert "leans on this column" in judge(model, night.eval("width = width + 9")).findings[0]
    assert "hardly uses this column" in judge(model, night.eval("age = age + 90")).findings[0]

    model = remembering(LONG_TAIL(500, 0), importances=[0.99, 0.01, 0], code="category")
    drift = verdict(model, LONG_TAIL(300, 1).eval("x = x + 9").eval("y = y + 9"))
    assert {c.column: c.reliance for c in drift.column_changes} == {"x": "high", "y": "low"}


def test_a_batch_number_is_new_each_night_unless_the_model_leans_on_it():
    training = coded(lambda rng, n: np.arange(n) // 50)(2000, 0)
    night = coded(lambda rng, n: 100 + np.arange(n) // 50)(300, 1)
    idle = remembering(training, importances=[0.5, 0.5, 0], code="category")
    assert not verdict(idle, night).drifted
    assert verdict(remembering(training, code="category"), night).columns == ["code"]


def test_the_levels_of_new_groups_are_ordinary():
    training = coded(lambda rng, n: np.arange(n) // 20)(2000, 0)
    night = coded(lambda rng, n: 500 + np.arange(n) // 20)(400, 1)
    model = remembering(training, np.arange(2000) // 20, code="category")
    assert not verdict(model, night).drifted


def test_only_the_nulls_of_a_date_count():
    training, night = LONG_TAIL(1000, 0), LONG_TAIL(300, 1)
    training["at"] = pd.date_range("2026-01-01", periods=1000, freq="7h")
    night["at"] = pd.date_range("2027-12-24", periods=300, freq="min")
    model = remembering(training)
    assert model.schema.columns[-1].kind == "date" and not verdict(model, night).drifted
    night.loc[::2, "at"] = pd.NaT
    assert "“at”, the share of missing values" in verdict(model, night).findings[0]


def test_a_table_of_text_alone_drifts_by_its_doubt_or_its_lengths():
    rng = np.random.default_rng(0)
    texts = pd.DataFrame({"text": [" ".join(map(str, rng.random(n))) for n in [4, 5, 9] * 1000]})
    model = remembering(texts[:2000], doubts=rng.random(2000) / 2, text="text")
    night, doubts = texts[2000:], rng.random(1000) / 2
    assert not verdict(model, night, doubts).drifted
    cut_short = verdict(model, night.assign(text=night.text.str[:30]), doubts)
    assert "text lengths" in cut_short.findings[0]
    doubts[::10] = 0.9
    assert "new topic" in verdict(model, night, doubts).findings[0]


@pytest.mark.slow
def test_unseen_words_name_their_column_beside_an_idle_one_that_moved():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=700)
    topics = np.array(["refund", "broken", "upgrade"])[kinds]
    filler = rng.choice(["please", "help", "today", "order", "again", "thanks"], (700, 4))
    subjects = [" ".join([topic, *rest]) for topic, rest in zip(topics, filler, strict=True)]
    frame = pd.DataFrame({"subject": subjects, "region": rng.choice(["north", "south"], 700)})
    schema, rows = learn_frame(frame[:400], {"subject": "text"})
    model = fit_model(TrainingSet(schema, rows, np.arange(3), kinds[:400]), Settings())
    night = frame[400:].assign(region="north")
    assert judge(model, night).columns == ["region"]
    night.loc[::4, "subject"] = "wizard quiz jumps fixed vowel"
    drift = judge(model, night)
    assert drift.columns == ["subject", "region"] and "“wizard”" in drift.findings[0]
    assert drift.ignoring(["region"]).columns == ["subject"]


@pytest.mark.slow
def test_copies_of_rows_raise_no_alarm():
    training = LONG_TAIL(150, 0)
    oversampled = pd.concat([training, *[training[training.x > 1]] * 10])
    for copied in (pd.concat([training] * 20), oversampled):
        model = remembering(copied, code="category")
        assert alarms(model, LONG_TAIL, 500) == 0
        assert verdict(model, LONG_TAIL(500, 1).eval("x = x * 9")).columns == ["x"]
    model = remembering(LONG_TAIL(2000, 0), code="category")
    assert alarms(model, lambda n, seed: pd.concat([LONG_TAIL(n, seed)] * 10), 30) == 0


def test_the_doubt_that_comes_with_an_ignored_column_does_not_count():
    doubts = np.linspace(0, 0.5, 500)
    model = remembering(LONG_TAIL(500, 0), importances=[1, 0, 0], doubts=doubts, code="category")
    drift = verdict(model, LONG_TAIL(300, 1).eval("y = y + 50"), doubts=0.9)
    assert any(check.changed and "epistemic" in check.trait for check in drift.row_checks)
    assert not drift.ignoring(["y"]).drifted


def test_rows_that_are_equal_by_chance_keep_their_weight():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.choice(["p", "q"], 2000), "b": rng.choice(["r", "s"], 2000)})
    night = rows[1500:].assign(a=rng.choice(["p", "q"], 500, p=[0.8, 0.2]))
    assert verdict(remembering(rows[:1500]), night).columns == ["a"]


@pytest.mark.slow
def test_an_ignored_column_does_not_count_nor_do_the_rows_that_it_makes_strange():
    model, night = fit(make_rows(600, seed=1)), make_rows(600, seed=2)
    drift = judge(model, night.eval("age = age + 200"))
    assert drift.columns == ["age"] and any(check.changed for check in drift.row_checks)
    assert not drift.ignoring(["age"]).drifted and drift.ignoring(["age"]).findings == []
    assert drift.ignoring(["width"]).findings == drift.findings

    night.loc[::12, [LENGTH, "width"]] = np.random.default_rng(0).normal([14.5, 5], 0.4, (50, 2))
    rest = judge(model, night.eval("age = age + 200")).ignoring(["age"])
    assert rest.drifted and rest.columns == [] and "new class" in rest.findings[0]

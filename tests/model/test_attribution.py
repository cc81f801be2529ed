from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cautious.columns.rows import Rows
from cautious.model import attribution
from cautious.model.attribution import MAX_SPLITS, N_PATHS, attribute
from cautious.review.words import word_effects
from cautious.storage.models import load_model
from tests.support.formulas import FormulaModel, mentions

FORMAT_1 = Path(__file__).parents[1] / "storage" / "format_1"


def noise(n_rows, n_columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, n_columns))).add_prefix(
        "x"
    )


def explained(model, frame):
    rows = model.encode(frame)
    return attribute(model, rows, model.probabilities(rows).argmax(axis=1))


def test_in_a_linear_model_each_column_gets_its_own_term():
    weights = np.array([3.0, -2.0, 0.0, 1.5])
    model = FormulaModel(noise(300, 4), lambda rows: rows.values @ weights)
    night = pd.DataFrame([[1, -1, 5, 2], [2, -2, -5, -3], [3, 2, 1, 1]], dtype=float).add_prefix(
        "x"
    )
    effects = explained(model, night)
    # All three are of one class and so share their baselines, which cancel in a difference.
    terms = night.to_numpy() * weights
    np.testing.assert_allclose(effects - effects[0], terms - terms[0], atol=1e-3)
    np.testing.assert_allclose(np.diff(effects.sum(axis=1)), np.diff(terms.sum(axis=1)), atol=1e-3)
    assert effects[0, 0] > 0 > effects[1, 3]


def test_causes_that_stand_in_for_each_other_share_the_credit():
    training = noise(300, 5).assign(x0=lambda t: t.x0 > 0, x3=lambda t: t.x3 > 0)
    model = FormulaModel(training, lambda rows: 8 * rows.values[:, [0, 3]].max(axis=1) - 4)
    [effects] = explained(model, training[training.x0 & training.x3][:1])
    np.testing.assert_allclose(effects, [4, 0, 0, 4, 0], atol=1e-3)


@pytest.mark.parametrize(
    "formula",
    [lambda x: 5 * np.sign(x[:, 17] * x[:, 230]), lambda x: 1e6 * (x[:, 17] + x[:, 230])],
    ids=["only together", "probabilities of exactly 0 and 1"],
)
def test_two_causes_are_found_among_hundreds_of_columns_with_bounded_work(formula):
    model = FormulaModel(noise(200, 300), lambda rows: formula(rows.values))
    effects = explained(model, noise(40, 300, seed=1))
    assert np.isin(effects.argmax(axis=1), [17, 230]).all()
    assert sum(model.calls) <= 200 + 40 * (2 + N_PATHS * MAX_SPLITS)


def test_a_row_of_the_usual_class_is_set_against_the_rare_one():
    model = FormulaModel(noise(1000, 6), lambda rows: np.where(rows.values[:, 4] > 2.5, 9, -9))
    assert (explained(model, noise(30, 6, seed=1)).argmax(axis=1) == 4).all()


def test_a_list_counts_as_one_column_and_a_thousand_classes_come_in_blocks(monkeypatch):
    monkeypatch.setattr(attribution, "_BLOCK_CELLS", 40_000)
    training = noise(100, 2).assign(vector=list(np.random.default_rng(1).normal(size=(100, 3))))
    centres = np.linspace(-2, 2, 1000)
    model = FormulaModel(training, lambda rows: -((rows.values[:, [3]] - centres) ** 2), 1000)
    rows = model.encode(training[:20])
    prediction = model.probabilities(rows).argmax(axis=1)
    effects = attribute(model, rows, prediction)
    assert effects.shape == (20, 3) and (effects.argmax(axis=1) == 2).all()
    assert max(model.calls[2:]) <= 40
    assert attribute(model, rows[:0], prediction[:0]).shape == (0, 3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["paper", "tuned"])
def test_a_stored_model_gives_a_row_the_same_effects_whatever_comes_with_it(name):
    model = load_model(FORMAT_1 / name)
    rows = Rows(model.profile.values[:12])
    prediction = model.probabilities(rows).argmax(axis=1)
    together = attribute(model, rows, prediction)
    alone = [attribute(model, rows[[at]], prediction[[at]])[0] for at in range(len(rows))]
    np.testing.assert_allclose(alone, together, atol=1e-6)
    assert (together.sum(axis=1) > 0).all()


def text_model():
    def scores(rows):
        [text] = rows.texts
        return (
            4 * mentions(text, "refund") - mentions(text, "thanks") + 2 * mentions(text, "壊") - 1
        )

    notes = [f"note number {row} about nothing" for row in range(60)]
    return FormulaModel(noise(60, 2).assign(note=notes), scores, kinds={"note": "text"})


def test_a_text_is_compared_with_its_absence():
    night = noise(2, 2).assign(note=["A refund, please", None])
    np.testing.assert_allclose(explained(text_model(), night), [[0, 0, 4], [0, 0, 0]], atol=1e-6)


def test_each_word_is_left_out_wherever_and_however_it_is_written():
    model = text_model()
    row = model.encode(
        noise(1, 2).assign(note="Refund! I'd like a REFUND, thanks. 画面が壊れた किताब")
    )
    effects = word_effects(model, row, 0, prediction=1)
    assert list(effects)[:2] == ["refund", "壊"] and {"i'd", "किताब"} < set(effects)
    moved = {word: round(effect, 4) for word, effect in effects.items() if effect}
    assert moved == {"refund": 4, "壊": 2, "thanks": -1}
    assert word_effects(model, model.encode(noise(1, 2).assign(note=None)), 0, 1) == {}

import numpy as np
import pandas as pd
import pytest

from cautious.review.new_values import find_new_values, thinness
from tests.support.formulas import FormulaModel

USUAL = {"height": 170.0, "weight": 70.0, "age": 40.0, "site": "north"}


def people(n_rows, seed):
    rng = np.random.default_rng(seed)
    height = rng.uniform(150, 190, n_rows)
    return pd.DataFrame(
        {
            "height": height.round(),
            "weight": (height - 100 + rng.normal(0, 2, n_rows)).round(),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(18, 80, n_rows)),
            "site": [*rng.choice(["north", "south"], n_rows - 2), "isle", "isle"],
        }
    )


def novelties(model, frame):
    model.unknown_words = lambda rows: [{}]
    found = find_new_values(model, model.encode(frame))
    names = [column.name for column in model.schema.columns]
    return {" and ".join(names[at] for at in one.columns): one.description for one in found}


@pytest.fixture(scope="module")
def model():
    return FormulaModel(people(600, seed=0), scores=None)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"age": np.nan}, {}),
        ({"site": "west"}, {"site": "a category that training never saw"}),
        ({"site": "isle"}, {"site": "a category that only 2 rows had in training"}),
        ({"site": None}, {"site": "empty, which it never was in training"}),
        ({"height": np.nan}, {"height": "empty, which it never was in training"}),
        ({"height": 1.7}, {"height": "below the range of training, 150 to 190"}),
        ({"height": 170.5, "age": 40.5}, {}),
        ({"age": 120}, {"age": "above the range of training, 18 to 79"}),
    ],
)
def test_a_new_value_is_named_and_nothing_else(model, change, expected):
    assert novelties(model, pd.DataFrame([USUAL | change])) == expected


def test_two_usual_values_can_be_an_unusual_pair(model):
    found = novelties(model, pd.DataFrame([USUAL | {"height": 185, "weight": 55}]))
    assert (
        list(found) == ["height and weight"] and "0 of 600 training" in found["height and weight"]
    )


def test_ordinary_rows_have_no_unusual_pair(model):
    night = people(60, seed=1)
    assert not any(" and " in name for at in range(60) for name in novelties(model, night[at:][:1]))


def test_words_that_training_never_saw_are_named():
    notes = pd.DataFrame({"note": [f"an ordinary note, the {n}th" for n in range(60)]})
    model = FormulaModel(notes, None, kinds={"note": "text"})
    model.unknown_words = lambda rows: [{"note": ["odd", "jot"]}]
    [found] = find_new_values(model, model.encode(notes[:1]))
    assert found.description == "training never saw the words “odd” and “jot”"


def test_a_range_that_comes_from_a_sample_says_so(monkeypatch):
    monkeypatch.setattr("cautious.model.profile.SAMPLE_ROWS", 100)
    found = novelties(FormulaModel(people(600, seed=0), None), pd.DataFrame([USUAL | {"age": 120}]))
    assert "a sample of 100 training rows" in found["age"]


def test_a_code_between_the_known_ones_is_new():
    training = people(600, seed=0).assign(code=[10, 20, 40] * 200)
    found = novelties(FormulaModel(training, None), pd.DataFrame([USUAL | {"code": 30}]))
    assert found == {"code": "none of the 3 values that it had in training"}


def test_a_row_in_a_gap_is_told_that_no_training_row_is_near(model):
    model.held_out_doubt = np.empty(0)
    in_gap, usual = (model.encode(pd.DataFrame([USUAL | {"weight": w}])) for w in (89, 70))
    assert "No training row is near it" in thinness(model, in_gap, 0)
    assert "too few training rows are like it" in thinness(model, usual, 0)

"""Whatever decides a model's answers is stored in it."""

import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cautious import PreorderClassifier
from cautious.sources import ensemble

STORED = Path(__file__).parents[1] / "storage" / "format_2"
FOLDERS = ("cautious.novelty.", "cautious.engines.blended.", "cautious.engines.ceiling")


def answers(folder):
    night = pd.read_parquet(STORED / "night.parquet")
    night = pd.concat([night, night.assign(height=night["height"] + 3)], ignore_index=True)
    model = PreorderClassifier.load(folder)
    return model.predict_frame(night), model.predict_quadruples(night)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found[0], expected[0], check_exact=True)
    np.testing.assert_array_equal(found[1], expected[1])


def test_the_order_of_the_sources_changes_no_answer(monkeypatch):
    expected = answers(STORED / "every_source")
    monkeypatch.setattr(ensemble, "SOURCES", ensemble.SOURCES[::-1])
    assert_same(answers(STORED / "every_source"), expected)


@pytest.mark.parametrize("name", ["tuned", "every_source"])
def test_no_edit_of_a_constant_or_a_default_changes_an_answer(name, tmp_path, monkeypatch):
    PreorderClassifier.load(STORED / name).save(tmp_path)
    expected, n_edits = answers(STORED / name), 0
    for module in [module for key, module in sys.modules.items() if key.startswith(FOLDERS)]:
        for key, value in list(vars(module).items()):
            if key.isupper() and type(value) is float and module.__name__[-5:] != ".sets":
                monkeypatch.setattr(module, key, 0.6 * value)
                n_edits += 1
            elif isinstance(value, type) and is_dataclass(value) and value.__init__.__defaults__:
                edited = (0.6 * d if type(d) is float else d for d in value.__init__.__defaults__)
                monkeypatch.setattr(value.__init__, "__defaults__", tuple(edited))
                n_edits += len(fields(value))
    assert n_edits > 20
    assert_same(answers(tmp_path), expected)

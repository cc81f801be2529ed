"""JSON Lines keeps exact values, and a faulty line costs only itself."""

import numpy as np
from numpy.testing import assert_array_equal

from cautious.io import lines
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, read_rows, write


def test_keys_may_come_late_and_lines_may_be_faulty(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 10)
    text = '{"a": 1}\n\n{"a": \n[2]\n{"b": {"c": "é\u2028"}, "a": null}'
    assert read_rows(write(tmp_path / "a", text)) == [
        {"a": "1", "b": None},
        "line 3 is no JSON object: '{\"a\": '",
        "line 4 is no JSON object: '[2]'",
        {"a": None, "b": '{"c": "é\u2028"}'},
    ]


def test_values_are_exact_whatever_their_neighbours_are(tmp_path):
    columns = {"k": [1, 2], "x": [0.5, 1.5], "v": [[1.0, 2.0]] * 2, "y": [1, 2]}
    trained = read_training(write(tmp_path / "t", columns), "y", id="k")
    text = """{"k": 12345678901234567890123, "x": 0.1, "v": [1e-300, null]}
        {"k": "2026-01-05", "x": "2.5", "v": null}
        {"k": 3, "x": "many"}"""
    night = read_for_scoring(write(tmp_path / "n", text), trained)
    assert night.passthrough["k"].to_pylist() == ["12345678901234567890123", "2026-01-05"]
    assert_array_equal(night.values, [[0.1, 1e-300, np.nan], [2.5, np.nan, np.nan]])
    assert night.rejected["error"].to_pylist() == ["column 'x': 'many' is not a number"]


def test_half_a_surrogate_pair_costs_only_itself(tmp_path):
    text = r'{"a": "cut \ud83d", "b": {"c": "\ude00 \ud83d\ude00"}}'
    assert read_rows(write(tmp_path / "a", text)) == [
        {"a": "cut \ufffd", "b": '{"c": "\ufffd 😀"}'}
    ]

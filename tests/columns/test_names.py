"""Columns are found by name."""

import pytest

from cautious.columns.names import locate, require
from cautious.errors import InputError


def test_names_match_loosely_unless_that_is_ambiguous():
    assert locate(["B ", "a", "A"], ["A", "b", "a", "c"], "t") == [2, 0, 1, None]
    assert locate(["a"], ["a", "A"], "t") == [0, None]
    with pytest.raises(InputError, match="t has 2 columns that could be 'Ab'"):
        locate(["ab", "AB"], ["Ab"], "t")
    with pytest.raises(InputError, match=r"no column 'width' \(did you mean 'widht'\?\)"):
        require(["widht", "height"], ["width", "height"], "t", "")

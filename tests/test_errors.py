"""What is left of a message outside the terminal."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cautious.errors import quote, quote_all, without_cells

TEXTS = st.text(st.sampled_from("a'\"\\“” ,\n") | st.characters()) | st.just("column 'x'")


@given(TEXTS, TEXTS, TEXTS)
def test_any_cell_is_blanked_and_any_name_stays(name, first, second):
    def message(cells):
        return f"The model's rows' file, row 3: column {quote(name)}: {cells} can't be read."

    assert without_cells(message(quote_all([first, second]))) == message("'…', '…'")


@pytest.mark.parametrize(
    "message",
    [
        "It has no columns 'a', 'b' and 'c' (did you mean 'd' or 'e'?).",
        "--ignore-drift 'x' names no column that the model uses.",
        "Column “size” has changed, in /data/o'brien/night's.csv.",
    ],
)
def test_names_and_paths_stay(message):
    assert without_cells(message) == message

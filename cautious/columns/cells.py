"""Bring the many Arrow types, and the many spellings of one value, down to a few."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import quote, quote_all  # noqa: F401
from ..io.arrays import (  # noqa: F401
    as_text,
    blank_out,
    flags,
    flat,
    flat_type,
    is_list,
    is_number,
    matches,
    trim,
)
from ..io.untyped import BLANKS, MAYBE_BLANKS

Spelling = Callable[[pa.Array], pa.Array]

# What counts as "no value" among the numbers of a label, an id or a kept column.
NULLS = (*BLANKS, "na")

TRUTHS = {"true": True, "t": True, "yes": True, "y": True, "1": True}
TRUTHS |= {"false": False, "f": False, "no": False, "n": False, "0": False}

# Full-width digits, or NumPy's 2.000e+00. From E+11 on, a spreadsheet has rounded digits away.
_ODD_WHOLE_NUMBER = r"[\x{FF10}-\x{FF19}]{1,9}|-?\d(?:[.,]\d+)?e\+0\d"


def tidy(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Text without outer spaces, and with accents composed."""
    text = trim(as_text(column))
    beyond_ascii = ~flags(pc.string_is_ascii(text), True)
    if not beyond_ascii.any():
        return text
    # Composing is slow, and in most tables few cells need it.
    composed = pc.utf8_normalize(text.filter(beyond_ascii), "NFC")
    return pc.replace_with_mask(text, pa.array(beyond_ascii), composed)


def is_blank(text: pa.Array, spellings: Sequence[str] = BLANKS + MAYBE_BLANKS) -> np.ndarray:
    """Which cells of trimmed text are null, or spell "no value"."""
    return flags(pc.is_in(pc.ascii_lower(text.fill_null("")), pa.array(spellings)))


def is_r_missing(keys: pa.Array) -> np.ndarray:
    """Which of these different cells are R's missing value. Beside EU, NA is a code."""
    is_na = flags(pc.equal(keys, "NA"))
    is_code = flags(pc.match_substring_regex(keys, "^[A-Z]{2,5}$")) & ~is_blank(keys, NULLS)
    return is_na & ~is_code.any()


def distinct(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The different cells, null among them, and each row's index into those."""
    array = flat(column)
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
        array = as_text(array)
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy()


def category_key(column: pa.Array, decimal: str | None = None) -> pa.Array:
    """The one spelling of each cell: 1, 1.0 and "1" agree, and so do True and "TRUE"."""
    text = tidy(column)
    if decimal == ",":
        text = pc.replace_substring_regex(text, r"^(-?\d+),(\d+)$", r"\1.\2")
    if (odd := matches(text, _ODD_WHOLE_NUMBER)).any():
        usual = [_usual_spelling(cell) for cell in text.filter(odd).to_pylist()]
        text = pc.replace_with_mask(text, odd, pa.array(usual, pa.string()))
    text = pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1")
    return pc.if_else(matches(text, "true|false"), pc.ascii_lower(text), text)


def _usual_spelling(number: str) -> str:
    value = float(number.replace(",", "."))
    return f"{value:.0f}" if value.is_integer() else number


def loose_key(keys: pa.Array) -> pa.Array:
    """Also ignore letter case, letter width, line ends, padding zeros and a full stop."""
    text = pc.utf8_lower(pc.utf8_normalize(keys, "NFKC"))
    text = pc.replace_substring_regex(text, r"\r\n?", "\n")
    text = pc.replace_substring_regex(text, r"([^.])\.$", r"\1")
    text = pc.replace_substring_regex(text, r"^0+(\d+)$", r"\1")
    return pc.replace_substring_regex(text, r"^(-?\d+\.\d*[1-9])0+$", r"\1")


def truth_key(keys: pa.Array) -> pa.Array:
    """Also ignore which word stands for true or false."""
    text = pc.replace_substring_regex(keys, "^(true|yes|t|y)$", "1")
    return pc.replace_substring_regex(text, "^(false|no|f|n)$", "0")


def label_key(text: pa.Array) -> pa.Array:
    """Ignore letter case, spaces, a final full stop, and the order of a list, as in `a,b`."""
    bare = pc.replace_substring_regex(
        pc.utf8_lower(pc.utf8_normalize(text, "NFKC")), r"[\s\pZ]", ""
    )
    bare = pc.replace_substring_regex(bare, r"(\pL)\.$", r"\1")
    keys = (cell and ",".join(sorted(re.split("[,;|]", cell))) for cell in bare.to_pylist())
    return pc.if_else(matches(bare, r"-?[\d,]+"), bare, pa.array(keys, pa.string()))


def find_labels(labels: pa.Array, names: pa.Array, decimal: str | None = None) -> np.ndarray:
    """Each label's index in `names`, or -1, however it is spelt."""
    names = as_text(names)
    spellings = [tidy, lambda text: category_key(text, decimal), label_key]
    spellings += looser_spellings(category_key(names))
    return look_up(as_text(labels), names, respelt(names, spellings))


def looser_spellings(known: pa.Array) -> list[Spelling]:
    """The ways in which a category or a label may differ from its `category_key`."""
    # DuckDB, for one, reads yes and no as booleans.
    are_truths = flags(pc.is_in(pc.utf8_lower(known), pa.array(list(TRUTHS)))).all()
    return [loose_key, truth_key] if are_truths else [loose_key]


def respelt(known: pa.Array, spellings: Iterable[Spelling]) -> Iterator[tuple[Spelling, pa.Array]]:
    """Each of the ever looser `spellings`, with the known values in it. One that two of them share
    is null."""
    for respell in spellings:
        known = respell(known)
        _, index = distinct(known)
        yield respell, blank_out(known, np.bincount(index)[index] > 1)


def look_up(
    cells: pa.Array, known: pa.Array, looser: Iterable[tuple[Spelling, pa.Array]] = ()
) -> np.ndarray:
    """Each cell's index in `known`, or -1. One that is not found is tried again in the `looser`
    spellings, which `respelt` gives."""
    found = pc.index_in(cells, known).fill_null(-1).to_numpy().astype(np.int64)
    steps = iter(looser)
    while (flags(cells.is_valid()) & (found < 0)).any() and (step := next(steps, None)):
        cells = step[0](cells)
        again = pc.index_in(cells, step[1], skip_nulls=True).fill_null(-1).to_numpy()
        found = np.where(found >= 0, found, again)
    return found


def near_twins(names: Sequence[str]) -> list[list[str]]:
    """The groups of names that differ only in letter case, spaces or the like."""
    groups = defaultdict(list)
    keys = loose_key(pa.array(names, pa.string())).to_pylist()
    for name, key in zip(names, keys, strict=True):
        groups["".join(key.split())].append(name)
    return [group for group in groups.values() if len(group) > 1]

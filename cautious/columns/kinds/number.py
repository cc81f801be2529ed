"""Numbers, with or without a unit, and time spans."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells, durations, numbers
from ..chunks import Chunk, Parsed
from ..schema import Column
from . import category, date
from .sample import MIN_ROWS, NO_VALUES, Sample, Verdict

COUNTER = "looks like an id or a row number"
LETTERED_CODE = r"[a-z]{1,3}-?\d[\w.-]*"  # as V57 and E849.1
_WITH_UNIT = re.compile(r"[-+\u2212]?\d(?:[\d.,' ]*\d)? ?([^\d\s.,()+-][^\d\s()]{0,7})")
_FAULTY_SHARE = 0.05


def guess_durations(sample: Sample) -> Verdict | None:
    spans = any(durations.holds_durations(chunk.array) for chunk in sample.chunks)
    return Column(sample.name, unit=durations.SECONDS) if spans else None


def guess(sample: Sample) -> Verdict | None:
    """Bare numbers may also turn out to be dates or ids."""
    unit = "" if sample.is_plain_numbers else _unit_if_numbers(sample)
    if unit is None:
        return None
    values = sample.numbers(unit)
    if unit or not len(values):
        return Column(sample.name, unit=unit) if len(sample.filled.keys) else NO_VALUES
    as_date = date.guess_numbers(sample, values, category.has_id_name(sample))
    return as_date or _guess_id(sample, values) or Column(sample.name)


def learn(sample: Sample) -> Verdict:
    words = sample.tally.keys.filter(sample.tally.is_word)
    return guess_durations(sample) or Column(sample.name, unit=_shared_unit(words))


def read(column: Column, chunk: Chunk) -> Parsed:
    return numbers.read_numbers(chunk.array, chunk.decimal, column.unit)


def _unit_if_numbers(sample: Sample) -> str | None:
    """None if the cells are codes or words."""
    keys, counts, is_word = filled = sample.filled
    n_fractions = (~is_word & ~cells.matches(keys, r"[+-]?\d+")).sum()
    is_code = cells.matches(keys, numbers.PADDED_CODE).any() and not n_fractions
    # Letters before digits, as in V57 beside 401.9, are no slip of the hand if they recur.
    lettered = is_word & cells.matches(keys, LETTERED_CODE)
    is_code |= counts[lettered].sum() >= 3 and filled.share(lettered) > filled.share(is_word) / 2
    if not len(keys) or is_code or (sample.is_categorical and n_fractions <= MIN_ROWS):
        return None
    # A few words among numbers are faults. Among a few whole numbers, "5+" is one more category.
    are_measured = (~is_word).sum() > MIN_ROWS or n_fractions > 5
    few_words = filled.share(is_word) <= _FAULTY_SHARE or counts[is_word].sum() == 1
    if not few_words and (unit := _shared_unit(keys.filter(is_word))):
        return unit
    return "" if filled.share(is_word) < 0.5 and (are_measured or few_words) else None


def _shared_unit(text: pa.Array) -> str:
    """The sign or word that follows the number in most of these different cells."""
    some = pc.utf8_normalize(text[:1000], "NFKC").to_pylist()
    units = Counter(found[1] for cell in some if (found := _WITH_UNIT.fullmatch(cell)))
    unit, count = (units.most_common(1) or [("", 0)])[0]
    # A few values such as 2a, 3a and 4a are more likely to be categories.
    return unit if (unit == "%" or count > 10) and count >= 0.8 * len(some) else ""


def _guess_id(sample: Sample, values: np.ndarray) -> Verdict | None:
    """For whole numbers that name or count the rows, and measure nothing."""
    if len(values) < MIN_ROWS or (values != np.floor(values)).any():
        return None
    different = np.unique(values)
    if category.has_id_name(sample):
        return category.guess(sample) if len(different) > len(values) / 2 else None
    low, high = different[0], different[-1]
    is_serial = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}")
    counts_rows = is_serial or high - low < 1.5 * len(values)
    return COUNTER if counts_rows and len(different) >= 0.98 * len(values) else None

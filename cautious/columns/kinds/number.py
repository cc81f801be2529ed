"""Numbers, with or without a unit, and time spans."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells, durations, numbers, units
from ..chunks import Chunk, Parsed
from ..numbers import Notation
from ..schema import TOO_LARGE, Column
from . import category, date
from .sample import MIN_ROWS, NO_VALUES, Sample, Verdict

COUNTER = "looks like an id or a row number"
LETTERED_CODE = r"[a-z]{1,3}-?\d[\w.-]*"  # as V57 and E849.1
_FAULTY_SHARE = 0.05
_MAX_MARKS = 12  # with more, they are the letters of codes
_NO_MARK = "(none)"
_SAMPLE_ROWS = 10_000


def guess_durations(sample: Sample) -> Verdict | None:
    if not any(durations.holds_durations(chunk.array) for chunk in sample.chunks):
        return None
    return _column(sample, Notation(durations.SECONDS, "time"))[0]


def guess(sample: Sample) -> Verdict | None:
    """Bare numbers may also turn out to be dates or ids."""
    notation = Notation() if sample.is_plain_numbers else _notation_if_numbers(sample)
    if notation is None:
        return None
    column, values = _column(sample, notation)
    if not len(values):
        return column if len(sample.filled.keys) else NO_VALUES
    if notation != Notation():
        return column
    as_date = date.guess_numbers(sample, values, category.has_id_name(sample))
    return as_date or _guess_id(sample, values) or column


def learn(sample: Sample) -> Verdict:
    return guess_durations(sample) or _column(sample, _learn_notation(sample)[0])[0]


def read(column: Column, chunk: Chunk) -> Parsed:
    parsed = numbers.read_numbers(chunk.array, chunk.decimal, notation_of(column))
    if not column.limits or not np.isinf(values := parsed.values).any():
        return parsed
    # Infinity lies as far beyond the training values as those spread.
    low, high = column.limits
    step = high - low or 1.0
    values = np.nan_to_num(values, nan=np.nan, posinf=high + step, neginf=low - step)
    return parsed._replace(values=values)


def notation_of(column: Column) -> Notation:
    return Notation(column.unit, column.scale, column.any_mark, column.decimal)


def marks(column: Column, chunk: Chunk) -> Chunk:
    """What stands beside each number, for a column in which that varies."""
    found = numbers.read_marks(chunk.array, notation_of(column))
    return Chunk(pc.if_else(pc.equal(found, ""), _NO_MARK, found))


def plain_cells(column: Column, chunk: Chunk) -> pa.Array:
    """The cells in a form that means the same under any decimal mark."""
    notation = notation_of(column)
    read = numbers.read_numbers(chunk.array, chunk.decimal, notation)
    values = pa.array(read.values, from_pandas=True)
    if not (column.unit or column.any_mark):
        return values
    beside = numbers.read_marks(chunk.array, notation) if column.any_mark else column.unit
    return pc.binary_join_element_wise(cells.as_text(values), beside, "")


def _column(sample: Sample, notation: Notation) -> tuple[Column, np.ndarray]:
    """The feature, and its finite training values."""
    # A mark that a CSV file shows for its bare numbers says nothing of a night's.
    chunks = (c for c in sample.chunks if c.decimal not in (".", ",") or notation != Notation())
    written = [c.array for c in chunks if cells.flat_type(c.array.type) == pa.string()]
    if written:
        some = [cells.flat(text[: _SAMPLE_ROWS // len(written) + 100]) for text in written]
        notation = notation._replace(decimal=numbers.learn_decimal(pa.concat_arrays(some).unique()))
    read = [numbers.read_numbers(c.array, c.decimal, notation) for c in sample.chunks]
    values = np.concatenate([parsed.values for parsed in read])
    values = values[np.abs(values) <= TOO_LARGE]
    limits = (float(values.min()), float(values.max())) if len(values) else ()
    # Cells that only await --decimal are filled, or they would all become null in silence.
    optional = sample.is_nearly_empty(len(values) + sum(p.ambiguous.sum() for p in read))
    return Column(sample.name, limits=limits, optional=optional, **notation._asdict()), values


def _notation_if_numbers(sample: Sample) -> Notation | None:
    """None if the cells are codes or words."""
    keys, counts, is_word = filled = sample.filled
    n_fractions = (~is_word & ~cells.matches(keys, r"[+-]?\d+")).sum()
    is_code = cells.matches(keys, numbers.PADDED_CODE + "[a-z]?").any() and not n_fractions
    # Letters before digits, as in V57 beside 401.9, are no slip of the hand if they recur.
    lettered = is_word & cells.matches(keys, LETTERED_CODE)
    is_code |= counts[lettered].sum() >= 3 and filled.share(lettered) > filled.share(is_word) / 2
    if not len(keys) or is_code or (sample.is_categorical and n_fractions <= MIN_ROWS):
        return None
    notation, is_number = _learn_notation(sample)
    # A few words among numbers are faults. Among a few whole numbers, "5+" is one more category.
    few_words = filled.share(is_word) <= _FAULTY_SHARE or counts[is_word].sum() == 1
    has_one_unit = (is_number & is_word).any() and not notation.any_mark
    are_measured = is_number.sum() > (MIN_ROWS / 2 if has_one_unit else MIN_ROWS) or n_fractions > 5
    if filled.share(is_number) > 0.5 and (are_measured or few_words or notation.unit == "%"):
        return notation
    return None


def _learn_notation(sample: Sample) -> tuple[Notation, np.ndarray]:
    """How the numbers are written, and which of the different cells are then numbers.

    A mark that varies is never dropped: its scale converts it, or else it becomes a feature.
    """
    keys, counts, is_word = sample.filled
    found = numbers.split(keys)
    n_rows: Counter[units.Affixes] = Counter()
    for one, count in zip(found.affixes, np.bincount(found.shapes, counts), strict=True):
        if one is not None:
            n_rows[one._replace(sign=1)] += int(count)
    # A mark on one row alone may be a slip of the hand.
    recurring = [one for one, count in n_rows.items() if count > 1]
    scale = units.scale_of(n_rows) or units.scale_of(recurring)
    base = ""
    if scale and scale != units.MULTIPLES:
        base = next(one.after for one, _ in n_rows.most_common() if one.after)
    by_mark: Counter[str] = Counter()
    for one, count in n_rows.items():
        by_mark[one.meaning(scale, base)[1]] += count
    usual = [mark for mark, count in by_mark.most_common() if count > 1] or list(by_mark)[:1]
    if not usual or len(usual) > _MAX_MARKS:
        return Notation(), ~is_word
    notation = Notation(base or (usual[0] if len(usual) == 1 else ""), scale, len(usual) > 1)
    fits = np.array([a is not None and a.meaning(scale, base)[1] in usual for a in found.affixes])
    return notation, ~is_word | fits[found.shapes]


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

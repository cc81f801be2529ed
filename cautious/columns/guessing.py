"""Decide from the training rows what kind of feature each column is, if any.

The decision rests on the values and not on their stored type, so that a table gives the same
schema as Parquet, as CSV and as a DataFrame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells, dates, durations, numbers, patterns
from .schema import Column

PADDED_CODE = r"0\d+"  # as in 007, which a number would not keep

ID = "looks like an id"
COUNTER = "looks like an id or a row number"
_NO_TEXT = pa.array([], pa.string())
_FAULTY_SHARE = 0.05
_SAMPLE_ROWS = 100_000
# With this many rows, values that mostly differ may still recur enough to learn from.
_ROWS_TO_FIND_REPEATS, _ID_SHARE = 1_000, 0.8
_LEVELS_WITH_WORDS, _MANY_LEVELS = 50, 10_000


class Part(NamedTuple):
    """Some rows of a column. `decimal` is a CSV file's mark; `categorical` is a stored type."""

    array: pa.Array | pa.ChunkedArray
    decimal: str | None = None
    categorical: bool = False


def judge(name: str, parts: Sequence[Part]) -> Column | str:
    """The column as a feature, or the reason why it is none."""
    parts = [part for part in parts if part.array.null_count < len(part.array)]
    if any(durations.holds_durations(part.array) for part in parts):
        return _judge_numbers(name, parts, durations.SECONDS)
    kinds = {cells.flat_type(part.array.type) for part in parts}
    if any(pa.types.is_temporal(kind) for kind in kinds):
        return _judge_dates(name, parts)
    if any(cells.is_list(kind) for kind in kinds):
        return _judge_lists(name, parts)
    if nested := [kind for kind in kinds if pa.types.is_nested(kind)]:
        return f"has the nested type {cells.quote(nested[0])}"
    if kinds == {pa.bool_()}:
        return Column(name, "boolean")
    typed = all(cells.is_number(kind) for kind in kinds)
    if not any(part.categorical for part in parts) and (typed or _plainly_numbers(parts)):
        return _judge_numbers(name, parts)
    return _judge_text(name, parts)


def _plainly_numbers(parts: Sequence[Part]) -> bool:
    """A short cut past `_judge_text`, which sorts all the different cells, to the same verdict."""
    n_bad = n_numbers = n_truths = 0
    for array, decimal, _ in parts:
        if not cells.is_number(array.type):
            if numbers.read_numbers(array[:100], decimal).bad.mean() > 0.5:
                return False
            text = cells.trim(cells.as_text(array))
            if cells.matches(text.filter(pc.starts_with(text, "0")), PADDED_CODE).any():
                return False
        values, bad, _ = numbers.read_numbers(array, decimal)
        if bad.any() and patterns.is_code(cells.tidy(array.filter(bad))).any():
            return False
        n_bad, n_numbers = n_bad + bad.sum(), n_numbers + np.isfinite(values).sum()
        n_truths += ((values == 0) | (values == 1)).sum()
    return n_truths < 0.9 * n_numbers and n_bad <= _FAULTY_SHARE * n_numbers


def _judge_numbers(name: str, parts: Sequence[Part], unit: str = "") -> Column | str:
    read = [numbers.read_numbers(part.array, part.decimal, unit) for part in parts]
    values = np.concatenate([np.empty(0)] + [part.values for part in read])
    values = values[np.isfinite(values)]
    if not len(values):
        return Column(name, unit=unit) if any(p.bad.any() for p in read) else "has no values"
    if not unit and patterns.is_date_number(name, values):
        return _judge_dates(name, parts)
    if not unit and patterns.is_id_number(name, values):
        if not patterns.has_id_name(name):
            return COUNTER
        if not _recurs(len(np.unique(values)), len(values)):
            return ID
        return force(name, parts, "category", optional=True)
    return Column(name, unit=unit)


def _judge_lists(name: str, parts: Sequence[Part]) -> Column | str:
    lists = [numbers.as_lists(part.array[:_SAMPLE_ROWS]) for part in parts]
    lengths = np.concatenate([part.value_lengths().drop_null().to_numpy() for part in lists])
    width = int(np.bincount(lengths, minlength=1).argmax())
    items = [numbers.read_numbers(part.flatten()[:_SAMPLE_ROWS], ".").bad for part in lists]
    if width == 0 or np.mean(lengths == width) < 0.9 or np.concatenate(items).mean() > 0.1:
        return "holds lists that are not numbers of one length"
    return Column(name, "vector", width=width)


def _judge_text(name: str, parts: Sequence[Part]) -> Column | str:
    keys, counts, is_word = _count_keys(parts)
    filled = ~cells.is_blank(keys)
    text, text_counts, is_word = keys.filter(filled), counts[filled], is_word[filled]

    def share(chosen: np.ndarray) -> float:
        return text_counts[chosen].sum() / text_counts.sum()

    if not len(text):
        return _judge_categories(name, keys, counts)
    if share(cells.matches(text, "true|false")) >= 0.95:
        return Column(name, "boolean")
    if share(patterns.is_date_text(text)) >= 0.8:
        return _judge_dates(name, parts)
    if share(cells.matches(text, r"[\[{][-+\d.,e\sna]*\d[-+\d.,e\sna]*[\]}]")) >= 0.9:
        return _judge_lists(name, parts)
    fractions = (~is_word & ~cells.matches(text, r"[+-]?\d+")).sum()
    is_code = cells.matches(text, PADDED_CODE).any() and not fractions
    # Letters before digits, as in V57 beside 401.9, are no slip of the hand if they recur.
    lettered = is_word & patterns.is_code(text)
    is_code |= text_counts[lettered].sum() >= 3 and share(lettered) > share(is_word) / 2
    if is_code or (any(part.categorical for part in parts) and fractions <= patterns.MIN_ROWS):
        return _judge_categories(name, keys, counts)
    # A few words among numbers are faults. Among a few whole numbers, "5+" is one more category.
    measured = (~is_word).sum() > patterns.MIN_ROWS or fractions > 5
    few_words = share(is_word) <= _FAULTY_SHARE or text_counts[is_word].sum() == 1
    if not few_words and (unit := patterns.shared_unit(text.filter(is_word))):
        return _judge_numbers(name, parts, unit)
    if share(is_word) < 0.5 and (measured or few_words):
        return _judge_numbers(name, parts)
    return _judge_categories(name, keys, counts)


def _count_keys(parts: Sequence[Part]) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The different cells in sorted order, their counts, and which of them are no numbers."""
    tables = []
    for part in parts:
        values, index = cells.distinct(part.array)
        read = numbers.read_numbers(cells.as_text(values), part.decimal)
        key = cells.category_key(values, part.decimal).fill_null("")
        count = np.bincount(index, minlength=len(values))
        tables.append(pa.table({"key": key, "count": count, "word": read.bad & ~read.doubtful}))
    totals = pa.concat_tables(tables).group_by("key", use_threads=False)
    totals = totals.aggregate([("count", "sum"), ("word", "all")]).sort_by("key")
    return cells.flat(totals["key"]), totals["count_sum"].to_numpy(), totals["word_all"].to_numpy()


def _judge_categories(name: str, keys: pa.Array, counts: np.ndarray) -> Column | str:
    names, rows = _levels(keys, counts)
    if not len(names):
        return "has no values"
    mostly_different = len(names) > rows / 2 and len(names) >= patterns.MIN_ROWS
    all_different = len(names) == rows and rows >= 10
    is_prose = len(names) > patterns.MIN_ROWS and patterns.is_prose(names)
    if is_prose and len(names) > rows / 10:
        return Column(name, "text", optional=True)
    if mostly_different or all_different:
        if patterns.is_language(names):
            return Column(name, "text", optional=True)
        if not _recurs(len(names), rows):
            return ID
    is_id = mostly_different or (len(names) > _MANY_LEVELS and patterns.has_id_name(name))
    # Words add nothing where each level has rows enough to speak for itself.
    is_sparse = len(names) > max(_LEVELS_WITH_WORDS, rows / 200)
    has_words = is_prose or (is_sparse and patterns.has_phrases(names))
    return Column(name, "category", tuple(names.to_pylist()), has_words=has_words, optional=is_id)


def _recurs(n_different: int, n_rows: int) -> bool:
    return n_rows >= _ROWS_TO_FIND_REPEATS and n_different <= _ID_SHARE * n_rows


def _levels(keys: pa.Array, counts: np.ndarray) -> tuple[pa.Array, int]:
    """The keys that are values, and the number of rows that have one."""
    blank = cells.is_blank(keys, cells.BLANKS)
    # NA is how R writes a missing value. Among codes such as EU and AS, it is one more code.
    others = keys.filter(~blank & ~cells.flags(pc.equal(keys, "NA")))
    if not cells.flags(pc.match_substring_regex(others, "^[A-Z]{2,5}$")).any():
        blank = blank | cells.flags(pc.equal(keys, "NA"))
    return keys.filter(~blank), int(counts[~blank].sum())


def _judge_dates(name: str, parts: Sequence[Part]) -> Column | str:
    spelt = [part for part in parts if cells.flat_type(part.array.type) == pa.string()]
    text = pa.concat_arrays([cells.tidy(cells.distinct(p.array)[0]) for p in spelt] or [_NO_TEXT])
    order = dates.learn_order(text)
    read = [dates.read_moments(part.array, order, part.decimal) for part in parts]
    seconds = np.concatenate([np.empty(0)] + [moments.seconds for moments in read])
    if sum(moments.bad.sum() for moments in read) > np.isfinite(seconds).sum() / 4:
        return (
            "holds dates or times that cannot be read in only one way, as 01/02/2026 cannot. "
            "Write them as 2026-02-01"
        )
    if not (covered := dates.covered_parts(seconds)):
        return (
            "holds dates or times that cover no whole day, week or year, so a night's would be new"
        )
    return Column(name, "date", width=len(covered), parts=covered, date_order=order, optional=True)


def force(name: str, parts: Sequence[Part], kind: str, optional: bool = False) -> Column | str:
    """The column as the kind that the user gave it."""
    if all(part.array.null_count == len(part.array) for part in parts):
        return "has no values"
    if kind == "date":
        return _judge_dates(name, parts)
    if kind == "text":
        return Column(name, "text", optional=True)
    if kind == "number" and any(durations.holds_durations(part.array) for part in parts):
        return Column(name, unit=durations.SECONDS)
    keys, counts, is_word = _count_keys(parts)
    if kind == "number":
        return Column(name, unit=patterns.shared_unit(keys.filter(is_word)))
    names = tuple(_levels(keys, counts)[0].to_pylist())
    return Column(name, "category", names, optional=optional) if names else "has no values"

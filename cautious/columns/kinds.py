"""Decide from the training rows what kind of feature each column is, if any.

The decision rests on the values and not on their stored type, so that a table gives the same
schema as Parquet, as CSV and as a DataFrame.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from . import cells, numbers, patterns
from .names import MAX_COLUMNS
from .schema import Column, Schema

MAX_CATEGORIES = 10_000
PADDED_CODE = r"0\d+"  # as in 007, which a number would not keep

_DATES = "holds dates or times, and every new night would lie outside the training range"
_ID = "looks like an id"
_COUNTER = "looks like an id or a row number"
_FAULTY_SHARE = 0.05
_SAMPLE_ROWS = 100_000


class Part(NamedTuple):
    """Some rows of a column. `decimal` is a CSV file's mark; `categorical` is a stored type."""

    array: pa.Array | pa.ChunkedArray
    decimal: str | None = None
    categorical: bool = False


def learn_schema(
    columns: Mapping[str, Sequence[Part]], where: str, how_to_drop: str
) -> tuple[Schema, list[str]]:
    """The schema of the columns that can be features, and warnings for the user."""
    verdicts = {name: _judge(name, parts) for name, parts in columns.items()}
    if not any(isinstance(verdict, Column) for verdict in verdicts.values()):
        # With nothing else to learn from, evenly spread whole numbers are meant as a feature.
        verdicts |= {name: Column(name) for name in verdicts if verdicts[name] == _COUNTER}
    features = [verdict for verdict in verdicts.values() if isinstance(verdict, Column)]
    reasons = {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, str)}
    if not features:
        why = "".join(f" Column {cells.quote(n)} {r}." for n, r in list(reasons.items())[:8])
        raise InputError(
            f"{where} has no column that can be a feature.{why} "
            "Add columns of numbers, categories or booleans."
        )
    schema = Schema(tuple(features))
    _check_limits(schema, where, how_to_drop)
    warnings = [
        f"Column {cells.quote(name)} is left out of the features: it {reason}."
        for name, reason in reasons.items()
    ]
    return schema, warnings + [note for column in features for note in _category_notes(column)]


def near_twins(names: Sequence[str]) -> list[list[str]]:
    """The groups of names that differ only in letter case, spaces or the like."""
    groups = defaultdict(list)
    keys = cells.loose_key(pa.array(names, pa.string())).to_pylist()
    for name, key in zip(names, keys, strict=True):
        groups["".join(key.split())].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _check_limits(schema: Schema, where: str, how_to_drop: str) -> None:
    for column in schema.columns:
        if len(column.categories) > MAX_CATEGORIES:
            raise InputError(
                f"{where}: column {cells.quote(column.name)} has {len(column.categories):,} "
                f"categories, and the limit is {MAX_CATEGORIES:,}. "
                f"Merge the rare ones, or {how_to_drop}."
            )
    if schema.width > MAX_COLUMNS:
        widest = max(schema.columns, key=lambda column: column.width)
        raise InputError(
            f"{where} has {schema.width:,} features, and the limit is {MAX_COLUMNS:,}. "
            f"Shorten the lists in column {cells.quote(widest.name)}, or {how_to_drop}."
        )


def _category_notes(column: Column) -> list[str]:
    name, notes = cells.quote(column.name), []
    if twins := near_twins(column.categories):
        notes.append(
            f"Column {name} has categories that differ only in case, spaces or the like, such as "
            f"{cells.quote_all(twins[0])}. They stay apart; spell them alike if they are one."
        )
    text = pa.array(column.categories, pa.string())
    words = text.filter(numbers.read_numbers(text).bad).to_pylist()
    if 0 < len(words) < len(text) / 2:
        notes.append(
            f"Column {name} is read as categories, since it has {cells.quote_all(words, 3)} "
            "among its numbers. Empty those cells if it is a column of numbers."
        )
    return notes


def _judge(name: str, parts: Sequence[Part]) -> Column | str:
    """The column as a feature, or the reason why it is none."""
    parts = [part for part in parts if part.array.null_count < len(part.array)]
    kinds = {cells.flat_type(part.array.type) for part in parts}
    if any(pa.types.is_temporal(kind) and not pa.types.is_duration(kind) for kind in kinds):
        return _DATES
    if any(cells.is_list(kind) for kind in kinds):
        return _judge_lists(name, parts)
    if nested := [kind for kind in kinds if pa.types.is_nested(kind)]:
        return f"has the nested type {cells.quote(nested[0])}"
    if kinds == {pa.bool_()}:
        return Column(name, "boolean")
    typed = all(cells.is_number(kind) or pa.types.is_duration(kind) for kind in kinds)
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
        n_bad, n_numbers = n_bad + bad.sum(), n_numbers + np.isfinite(values).sum()
        n_truths += ((values == 0) | (values == 1)).sum()
    return n_truths < 0.9 * n_numbers and n_bad <= _FAULTY_SHARE * n_numbers


def _judge_numbers(name: str, parts: Sequence[Part], unit: str = "") -> Column | str:
    read = [numbers.read_numbers(part.array, part.decimal, unit) for part in parts]
    values = np.concatenate([np.empty(0)] + [part.values for part in read])
    values = values[np.isfinite(values)]
    if not len(values):
        return Column(name, unit=unit) if any(p.bad.any() for p in read) else "has no values"
    if patterns.is_date_number(name, values):
        return _DATES
    if not unit and patterns.is_id_number(name, values):
        return _ID if patterns.has_id_name(name) else _COUNTER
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
        return _DATES
    if share(cells.matches(text, r"[\[{][-+\d.,e\sna]*\d[-+\d.,e\sna]*[\]}]")) >= 0.9:
        return _judge_lists(name, parts)
    fractions = (~is_word & ~cells.matches(text, r"[+-]?\d+")).sum()
    is_code = cells.matches(text, PADDED_CODE).any() and not fractions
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
    blank = cells.is_blank(keys, cells.BLANKS)
    # NA is how R writes a missing value. Among codes such as EU and AS, it is one more code.
    others = keys.filter(~blank & ~cells.flags(pc.equal(keys, "NA")))
    if not cells.flags(pc.match_substring_regex(others, "^[A-Z]{2,5}$")).any():
        blank = blank | cells.flags(pc.equal(keys, "NA"))
    names, rows = keys.filter(~blank), counts[~blank].sum()
    if not len(names):
        return "has no values"
    if len(names) > patterns.MIN_ROWS and patterns.is_prose(names) and len(names) > rows / 10:
        return "looks like free text"
    mostly_different = len(names) > rows / 2 and len(names) >= patterns.MIN_ROWS
    all_different = len(names) == rows and rows >= 10
    too_many = len(names) > MAX_CATEGORIES and patterns.has_id_name(name)
    if mostly_different or all_different or too_many:
        return "looks like free text" if patterns.is_prose(names) else _ID
    return Column(name, "category", tuple(names.to_pylist()))

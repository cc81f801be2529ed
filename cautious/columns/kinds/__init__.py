"""The dispatcher over the kinds of column. Each kind has a module here, with `guess`, which
knows it by its training cells, and `read`, which turns cells into values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from ...errors import InputError
from ...io.names import MAX_COLUMNS
from .. import cells, numbers
from ..chunks import Chunk, Parsed
from ..names import require
from ..schema import Column, Schema
from . import boolean, category, date, number, text, vector
from .sample import NO_VALUES, Sample, Verdict

# The first that gives a verdict decides.
_GUESSES = (
    number.guess_durations,
    date.guess,
    vector.guess,
    boolean.guess,
    number.guess,
    text.guess,
    category.guess,
)
_FORCED = {
    "number": number.learn,
    "category": category.learn,
    "text": text.learn,
    "date": date.learn,
}
_READERS = {
    "number": number.read,
    "boolean": boolean.read,
    "category": category.read,
    "vector": vector.read,
    "text": text.read,
    "date": date.read,
}
FORCED_KINDS = tuple(_FORCED)


def read_column(column: Column, chunk: Chunk) -> Parsed:
    return _READERS[column.kind](column, chunk)


def judge(sample: Sample, kind: str | None = None) -> Verdict:
    """The column as a feature of the given kind or else of a guessed one, or why it is none."""
    if not sample.chunks:
        return NO_VALUES
    if kind is not None:
        return _FORCED[kind](sample)
    if nested := [t for t in sample.types if pa.types.is_nested(t) and not cells.is_list(t)]:
        return f"has the nested type {cells.quote(nested[0])}"
    return next(verdict for guess in _GUESSES if (verdict := guess(sample)) is not None)


def learn_schema(
    columns: Mapping[str, Sequence[Chunk]],
    where: str,
    how_to_drop: str,
    kinds: Mapping[str, str] | None = None,
    texts: bool = True,
    time: str | None = None,
) -> tuple[Schema, list[str]]:
    """The schema of the columns that can be features, and warnings for the user.

    `kinds` overrides the guess for some columns. Without `texts`, as under the paper's preset,
    a column becomes text or a date only where `kinds` says so. The column `time` orders the rows.
    """
    forced = _forced_kinds(list(columns), kinds or {}, where)
    samples = {name: Sample(name, chunks, name == time) for name, chunks in columns.items()}
    verdicts = {name: judge(sample, forced.get(name)) for name, sample in samples.items()}
    if not texts:
        verdicts |= {n: _without_text(v) for n, v in verdicts.items() if n not in forced}
    verdicts = date.with_gaps(verdicts, samples)
    if time in verdicts and getattr(verdicts[time], "kind", None) != "date":
        del verdicts[time]  # A count of time would be new every night.
    if not any(isinstance(verdict, Column) for verdict in verdicts.values()):
        # With nothing else to learn from, evenly spread whole numbers are meant as a feature.
        verdicts |= {name: Column(name) for name in verdicts if verdicts[name] == number.COUNTER}
    features = [verdict for verdict in verdicts.values() if isinstance(verdict, Column)]
    reasons = {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, str)}
    if not features:
        why = "".join(f" Column {cells.quote(n)} {r}." for n, r in list(reasons.items())[:8])
        raise InputError(
            f"{where} has no column that can be a feature.{why} "
            "Add columns of numbers, categories, booleans or text."
        )
    schema = Schema(tuple(features))
    _check_limits(schema, where, how_to_drop)
    warnings = [
        f"Column {cells.quote(name)} is left out of the features: it {reason}."
        for name, reason in reasons.items()
    ]
    return schema, warnings + [
        n for c in features if c.name not in forced for n in _category_notes(c)
    ]


def _check_limits(schema: Schema, where: str, how_to_drop: str) -> None:
    if schema.width > MAX_COLUMNS:
        widest = max(schema.columns, key=lambda column: column.width)
        raise InputError(
            f"{where} has {schema.width:,} features, and the limit is {MAX_COLUMNS:,}. "
            f"Shorten the lists in column {cells.quote(widest.name)}, or {how_to_drop}."
        )


def _category_notes(column: Column) -> list[str]:
    name, notes = cells.quote(column.name), []
    if not column.has_words and (twins := cells.near_twins(column.categories)):
        notes.append(
            f"Column {name} has categories that differ only in case, spaces or the like, such as "
            f"{cells.quote_all(twins[0])}. They stay apart; spell them alike if they are one."
        )
    levels = column.levels
    is_word = numbers.read_numbers(levels).bad
    words = levels.filter(is_word & ~cells.matches(levels, number.LETTERED_CODE)).to_pylist()
    if words and is_word.mean() < 0.5:
        notes.append(
            f"Column {name} is read as categories, since it has {cells.quote_all(words, 3)} "
            "among its numbers. Empty those cells if it is a column of numbers."
        )
    return notes


def _forced_kinds(names: list[str], kinds: Mapping[str, str], where: str) -> dict[str, str]:
    """`kinds` under the table's own spelling of each name."""
    for name, kind in kinds.items():
        if kind not in FORCED_KINDS:
            raise InputError(
                f"Column {cells.quote(name)} cannot be read as {cells.quote(kind)}. "
                f"The kinds are {', '.join(FORCED_KINDS)}."
            )
    remedy = "Only a feature can be given a kind."
    positions = require(names, [str(name) for name in kinds], where, remedy)
    return {names[at]: kind for at, kind in zip(positions, kinds.values(), strict=True)}


def _without_text(verdict: Verdict) -> Verdict:
    if isinstance(verdict, str):
        return verdict
    if not verdict.optional:
        return replace(verdict, has_words=False)
    held = {"text": "looks like free text", "date": "holds dates or times"}.get(
        verdict.kind, category.ID
    )
    return f"{held}, which only the default preset can use"

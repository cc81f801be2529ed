"""The dispatcher over the kinds of column. Each kind has a module here, with `guess`, which
knows it by its training cells, and `read`, which turns cells into values."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from ...errors import InputError
from ...io.names import MAX_COLUMNS, name_key
from .. import cells, numbers
from ..chunks import Chunk, Parsed
from ..names import require
from ..objects import Objects, holds_objects
from ..schema import Column, Schema
from . import aspects, boolean, category, date, number, text, vector
from .sample import NO_VALUES, Sample, Verdict

# The first that gives a verdict decides.
_GUESSES = (
    aspects.guess_ranks,
    number.guess_durations,
    date.guess,
    vector.guess,
    boolean.guess,
    number.guess,
    text.guess,
    category.guess,
)
_MODULES = {
    "number": number,
    "boolean": boolean,
    "category": category,
    "vector": vector,
    "text": text,
    "date": date,
}
FORCED_KINDS = ("number", "category", "text", "date")  # Their modules also have `learn`.
_MAX_DEPTH, _MAX_FIELDS = 5, 200  # of nested objects


def read_column(column: Column, chunk: Chunk) -> Parsed:
    if column.aspect:
        chunk = aspects.view(column, chunk)
    return _MODULES[column.kind].read(column, chunk)


def judge(sample: Sample, kind: str | None = None) -> Verdict:
    """The column as a feature of the given kind or else of a guessed one, or why it is none."""
    if not sample.chunks:
        return NO_VALUES
    if kind is not None:
        return _MODULES[kind].learn(sample)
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
    whole = {name_key(str(name)) for name in kinds or {}}
    samples = {
        sample.name: sample
        for name, chunks in columns.items()
        for sample in _with_fields(Sample(name, chunks), whole, columns)
    }
    forced = _forced_kinds(list(samples), kinds or {}, where)
    verdicts: dict[str, Verdict] = {}
    for name, sample in samples.items():
        sample.orders_rows = name == time
        verdicts |= _features(sample, forced.get(name), texts)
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
        n for c in features if c.name not in forced and not c.aspect for n in _category_notes(c)
    ]


def _with_fields(sample: Sample, whole: Container[str], taken: Container[str]) -> Iterator[Sample]:
    """The sample, or if it holds objects and is not to stay `whole`, one for each field."""
    is_nested = sample.chunks and all(map(holds_objects, sample.chunks))
    if not is_nested or name_key(sample.name) in whole or len(sample.path) == _MAX_DEPTH:
        yield sample
        return
    objects = [Objects(chunk) for chunk in sample.all_chunks]
    counts = sum((some.key_counts() for some in objects), Counter[str]())
    if not counts:
        yield Sample(sample.name, [])  # and is told of as a column with no values
    for key in sorted(sorted(counts), key=counts.__getitem__, reverse=True)[:_MAX_FIELDS]:
        if (name := f"{sample.name}.{key}") not in taken:
            chunks = [some.field(key) for some in objects]
            field = Sample(name, chunks, sample.source or sample.name, (*sample.path, key))
            yield from _with_fields(field, whole, taken)


def _features(sample: Sample, kind: str | None, texts: bool) -> dict[str, Verdict]:
    """The verdict on a column, and its aspects."""
    verdict = judge(sample, kind)
    if not texts and kind is None:
        verdict = _without_text(verdict)
    found = {sample.name: verdict}
    if isinstance(verdict, Column):
        found[sample.name] = replace(verdict, source=sample.source, path=sample.path)
    for aspect in aspects.of(verdict, sample):
        if texts or aspect.aspect == "unit":
            found[aspect.name] = replace(
                aspect, source=sample.source or sample.name, path=sample.path
            )
    return found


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
    if not verdict.optional or verdict.kind in ("number", "boolean"):
        return replace(verdict, has_words=False)
    held = {"text": "looks like free text", "date": "holds dates or times"}.get(
        verdict.kind, category.ID
    )
    return f"{held}, which only the default preset can use"

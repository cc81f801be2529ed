"""What is new about one row, beside what a model remembers of its training rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..columns.rows import Rows
from ..columns.schema import UNSEEN, Column
from ..columns.wording import counted, listing, named, number
from ..drift.reference import evenly, reference_of
from ..model.fitted import Model
from ..novelty.search import nearest

_RARE_ROWS = 3
# A number column whose values came fewer times than this, on average, has new ones every night.
_MIN_REPEATS = 20
# Of a long list, some entries always stick out.
_VECTOR_SHARE = 0.1
# Two numbers are alike if at most this share of the training rows lies between them.
_ALIKE = 0.15
# A combination is unusual if training has less than this share of the rows that chance would give.
_UNUSUAL = 0.05
_MAX_PAIRED_COLUMNS, _MAX_PAIRED_ROWS = 200, 10_000


class NewValue(NamedTuple):
    columns: tuple[int, ...]  # positions in the schema
    description: str


def find_new_values(model: Model, row: Rows) -> list[NewValue]:
    """Each new value in the order of the columns, and then the most unusual pair of the others."""
    schema, profile = model.schema, model.profile
    sample, values = profile.values, row.values[0]
    n_trained = profile.n_rows + profile.n_further_rows
    training, counted_in = (_basis(n, n_trained) for n in (len(sample), profile.n_rows))
    level_counts = iter(profile.level_counts)
    unknown_words = model.unknown_words(row)[0]
    found = []
    for at, (column, place) in enumerate(zip(schema.columns, schema.slices, strict=True)):
        if column.categories:
            code, counts = values[place.start], next(level_counts)
            notes = list(_of_category(code, counts, profile.n_rows, counted_in))
        else:
            notes = list(_of_numbers(column, values[place], sample[:, place], training))
        if words := unknown_words.get(column.name):
            shown = listing([named(word, 30) for word in words])
            notes.append(f"training never saw the word{'s' * (len(words) > 1)} {shown}")
        found += [NewValue((at,), note) for note in notes]
    is_new = np.isin(schema.owners, [new.columns[0] for new in found])
    usual = np.flatnonzero(~is_new & ~np.isin(schema.kinds, ("text", "vector")))
    return found + list(_unusual_pair(model, values, usual))


def thinness(model: Model, row: Rows, prediction: int) -> str:
    """Why training says little of a row in which no value or pair of values is new."""
    reference = reference_of(model)
    n_rows = counted(model.profile.class_counts[prediction], "row")
    if len(reference.space.features):
        anchors, point = reference.beside(row.values, without=[])
        distance = nearest(point, anchors.points)[0]
        if any(anchors.distance.count(distance)):
            return (
                "No training row is near it: each value is known, but nine in ten training rows "
                f"have a nearer neighbour. Training had {n_rows} of its class."
            )
    what = "Its words are known, but" if model.schema.text_columns else "Each value is known, but"
    return (
        f"{what} too few training rows are like it as a whole to settle its class. "
        f"Training had {n_rows} of its class."
    )


def _basis(n_rows: int, n_trained: int) -> str:
    return "training" if n_rows == n_trained else f"a sample of {counted(n_rows, 'training row')}"


def _of_category(code: float, counts: np.ndarray, n_rows: int, training: str) -> Iterator[str]:
    if np.isnan(code):
        if counts.sum() == n_rows:
            yield f"empty, which it never was in {training}"
    elif code == UNSEEN:
        yield "a category that training never saw"
    elif (count := int(counts[int(code)])) <= _RARE_ROWS:
        yield f"a category that only {counted(count, 'row')} had in {training}"


def _of_numbers(column: Column, own: np.ndarray, seen: np.ndarray, training: str) -> Iterator[str]:
    if (np.isnan(own) & ~np.isnan(seen).any(axis=0)).any():
        yield f"empty, which it never was in {training}"
    low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
    outside = np.flatnonzero((own < low) | (own > high))
    if column.kind == "vector":
        if len(outside) > _VECTOR_SHARE * column.width:
            yield f"{len(outside):,} of {column.width:,} entries leave the range of {training}"
        return
    if column.kind == "number" and low[0] < own[0] < high[0]:
        known, counts = np.unique(seen[~np.isnan(seen)], return_counts=True)
        if counts.mean() >= _MIN_REPEATS and not np.isclose(known, own[0], rtol=1e-6).any():
            yield f"none of the {len(known):,} values that it had in {training}"
    for at in outside:
        side = "below" if own[at] < low[at] else "above"
        span = f"the range of {training}, {number(low[at], 6)} to {number(high[at], 6)}"
        if column.kind == "date":
            yield f"its {column.parts[at]} lies outside the range of {training}"
        elif column.kind == "text":
            yield f"its length, {own[at]:,.0f}, is {side} {span}"
        else:
            yield f"{side} {span}"


def _unusual_pair(model: Model, values: np.ndarray, features: np.ndarray) -> Iterator[NewValue]:
    """Two values that are each common, but that hardly any training row has together."""
    features = features[evenly(len(features), _MAX_PAIRED_COLUMNS)]
    if len(features) < 2:
        return
    sample = model.profile.values[evenly(len(model.profile.values), _MAX_PAIRED_ROWS)]
    is_coded = np.isin(model.schema.kinds, ("category", "boolean"))
    masks = [_alike(values[at], sample[:, at], bool(is_coded[at])) for at in features]
    alike = np.array(masks, dtype=np.float64)
    together, each = alike @ alike.T, alike.sum(axis=1)
    expected = np.outer(each, each) / len(sample)
    owners = model.schema.owners[features]
    # No such row among `expected` has the chance exp(-expected), and there are many pairs to try.
    beyond_chance = expected > np.log(len(features) ** 2) + 3
    unusual = beyond_chance & (together < _UNUSUAL * expected) & (owners[:, None] < owners)
    if unusual.any():
        pair = np.unravel_index(np.where(unusual, expected, 0).argmax(), unusual.shape)
        yield NewValue(
            tuple(int(owners[at]) for at in pair),
            f"an unusual combination: {together[pair]:,.0f} of {len(sample):,} training rows are "
            f"like it in both, where chance would give {expected[pair]:,.0f}",
        )


def _alike(own: float, seen: np.ndarray, is_coded: bool) -> np.ndarray:
    if np.isnan(own):
        return np.isnan(seen)
    known = seen[~np.isnan(seen)]
    if is_coded or not len(known):
        return seen == own
    rank = ((known < own).mean() + (known <= own).mean()) / 2
    low, high = np.quantile(known, np.clip([rank - _ALIKE, rank + _ALIKE], 0, 1))
    return (seen >= min(low, own)) & (seen <= max(high, own))

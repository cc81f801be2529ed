"""Tell a damaged column from one whose rows have merely changed.

More large orders, or more of one site, move a column too, and the model answers such rows as well
as ever. Damage has a cause that fits the values: a swap, a new unit, or values that are lost.
And it is not what the other columns lead one to expect.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa

from ..columns.cells import quote
from ..columns.rows import Rows
from ..columns.schema import UNSEEN, Column
from ..columns.wording import number, percent
from ..model.fitted import Model
from .calendar import CalendarBins
from .categories import LevelBins
from .reference import Reference, reference_of
from .significance import Share, share_differs
from .verdict import Concerned

_ALPHA = 0.001
# Prices and sizes do move by less than this factor, and units seldom differ by less.
_MIN_FACTOR = 1.5
# Where this share of a column has left its range, the rest has hardly kept its meaning.
_WHOLE_COLUMN = 0.5
# A number that few rows had as 0, and this many have, was filled in for want of a value.
_MOSTLY_ZERO = 0.9
_MIN_DISTINCT = 10
_MAX_SWAP_CANDIDATES = 30
_LOSSES: dict[Concerned, str] = {
    "empty": "is absent or empty",
    "unseen": "holds categories that training never saw",
    "zero": "is 0",
    "outside": "lies far outside its training range",
}


@dataclass(frozen=True)
class Damage:
    """Of `column`, a position in the schema. Either its cells can be `restored`, or the values of
    the rows `lost` are unknown."""

    column: int
    clause: str  # follows the column's name, and holds no cell's value
    concerns: Concerned = "all"
    restored: np.ndarray | None = None  # (n, the column's width)
    restored_text: pa.Array | None = None
    lost: np.ndarray | None = None  # positions of rows


def find_damage(model: Model, rows: Rows, moved: list[int]) -> list[Damage]:
    """At most one for each of the columns `moved`, from a uniform sample of a night."""
    reference = reference_of(model)
    found: dict[int, Damage] = {}
    for pair in combinations(moved[:_MAX_SWAP_CANDIDATES], 2):
        if not found.keys() & pair:
            found |= {damage.column: damage for damage in _swap(reference, rows, *pair)}
    for column in moved:
        if column not in found:
            damage = _new_unit(reference, rows, column) or _loss(reference, rows, column)
            found |= {column: damage} if damage else {}
    if not found:
        return []
    donors = reference.donors(rows.values, list(found))
    return [d for d in found.values() if not _goes_with_others(reference, d.column, rows, donors)]


def concerned_cells(
    reference: Reference, column: int, concerns: Concerned, values: np.ndarray
) -> np.ndarray:
    """bool (n,): the rows of `values` whose cell in a column is of that kind."""
    cells = values[:, reference.schema.slices[column]]
    if concerns == "outside":
        low, high = reference.ordinary_range(column)
        return np.mean((cells < low) | (cells > high), axis=1) > 0.25  # of a vector's entries
    if concerns == "all":
        return np.ones(len(cells), dtype=bool)
    if concerns == "empty":
        return np.isnan(cells).any(axis=1)  # such as the hour of a date
    return (cells == (UNSEEN if concerns == "unseen" else 0)).all(axis=1)


def _swap(reference: Reference, rows: Rows, first: int, second: int) -> list[Damage]:
    """Both columns, if each is like training with the other's cells."""
    schema, swapped = reference.schema, []
    for own, other in ((first, second), (second, first)):
        column, source = schema.columns[own], schema.columns[other]
        if (column.kind, column.width) != (source.kind, source.width):
            return []
        cells = rows.values[:, schema.slices[other]]
        if column.kind == "category":
            cells = _recoded(cells, source, column)
        if not _mends(reference, own, rows.values[:, schema.slices[own]], cells):
            return []
        text = rows.texts[schema.text_columns.index(source)] if column.kind == "text" else None
        clause = f"seems to be swapped with column {quote(source.name)}"
        swapped.append(Damage(own, clause, restored=cells, restored_text=text))
    return swapped


def _recoded(codes: np.ndarray, source: Column, target: Column) -> np.ndarray:
    positions = {level: code for code, level in enumerate(target.categories)}
    new_codes = [*(positions.get(level, UNSEEN) for level in source.categories), np.nan, UNSEEN]
    return np.array(new_codes)[np.nan_to_num(codes, nan=-2).astype(np.intp)]


def _new_unit(reference: Reference, rows: Rows, column: int) -> Damage | None:
    schema = reference.schema
    before, after = (values[:, schema.slices[column]] for values in (reference.values, rows.values))
    if schema.columns[column].kind not in ("number", "vector"):
        return None
    factor = np.exp(_mean_log(after) - _mean_log(before))
    if not max(factor, 1 / factor) >= _MIN_FACTOR or not _mends(
        reference, column, after, after / factor
    ):
        return None
    clause = f"seems to be in another unit, at {number(factor, 2)} times its size in training"
    return Damage(column, clause, restored=after / factor)


def _mean_log(cells: np.ndarray) -> float:
    """Of the sizes, without zeros and the two extreme tenths. NaN if none is left."""
    logs = np.sort(np.log(np.abs(cells[np.abs(cells) > 0])))
    return (
        float(logs[len(logs) // 10 : len(logs) - len(logs) // 10].mean()) if len(logs) else np.nan
    )


def _mends(reference: Reference, column: int, cells: np.ndarray, restored: np.ndarray) -> bool:
    """Whether restoring a column leaves little more of its change than chance would."""
    training = reference.values[:, reference.schema.slices[column]]
    before, after = (_distance(reference, column, each, training) for each in (cells, restored))
    by_chance = 1.9 * np.sqrt(1 / len(cells) + 1 / len(training))  # once in fifty
    return bool(after < before / 2 and after <= max(before / 5, by_chance))


def _goes_with_others(reference: Reference, column: int, rows: Rows, donors: np.ndarray) -> bool:
    """Whether the training rows that are like the night's have moved most of the way too."""
    place = reference.schema.slices[column]
    night, training = (
        _distance(reference, column, values[:, place], donors[:, place])
        for values in (rows.values, reference.values)
    )
    return night < training


def _distance(reference: Reference, column: int, cells: np.ndarray, others: np.ndarray) -> float:
    """Kuiper's, between two samples (n, width) of a column, over its bins."""
    start, distances = reference.schema.slices[column].start, []
    for feature in reference.features_of(column):
        first, second = (
            feature.bins.count(v[:, feature.position - start]) for v in (cells, others)
        )
        distances.append(np.ptp(np.cumsum(first / first.sum() - second / second.sum())))
    return float(np.mean(distances))


def _loss(reference: Reference, rows: Rows, column: int) -> Damage | None:
    """The kind of lost values that rose most, if any rose beyond chance."""
    damage, most, n_training = None, 0.0, len(reference.values)
    effect = reference.design_effect(reference.features_of(column)[0])
    cells = rows.values[:, reference.schema.slices[column]]
    for concerns, usual in _usual_losses(reference, column):
        hit = np.flatnonzero(concerned_cells(reference, column, concerns, rows.values))
        seen, expected = Share(len(hit), len(rows)), Share(usual * n_training, n_training)
        excess = seen.value - usual
        if excess <= most or (concerns == "zero" and seen.value < _MOSTLY_ZERO):
            continue
        if share_differs(expected, seen, effect, _ALPHA):
            is_partial = concerns == "empty" and not np.isnan(cells[hit]).all(axis=1).any()
            what = "lacks a part of its value" if is_partial else _LOSSES[concerns]
            clause = (
                f"{what} in {percent(seen.value, 0)} of the rows, "
                f"against {percent(usual, 0)} in training"
            )
            # Training rows fill in nulls and zeros at their usual rate, but have no unseen values.
            lost = hit if concerns in ("empty", "zero") else hit[: round(excess * len(rows))]
            is_whole = concerns == "outside" and excess >= _WHOLE_COLUMN
            damage = Damage(column, clause, "all" if is_whole else concerns, lost=lost)
            most = excess
    return damage


def _usual_losses(reference: Reference, column: int) -> Iterator[tuple[Concerned, float]]:
    """The kinds of loss that a column can suffer, each with its share on an ordinary night."""
    kind, feature = reference.schema.columns[column].kind, reference.features_of(column)[0]

    def in_training(concerns: Concerned) -> tuple[Concerned, float]:
        return concerns, float(
            concerned_cells(reference, column, concerns, reference.values).mean()
        )

    yield in_training("empty")
    if isinstance(feature.bins, LevelBins):
        yield "unseen", feature.bins.unseen_share * (1 - in_training("empty")[1])
    elif isinstance(feature.bins, CalendarBins):
        yield in_training("outside")
    elif kind in ("number", "vector", "text"):
        if len(np.unique(reference.values[:, feature.position])) >= _MIN_DISTINCT:
            yield in_training("zero")
        yield in_training("outside")

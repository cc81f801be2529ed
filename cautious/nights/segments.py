"""`segments.parquet`: a night's figures for each value of some columns, such as a site."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from ..columns.cells import quote, tidy
from ..columns.class_table import Groups
from ..columns.wording import counted, listing
from ..decisions.audit import CONFIDENCE, THROUGH, Strata
from ..decisions.costs import CostTable
from ..io.records import schema_of
from ..metrics import Measures, measures
from .measures import NightMeasures
from .totals import Totals

SEGMENTS_FILE = "segments.parquet"
MAX_VALUES, POOLED = 100, "(all other values)"
# The chance that any segment of a sound night is said to fall short
_ALPHA = 0.05
_COUNTED_VALUES, _VALUE_LENGTH = 10_000, 200
# These are of the whole night, or of the nights before it too.
_NIGHT_ONLY = ("promise_broken", "n_checked_nights")
_SCHEMA = pa.schema(
    [
        ("column", pa.string()),
        ("value", pa.string()),
        *schema_of(Measures),
        *((name, pa.float64()) for name in NightMeasures.model_fields if name not in _NIGHT_ONLY),
        ("falls_short", pa.bool_()),
    ]
)


class SegmentKey(NamedTuple):
    column: str
    value: str | None  # None for an empty cell


ValueCounts = dict[str, Counter[str | None]]


def count_values(by: Mapping[str, str], tables: Iterable[pa.Table]) -> ValueCounts:
    """The rows of the commonest values, for each of the user's names in `by`."""

    def counted_in(column: pa.ChunkedArray) -> Counter[str | None]:
        values, counts = (part.to_pylist() for part in _values(column).value_counts().flatten())
        return Counter(dict(zip(values, counts, strict=True)))

    return _summed(by, ({name: counted_in(table[by[name]]) for name in by} for table in tables))


def _summed(names: Iterable[str], parts: Iterable[ValueCounts]) -> ValueCounts:
    total = {name: Counter[str | None]() for name in names}
    for part in parts:
        for name, own in total.items():
            own.update(part[name])
            total[name] = Counter(dict(own.most_common(_COUNTED_VALUES)))
    return total


class Segments:
    """Totals for the commonest values of each column, and for all its others together.

    `by` gives, for each of the user's names, that of its column in `predictions`. The `counts`
    of the night's parts say which values are the commonest.
    """

    def __init__(self, by: Mapping[str, str], counts: Iterable[ValueCounts]) -> None:
        self._by, self._totals = by, dict[SegmentKey, Totals]()
        self._kept = {
            name: [value for value, _ in own.most_common(MAX_VALUES)]
            for name, own in _summed(by, counts).items()
        }

    def add(
        self,
        predictions: pa.Table,
        truth: np.ndarray,
        classes: pa.Array,
        costs: CostTable | None = None,
        groups: Groups | None = None,
    ) -> None:
        """`truth` has the codes of these rows' labels."""
        for name, kept in self._kept.items():
            places = pc.index_in(_values(predictions[self._by[name]]), pa.array(kept, pa.string()))
            places = places.fill_null(len(kept)).to_numpy()
            for place in np.unique(places).tolist():
                rows = np.flatnonzero(places == place)
                key = SegmentKey(name, [*kept, POOLED][place])
                totals = Totals.of(
                    predictions.take(rows), truth[rows], classes, costs, None, groups
                )
                self._add(key, totals)

    def merge(self, other: Self) -> None:
        """Add what a copy of this was given."""
        for key, totals in other._totals.items():
            self._add(key, totals)

    def _add(self, key: SegmentKey, totals: Totals) -> None:
        if self._totals.setdefault(key, totals) is not totals:
            self._totals[key].add(totals)

    def table(self, promise: float | None) -> pa.Table:
        """For each column, its values by their number of rows."""
        every = (
            SegmentKey(n, value) for n, kept in self._kept.items() for value in (*kept, POOLED)
        )
        keys = [key for key in dict.fromkeys(every) if key in self._totals]
        chances = [self._chance(key, promise) for key in keys]
        n_tests = sum(chance is not None for chance in chances)
        rows = [
            {
                **key._asdict(),
                **measures(self._totals[key].counts[:, :-1].sum(axis=0)),
                **NightMeasures.of(self._totals[key], promise).model_dump(),
                "falls_short": None if chance is None else chance * n_tests < _ALPHA,
            }
            for key, chance in zip(keys, chances, strict=True)
        ]
        return pa.Table.from_pylist(rows, _SCHEMA)

    def _chance(self, key: SegmentKey, promise: float | None) -> float | None:
        """Of figures so low, if the segment keeps the promise or, with none, is as accurate as the
        column's other rows. None if its labels cannot tell."""
        strata = self._totals[key].strata
        if promise is not None:
            checked = strata.checked(THROUGH)
            return checked.chance(promise) if checked.n_labels else None
        alike = (totals for other, totals in self._totals.items() if other.column == key.column)
        rest = Strata(sum(totals.strata.counts for totals in alike) - strata.counts)
        own, others = strata.estimate(), rest.estimate()
        if own is None or others is None:
            return None
        # An interval says what is unknown of these very rows. Which rows came is chance too.
        unknown = np.hypot(own.high - own.value, others.value - others.low)
        sizes = np.array([each.counts[..., 0].sum() for each in (strata, rest)])
        mean = np.average([own.value, others.value], weights=sizes)
        error = unknown / scipy.special.ndtri((1 + CONFIDENCE) / 2)
        variance = error**2 + mean * (1 - mean) * sum(1 / sizes)
        gap = own.value - others.value + sum(0.5 / sizes)  # with Yates's correction
        return float(scipy.special.ndtr(gap / np.sqrt(variance))) if variance else 1.0


def shortfalls(segments: pa.Table | None) -> list[str]:
    """A sentence that names the segments that fall short, if any do."""
    short = [] if segments is None else segments.filter(pc.field("falls_short")).to_pylist()
    if not short:
        return []
    what = "under the promise" if short[0]["promised_accuracy"] else "less accurate than the rest"
    names = [
        f"{quote(row['value'] or '(empty)')} in column {quote(row['column'])}" for row in short
    ]
    return [f"{counted(len(short), 'segment is', 'segments are')} {what}: {listing(names)}."]


def _values(column: pa.ChunkedArray) -> pa.Array:
    text = pc.utf8_slice_codeunits(tidy(column), 0, _VALUE_LENGTH).cast(pa.string())
    return pc.if_else(pc.equal(text, ""), None, text)

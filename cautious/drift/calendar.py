"""Columns such as `month` or `weekday`, whose values move as the calendar does."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..columns.schema import UNSEEN, Column
from .histograms import ColumnCounts, Counts, Values
from .verdict import Check

_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTHS = "january february march april may june july august september october november december"
# By the last words of a column's name, its least and greatest value, counted from 0 or from 1
_SPANS = {
    "weekday|dow|day ?of ?week": (0, 7),
    "day ?of ?year|doy": (0, 366),
    "day|day ?of ?month": (0, 31),
    "week|week ?of ?year": (0, 53),
    "month|month ?of ?year": (0, 12),
    "quarter": (0, 4),
    "year": (1900, 2200),
}
# These words make it an amount, as in `visits_per_month`.
_AMOUNT = r"\b(per|last|this|next|past|each|in|a)\b"
# The calendar deals out its values about evenly. The commonest has at most so many even shares.
_MAX_UNEVENNESS = 3


@dataclass(frozen=True)
class CalendarBins:
    """A bin each for the values in `span`, which the calendar brings, the others and the nulls."""

    span: tuple[float, float]

    @classmethod
    def learn(cls, column: Column, values: Values) -> Self | None:
        """None unless the column's levels, or its name and values, are those of a calendar."""
        known, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if not len(known) or counts.max() > _MAX_UNEVENNESS * counts.mean():
            return None
        levels, span = [level.lower() for level in column.categories], _span_by_name(column.name)
        if column.kind == "number":
            fits = span and span[0] <= known[0] and known[-1] <= span[1] and not (known % 1).any()
            return cls(span) if span and fits else None
        # Of a category's codes, UNSEEN is one more as long as training lacks a part of the cycle.
        for names in (_WEEKDAYS.split(), _MONTHS.split()):
            if levels and {*levels} <= {*names, *(name[:3] for name in names)}:
                return cls((UNSEEN if len(levels) < len(names) else 0, len(levels)))
        if span and 0 < len(levels) <= span[1]:
            return cls((UNSEEN if len(levels) < span[1] else 0, len(levels)))
        return None

    def count(self, values: Values) -> Counts:
        inside = np.count_nonzero((values >= self.span[0]) & (values <= self.span[1]))
        nulls = np.count_nonzero(np.isnan(values))
        return np.array([inside, len(values) - inside - nulls, nulls])

    def compare(self, comparison: ColumnCounts) -> Check | None:
        check = comparison.share("values that its calendar does not have", [1], comparison.alpha)
        return check if check.changed else None


def _span_by_name(name: str) -> tuple[float, float] | None:
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    if re.search(_AMOUNT, words):
        return None
    ends = (
        span for end, span in _SPANS.items() if re.search(rf"\b({end})( name| num\w*)?$", words)
    )
    return next(ends, None)

"""Figures night by night, laid out for `templates/charts.html`. Places are in percent of a plot."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..columns.wording import count, percent
from ..decisions.audit import Estimate
from .answers import interval_text

_SHARE_STEPS = (0.01, 0.02, 0.05, 0.1, 0.25)
_MAX_INTERVALS = 4


class Slot(NamedTuple):
    """A night's place on the horizontal axis."""

    name: str
    new_model: str | None = None
    gap: str | None = None  # why it has no result


class Line(NamedTuple):
    """A value for each slot. None leaves a gap. A `level` is what was promised, and has no dots."""

    title: str
    style: str  # a class of charts.css
    values: Sequence[Estimate | float | None]
    form: Literal["dots", "level", "bars"] = "dots"


class Point(NamedTuple):
    x: float
    y: float  # from the top
    interval: tuple[float, float] | None
    title: str


class Chart(NamedTuple):
    id: str
    title: str
    slots: Sequence[Slot]
    ticks: list[tuple[float, str]]
    series: list[tuple[Line, list[Point | None]]]


def chart(
    id: str, title: str, slots: Sequence[Slot], lines: Sequence[Line], counts: bool = False
) -> Chart | None:
    """Of shares, or else of `counts`. None if there is nothing to draw but levels."""
    lines = [line for line in lines if any(value is not None for value in line.values)]
    if all(line.form == "level" for line in lines):
        return None
    known = [end for line in lines for value in line.values for end in _ends(value)]
    ticks = [0, max(*known, 1)] if counts else _share_ticks(min(known), max(known))

    def height(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    def point(at: int, value: Estimate | float) -> Point:
        x, name = round(100 * (at + 0.5) / len(slots), 3), slots[at].name
        if isinstance(value, Estimate):
            interval = (height(value.high), height(value.low)) if value.low < value.high else None
            return Point(x, height(value.value), interval, f"{name}: {interval_text(value)}")
        return Point(x, height(value), None, f"{name}: {(count if counts else percent)(value)}")

    series = [
        (
            line,
            [None if value is None else point(at, value) for at, value in enumerate(line.values)],
        )
        for line in lines
    ]
    labels = [(height(tick), count(tick) if counts else f"{tick:.0%}") for tick in ticks]
    return Chart(id, title, slots, labels, series)


def _ends(value: Estimate | float | None) -> Sequence[float]:
    return () if value is None else value if isinstance(value, Estimate) else (value,)


def _share_ticks(low: float, high: float) -> list[float]:
    """Round shares that enclose the values."""
    for step in _SHARE_STEPS:
        last = max(math.ceil(high / step - 1e-9), 1)
        first = min(math.floor(low / step + 1e-9), last - 1)
        if last - first <= _MAX_INTERVALS:
            break
    return [step * at for at in range(first, last + 1)]

"""The page of many nights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..columns.wording import count
from ..nights.record import Gap, NightRecord
from .page import render

_TICK_STEPS = (0.01, 0.02, 0.05, 0.1, 0.25)
_MAX_INTERVALS = 4


class _Point(NamedTuple):
    """`x` and `y` are percentages of the plot, from its top left."""

    x: float
    y: float
    night: str
    value: float
    hollow: bool


class _Series(NamedTuple):
    title: str
    style: str  # a class of history.css
    points: list[_Point | None]  # for each night


class _Chart(NamedTuple):
    ticks: list[tuple[float, str]]
    series: list[_Series]


def history_page(nights: Sequence[NightRecord], gaps: Sequence[Gap], source: str) -> str:
    """`nights` are in order."""
    places = [round(100 * (at + 0.5) / len(nights), 3) for at in range(len(nights))]
    max_rows = max(max(night.n_rows for night in nights), 1)

    def shares(*lines: tuple[str, str, str]) -> _Chart | None:
        return _share_chart(nights, places, lines)

    return render(
        "history.html",
        source=source,
        skipped=[f"{gap.name}: {gap.state}. {gap.cause or ''}" for gap in gaps if gap.folder],
        missing=[gap.name for gap in gaps if not gap.folder],
        nights=nights,
        places=places,
        max_rows=max_rows,
        volume_ticks=[(0, count(max_rows)), (100, "0")],
        answered=shares(
            ("single_share", "got one class", "single"), ("accepted_share", "accepted", "accepted")
        ),
        accuracy=shares(
            ("predicted_accuracy", "predicted", "predicted"), ("accuracy", "measured", "measured")
        ),
        promise=shares(
            ("promised_accuracy", "promised", "predicted"),
            ("accepted_accuracy", "measured", "measured"),
        ),
    )


def _share_chart(
    nights: Sequence[NightRecord], places: list[float], lines: Sequence[tuple[str, str, str]]
) -> _Chart | None:
    """A line is a field of the nights, its title and its style. None if all are empty."""
    values = {field: [getattr(night, field) for night in nights] for field, _, _ in lines}
    known = [value for own in values.values() for value in own if value is not None]
    if not known:
        return None
    ticks = _share_ticks(min(known), max(known))

    def height(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    series = []
    for field, title, style in lines:
        points: list[_Point | None] = []
        for night, x, value in zip(nights, places, values[field], strict=True):
            hollow = style == "measured" and night.n_labelled < night.n_rows
            points.append(
                None if value is None else _Point(x, height(value), night.name, value, hollow)
            )
        if any(points):
            series.append(_Series(title, style, points))
    return _Chart([(height(tick), f"{tick:.0%}") for tick in ticks], series)


def _share_ticks(low: float, high: float) -> list[float]:
    """Round shares that enclose the values."""
    for step in _TICK_STEPS:
        last = max(math.ceil(high / step - 1e-9), 1)
        first = min(math.floor(low / step + 1e-9), last - 1)
        if last - first <= _MAX_INTERVALS:
            break
    return [step * at for at in range(first, last + 1)]

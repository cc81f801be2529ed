"""A preorder as SVG, in the paper's notation.

An arrow points from a class to a less preferred one, a plain line joins indifferent classes, and
incomparable classes have no path between them. An arrow that a longer path implies is left out.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from ..columns.wording import clip, clip_apart
from .layout import Layout, Slot, lay_out
from .page import render

_ROW = 40
_BOX = 24
_GAP = 40
_MARGIN = 8
_LETTER = 7.9  # of a monospaced font at 13 pixels
_HEAD = 7
# Past this many arrows between two groups of indifferent classes, one arrow joins the groups.
_MAX_PARALLEL_ARROWS = 3


@dataclass(frozen=True)
class _Box:
    x: float
    y: float
    width: float
    text: str
    name: str
    undominated: bool


class _Arrow(NamedTuple):
    path: str
    head: str
    title: str


def draw_preorder(
    relation: NDArray[np.bool_],
    names: Sequence[str],
    letters: int = 30,
    texts: Sequence[str] | None = None,
) -> Markup:
    """One self-contained SVG element. Longer names than `letters` show in full on hovering.

    `texts` are the names as they are shortened already, among more classes than these.
    """
    layout = lay_out(relation)
    texts = texts or clip_apart(names, letters)
    spans = _column_spans(layout, texts)
    height = _ROW * max(sum(slot.height for slot in column) for column in layout.columns)

    boxes: dict[int, _Box] = {}
    for depth, column in enumerate(layout.columns):
        left, right = spans[column[0]]
        for slot in column:
            for row, i in enumerate(slot.members):
                y = _ROW * (slot.middle - slot.height / 2 + row + 0.5)
                boxes[i] = _Box(left, y, right - left, texts[i], clip(names[i], 200), depth == 0)

    drawing = render(
        "preorder.svg",
        width=round(max(right for _, right in spans.values()) + _MARGIN),
        height=round(height),
        box_height=_BOX,
        boxes=boxes.values(),
        groups=[[boxes[i] for i in slot.members] for slot in spans if len(slot.members) > 1],
        arrows=[arrow for route in layout.routes for arrow in _arrows(route, spans, boxes)],
    )
    return Markup(drawing)


def _column_spans(layout: Layout, texts: Sequence[str]) -> dict[Slot, tuple[float, float]]:
    """The left and right edge of each slot."""
    spans = {}
    left = float(_MARGIN)
    for column in layout.columns:
        letters = max(_letters(texts[i]) for slot in column for i in slot.members)
        right = left + round(max(letters, 2) * _LETTER) + 16
        spans.update(dict.fromkeys(column, (left, right)))
        left = right + _GAP
    return spans


def _letters(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _arrows(
    route: list[Slot], spans: dict[Slot, tuple[float, float]], boxes: dict[int, _Box]
) -> list[_Arrow]:
    better, worse = route[0], route[-1]
    ends = [([i], [j]) for i in better.members for j in worse.members]
    if len(ends) > _MAX_PARALLEL_ARROWS:
        ends = [(better.members, worse.members)]

    arrows = []
    for sources, targets in ends:
        x, y = spans[better][1], fmean(boxes[i].y for i in sources)
        path = f"M{x:g} {y:g}"
        for slot in route[1:-1]:
            path += _curve(x, y, spans[slot][0], _ROW * slot.middle) + f"H{spans[slot][1]:g}"
            x, y = spans[slot][1], _ROW * slot.middle
        tip_x, tip_y = spans[worse][0] - 1, fmean(boxes[j].y for j in targets)
        source, target = (", ".join(boxes[i].name for i in end) for end in (sources, targets))
        arrows.append(
            _Arrow(
                path=path + _curve(x, y, tip_x - _HEAD, tip_y),
                head=f"M{tip_x:g} {tip_y:g}l-{_HEAD} -4v8z",
                title=f"{source} ≻ {target}",
            )
        )
    return arrows


def _curve(x0: float, y0: float, x1: float, y1: float) -> str:
    middle = (x0 + x1) / 2
    return f"C{middle:g} {y0:g} {middle:g} {y1:g} {x1:g} {y1:g}"

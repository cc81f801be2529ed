"""The morning report: the page of one night."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from markupsafe import Markup

from ..columns.wording import clip_apart
from ..decisions.audit import Estimate
from ..drift.answers import GRID_STEPS, MAX_PAIRED_SIZE
from ..drift.samples import SampleRow
from ..metrics import REASONS
from ..nights.measures import ConfusionCell, NightMeasures
from ..nights.standing import estimate_of
from ..preorder.levels import depths
from .answers import interval_text, retraining, worsening
from .drawing import draw_preorder
from .morning import Morning
from .page import render
from .timeline import Timeline

_MAX_SIZES = 6
_MAX_CHANGES = 40
_MAX_MATRIX_CLASSES = 15
_MAX_MISTAKES = 15
_MAX_SEGMENTS = 12  # of one column
_LETTERS_LISTED = 48
# For all levels of a drawing together, on a phone
_LETTERS_DRAWN = 36


class _GridCell(NamedTuple):
    epistemic: int
    aleatoric: int
    rows: int
    shade: float


class _Confusion(NamedTuple):
    """Classes are positions, and the label after the last stands for the unknown ones."""

    matrix: list[list[int]]  # in the page's order; empty if the classes are too many to read
    mistakes: list[tuple[int, int, int]]  # the commonest, as label, prediction and rows


class _Segment(NamedTuple):
    value: str
    n_rows: int
    accepted_share: float | None
    right: Estimate | None  # of the accepted rows or, with no promise, of all
    falls_short: bool

    @property
    def text(self) -> str:
        return interval_text(self.right)


def night_page(morning: Morning) -> str:
    night, tables, trend = morning.night, morning.tables, morning.trend
    facts, by_class, confusion = night.facts, tables.by_class_table.to_pylist(), tables.confusion
    names = clip_apart(facts.classes, _LETTERS_LISTED)
    class_table = (tables.late and tables.late.class_table) or facts.class_table
    classes = tables.by_class_table["label"].combine_chunks()
    order = class_table.order(classes).tolist()
    weak = {own.label for own in trend.weak_classes}
    accepted = [
        (names[at], by_class[at], str(by_class[at]["label"]) in weak)
        for at in order
        if by_class[at].get("n_accepted")
    ]
    if not len(class_table.grades(classes)):
        accepted.sort(key=lambda own: (not own[2], -own[1]["n_accepted"]))
    return render(
        "night.html",
        morning=morning,
        worsening=worsening(trend),
        retraining=retraining(trend),
        timeline=Timeline.of(trend.nights),
        facts=facts,
        names=names,
        summary=tables.summary,
        measures=morning.record,
        late=tables.late,
        accuracy_text=interval_text(estimate_of(morning.record, "all")),
        accepted_accuracy_text=interval_text(estimate_of(morning.record, "accepted")),
        accepted_classes=accepted,
        order=order,
        segments=_segments(tables.segments_table),
        n_single=facts.sizes[1],
        drift=night.drift,
        changes=night.drift.counted_changes[:_MAX_CHANGES],
        reasons=dict(zip(REASONS, facts.reasons, strict=True)),
        sizes=_size_bars(facts.sizes),
        cells=_grid_cells(facts.grid),
        grid_steps=GRID_STEPS,
        max_paired_size=MAX_PAIRED_SIZE,
        samples=[(sample, _drawing(sample, facts.classes)) for sample in facts.samples],
        confusion=_confusion(confusion, classes.to_pylist(), order) if confusion else None,
        scores=by_class,
    )


def _segments(table: pa.Table | None) -> dict[str, list[_Segment]]:
    """By column: those that fall short, and then the largest."""
    columns: dict[str, list[_Segment]] = {}
    rows = [] if table is None else table.to_pylist()
    for row in sorted(rows, key=lambda row: not row["falls_short"]):
        if len(shown := columns.setdefault(row["column"], [])) < _MAX_SEGMENTS:
            own = NightMeasures(**row)
            right = estimate_of(own, "all" if own.promised_accuracy is None else "accepted")
            value, is_short = row["value"] or "(empty)", bool(row["falls_short"])
            shown.append(_Segment(value, row["n_rows"], own.accepted_share, right, is_short))
    return columns


def _size_bars(sizes: list[int]) -> list[tuple[str, int]]:
    bars = [(str(size), rows) for size, rows in enumerate(sizes)][1:]
    if len(bars) > _MAX_SIZES:
        bars[_MAX_SIZES - 1 :] = [(f"{_MAX_SIZES} or more", sum(sizes[_MAX_SIZES:]))]
    return bars


def _grid_cells(grid: list[int]) -> list[_GridCell]:
    """Shaded on a log scale, or the confident corner would be all that shows."""
    shades = 0.12 + 0.88 * np.log(np.maximum(grid, 1)) / np.log(max(*grid, 2))
    return [
        _GridCell(*divmod(cell, GRID_STEPS), rows, round(float(shades[cell]), 2))
        for cell, rows in enumerate(grid)
        if rows
    ]


def _drawing(sample: SampleRow, classes: list[str]) -> Markup | None:
    if sample.relation is None:
        return None
    relation = np.array(sample.relation, dtype=bool)
    texts = clip_apart(classes, _LETTERS_DRAWN // (int(depths(relation).max()) + 1))
    names, shown = ([each[code] for code in sample.classes] for each in (classes, texts))
    return draw_preorder(relation, names, texts=shown)


def _confusion(
    cells: Sequence[ConfusionCell], classes: list[object], order: list[int]
) -> _Confusion:
    codes = {label: code for code, label in enumerate([*classes, None])}
    counts = [(codes[cell.label], codes[cell.prediction], cell.n_rows) for cell in cells]
    matrix = []
    if len(classes) <= _MAX_MATRIX_CLASSES:
        n_labels = len(classes) + any(cell.label is None for cell in cells)
        places = np.argsort([*order, len(classes)])
        matrix = [[0] * len(classes) for _ in range(n_labels)]
        for label, prediction, rows in counts:
            matrix[places[label]][places[prediction]] = rows
    mistakes = sorted((cell for cell in counts if cell[0] != cell[1]), key=lambda cell: -cell[2])
    return _Confusion(matrix, mistakes[:_MAX_MISTAKES])

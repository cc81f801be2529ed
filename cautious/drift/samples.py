"""The few rows that the report shows one by one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ..columns.rows import Rows, split_mix
from ..columns.wording import clip
from ..decisions.decisions import Decisions
from ..metrics import ALEATORIC, CONFIDENT, EPISTEMIC, MIXED, REASONS
from ..nights.input.request import ORIGIN
from ..preorder.levels import best_classes

if TYPE_CHECKING:
    from ..model.fitted import Model

# `scramble` stays below this, so that JSON holds it exactly.
HASH_RANGE = 1 << 52

_ROWS_BY_REASON = {ALEATORIC: 2, EPISTEMIC: 2, MIXED: 1, CONFIDENT: 1}
# With more classes, a preorder that the result does not need costs too much to solve for a picture.
_MAX_SOLVED_CLASSES = 16
# What stays readable on a phone.
_DRAWN_CLASSES = 7
_DRAWN_LEVELS = 3
_SHOWN_CELLS = 3
_MAX_CAUSES = 50


class Origin(BaseModel):
    """Where a row came from, and the first few cells that the result passes on for it."""

    row_id: int
    file: str
    source_row: int
    cells: list[tuple[str, str]]


class SampleRow(Origin, validate_by_name=True, serialize_by_alias=True):
    hash: int = Field(validation_alias="lot", serialization_alias="lot")
    reason: str
    set_size: int
    epistemic: float
    aleatoric: float
    classes: list[int]  # the best few
    relation: list[list[int]] | None  # among `classes`, where it is known


class Rejection(Origin):
    """The first of `count` rows that were rejected for one cause."""

    cause: str
    error: str
    count: int


def scramble(row_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """A hash of each row's position."""
    return (split_mix(row_ids.astype(np.uint64)) >> np.uint64(12)).astype(np.int64)


def pick_samples(
    model: Model, rows: Rows, decisions: Decisions, predictions: pa.Table, hashes: NDArray[np.int64]
) -> list[SampleRow]:
    """The rows of each reason with the lowest hashes: over a night, a uniform sample."""
    picked: list[int] = []
    for reason, wanted in _ROWS_BY_REASON.items():
        alike = np.flatnonzero((decisions.reason == reason) & ~decisions.is_tentative)
        if len(alike) > wanted:
            alike = alike[np.argpartition(hashes[alike], wanted)[:wanted]]
        picked += alike[np.argsort(hashes[alike])].tolist()
    relations = None if decisions.relation is None else decisions.relation[picked]
    if relations is None and picked and len(model.classes) <= _MAX_SOLVED_CLASSES:
        relations = model.decide(rows[picked], "preorder", prove_optimal=False).relation

    first_answer = predictions.column_names.index("prediction")
    passed_on = predictions.select(predictions.column_names[:first_answer])
    samples = []
    for at, row in enumerate(picked):
        if relations is None:
            classes, relation = _answer_alone(decisions, row)
        else:
            probabilities = decisions.probabilities[row]
            classes = best_classes(relations[at], probabilities, _DRAWN_CLASSES, _DRAWN_LEVELS)
            relation = relations[at][np.ix_(classes, classes)]
        samples.append(
            SampleRow(
                **dict(_origin(passed_on, row)),
                hash=int(hashes[row]),
                reason=REASONS[decisions.reason[row]],
                set_size=int(decisions.sets[row].sum()),
                epistemic=float(decisions.epistemic[row]),
                aleatoric=float(decisions.aleatoric[row]),
                classes=classes.tolist(),
                relation=None if relation is None else relation.astype(int).tolist(),
            )
        )
    return samples


def _answer_alone(decisions: Decisions, row: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The likeliest members of a set, and the relation among them that its reason implies."""
    members = np.flatnonzero(decisions.sets[row])
    members = members[np.argsort(-decisions.probabilities[row, members], kind="stable")]
    members = members[:_DRAWN_CLASSES]
    if decisions.reason[row] == MIXED:
        return members, None
    if decisions.reason[row] == ALEATORIC:
        return members, np.ones((len(members), len(members)), dtype=bool)
    return members, np.eye(len(members), dtype=bool)


def keep_samples(samples: list[SampleRow]) -> list[SampleRow]:
    ordered = sorted(samples, key=lambda row: (row.hash, row.row_id))
    return [
        row
        for reason, wanted in _ROWS_BY_REASON.items()
        for row in [row for row in ordered if row.reason == REASONS[reason]][:wanted]
    ]


def pick_rejections(rejected: pa.Table) -> list[Rejection]:
    errors = rejected["error"].to_pylist()
    by_cause: dict[str, list[int]] = {}
    for row, error in enumerate(errors):
        by_cause.setdefault(_cause(error), []).append(row)
    passed_on = rejected.drop_columns("error")
    return [
        Rejection(
            **dict(_origin(passed_on, by_cause[cause][0])),
            cause=cause,
            error=clip(errors[by_cause[cause][0]], 240),
            count=len(by_cause[cause]),
        )
        for cause in sorted(by_cause)[:_MAX_CAUSES]
    ]


def keep_rejections(rejections: list[Rejection]) -> list[Rejection]:
    """Keeping the first causes by name, not the commonest, keeps their counts exact."""
    by_cause: dict[str, Rejection] = {}
    for row in sorted(rejections, key=lambda row: row.row_id):
        by_cause.setdefault(row.cause, row.model_copy(update={"count": 0})).count += row.count
    return [by_cause[cause] for cause in sorted(by_cause)[:_MAX_CAUSES]]


def _cause(error: str) -> str:
    """An error without its particulars: the column that it names, or else its words."""
    if error.startswith("column "):
        return clip(error.partition(": ")[0], 100)
    return clip(re.sub(r"[\d,]+", "", error.partition(": ")[0]), 100)


def _origin(table: pa.Table, row: int) -> Origin:
    cells = [
        (clip(name, 40), clip(_cell_text(table[name][row]), 60))
        for name in table.column_names
        if name not in ORIGIN.names and table[name][row].is_valid
    ]
    return Origin(
        row_id=table["row_id"][row].as_py(),
        file=clip(str(table["source_file"][row].as_py()).rpartition("/")[2]),
        source_row=table["source_row"][row].as_py(),
        cells=cells[:_SHOWN_CELLS],
    )


def _cell_text(cell: pa.Scalar) -> str:
    try:
        return str(cell.as_py())
    except (ValueError, OverflowError):  # such as a date that Python cannot hold
        return "…"

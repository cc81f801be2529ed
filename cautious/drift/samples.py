"""The few rows that the report shows one by one."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..columns.rows import Rows
from ..columns.wording import clip
from ..io.request import ORIGIN
from ..metrics import ALEATORIC, CONFIDENT, EPISTEMIC, MIXED, REASONS
from ..model.decisions import Decisions
from ..model.fitted import Model
from ..preorder.levels import best_classes

Row = dict[str, Any]

# `scramble` stays below this, so that JSON holds it exactly.
LOTS = 1 << 52

_ROWS_BY_REASON = {ALEATORIC: 2, EPISTEMIC: 2, MIXED: 1, CONFIDENT: 1}
# What stays readable on a phone.
_DRAWN_CLASSES = 7
_DRAWN_COLUMNS = 3
_SHOWN_CELLS = 3
_MAX_CAUSES = 50


def scramble(row_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """A number for each row that looks random but depends on its position alone (SplitMix64)."""
    bits = row_ids.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (bits >> np.uint64(12)).astype(np.int64)


def pick_samples(
    model: Model, features: Rows, decisions: Decisions, predictions: pa.Table
) -> list[Row]:
    """The rows of each reason that draw the lowest lots: over a night, a uniform sample."""
    lots = scramble(predictions["row_id"].to_numpy())
    rows: list[int] = []
    for reason, wanted in _ROWS_BY_REASON.items():
        alike = np.flatnonzero(decisions.reason == reason)
        rows += alike[np.argsort(lots[alike])[:wanted]].tolist()
    if not rows:
        return []
    if decisions.relation is None:
        relations = model.decide(features[rows], "preorder", prove_optimal=False).relation
    else:
        relations = decisions.relation[rows]
    assert relations is not None

    carried = predictions.column_names[: predictions.column_names.index("prediction")]
    samples = []
    for row, relation in zip(rows, relations, strict=True):
        drawn = best_classes(relation, decisions.probabilities[row], _DRAWN_CLASSES, _DRAWN_COLUMNS)
        samples.append(
            {
                **_identify(predictions.select(carried), row),
                "lot": int(lots[row]),
                "reason": REASONS[decisions.reason[row]],
                "set_size": int(decisions.sets[row].sum()),
                "epistemic": float(decisions.epistemic[row]),
                "aleatoric": float(decisions.aleatoric[row]),
                "classes": drawn.tolist(),
                "relation": relation[np.ix_(drawn, drawn)].astype(int).tolist(),
            }
        )
    return samples


def keep_samples(samples: list[Row]) -> list[Row]:
    ordered = sorted(samples, key=lambda row: (row["lot"], row["row_id"]))
    return [
        row
        for reason, wanted in _ROWS_BY_REASON.items()
        for row in [row for row in ordered if row["reason"] == REASONS[reason]][:wanted]
    ]


def pick_rejections(rejected: pa.Table) -> list[Row]:
    """For each cause, the number of rejected rows and the first of them."""
    errors = rejected["error"].to_pylist()
    by_cause: dict[str, list[int]] = {}
    for row, error in enumerate(errors):
        by_cause.setdefault(_cause(error), []).append(row)
    carried = rejected.drop_columns("error")
    return [
        {
            **_identify(carried, by_cause[cause][0]),
            "cause": cause,
            "error": clip(errors[by_cause[cause][0]], 240),
            "count": len(by_cause[cause]),
        }
        for cause in sorted(by_cause)[:_MAX_CAUSES]
    ]


def keep_rejections(rejections: list[Row]) -> list[Row]:
    """Keeping the first causes by name, not the commonest, keeps their counts exact."""
    by_cause: dict[str, Row] = {}
    for row in sorted(rejections, key=lambda row: row["row_id"]):
        kept = by_cause.setdefault(row["cause"], row | {"count": 0})
        kept["count"] += row["count"]
    return [by_cause[cause] for cause in sorted(by_cause)[:_MAX_CAUSES]]


def _cause(error: str) -> str:
    """An error without its particulars: the column that it names, or else its words."""
    if error.startswith("column "):
        return clip(error.partition(": ")[0], 100)
    return clip(re.sub(r"[\d,]+", "", error.partition(": ")[0]), 100)


def _identify(carried: pa.Table, row: int) -> Row:
    """Where a row came from, and the first few cells that the result carries for it."""
    cells = [
        [clip(name, 40), clip(_cell_text(carried[name][row]), 60)]
        for name in carried.column_names
        if name not in ORIGIN.names and carried[name][row].is_valid
    ]
    return {
        "row_id": carried["row_id"][row].as_py(),
        "file": clip(str(carried["source_file"][row].as_py()).rpartition("/")[2]),
        "source_row": carried["source_row"][row].as_py(),
        "cells": cells[:_SHOWN_CELLS],
    }


def _cell_text(cell: pa.Scalar) -> str:
    try:
        return str(cell.as_py())
    except (ValueError, OverflowError):  # such as a date that Python cannot hold
        return "…"

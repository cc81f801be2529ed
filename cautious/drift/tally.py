"""Boil a piece of the night down to what the report and the drift checks need.

A tally is plain JSON whose size does not grow with the rows. It holds only whole counts, extremes
and rows picked by their position, so tallies merge to the same result in any order, however the
night was cut.
"""

import base64
import sys
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..columns.rows import Rows
from ..metrics import ALEATORIC, EPISTEMIC, MIXED, REASONS
from ..model.decisions import Decisions
from ..model.fitted import Model
from .reference import MAX_POINTS, Reference, reference_of
from .samples import LOTS, keep_rejections, keep_samples, pick_rejections, pick_samples, scramble
from .space import Matrix

Tally = dict[str, Any]

GRID_STEPS = 16

# Stands for the extremes of no values, since JSON has no infinity.
_HUGE = sys.float_info.max
_BLOCK_CELLS = 1 << 22


def tally_piece(
    model: Model, rows: Rows, decisions: Decisions, predictions: pa.Table, rejected: pa.Table
) -> Tally:
    """`rows`, `decisions` and `predictions` hold the same scored rows, in the same order."""
    reference, values = reference_of(model), rows.values
    counts, lows, highs = _count_features(reference, values)
    return {
        "sums": {
            **_count_answers(decisions),
            **_count_pairs(decisions),
            "doubt_tail": reference.doubt.count(decisions.epistemic),
            "features": counts,
        },
        "lows": lows,
        "highs": highs,
        "points": _draw_points(reference, values, predictions["row_id"].to_numpy()),
        "samples": pick_samples(model, rows, decisions, predictions),
        "rejections": pick_rejections(rejected),
    }


def merge_tallies(first: Tally, second: Tally) -> Tally:
    return {
        "sums": {
            name: [a + b for a, b in zip(counts, second["sums"][name], strict=True)]
            for name, counts in first["sums"].items()
        },
        "lows": list(map(min, first["lows"], second["lows"])),
        "highs": list(map(max, first["highs"], second["highs"])),
        "points": sorted(first["points"] + second["points"])[:MAX_POINTS],
        "samples": keep_samples(first["samples"] + second["samples"]),
        "rejections": keep_rejections(first["rejections"] + second["rejections"]),
    }


def _count_answers(decisions: Decisions) -> dict[str, list[int]]:
    n_classes = decisions.sets.shape[1]
    sizes = decisions.sets.sum(axis=1)
    epistemic, aleatoric = (
        (degree * GRID_STEPS).astype(np.intp).clip(0, GRID_STEPS - 1)
        for degree in (decisions.epistemic, decisions.aleatoric)
    )
    cells = epistemic * GRID_STEPS + aleatoric
    return {
        "reasons": np.bincount(decisions.reason, minlength=len(REASONS)).tolist(),
        "sizes": np.bincount(sizes, minlength=n_classes + 1).tolist(),
        "predicted": np.bincount(decisions.prediction, minlength=n_classes).tolist(),
        "accepted": np.bincount(decisions.prediction[sizes == 1], minlength=n_classes).tolist(),
        "grid": np.bincount(cells, minlength=GRID_STEPS**2).tolist(),
    }


def _count_pairs(decisions: Decisions) -> dict[str, list[int]]:
    """For each pair, the short lists that hold both classes as indifferent, or as incomparable."""
    overlap, thin = (
        _together(decisions.sets[decisions.reason == reason]) for reason in (ALEATORIC, EPISTEMIC)
    )
    mixed = np.flatnonzero(decisions.reason == MIXED)
    if decisions.relation is not None:
        step = max(_BLOCK_CELLS // overlap.size, 1)
        for start in range(0, len(mixed), step):
            rows = mixed[start : start + step]
            sets = decisions.sets[rows]
            # Nothing is strictly preferred to a member, so a related pair of them is indifferent.
            indifferent = (decisions.relation[rows] & sets[:, :, None] & sets[:, None]).sum(axis=0)
            overlap += indifferent
            thin += _together(sets) - indifferent
    pairs = np.triu_indices(len(overlap), 1)
    return {
        "overlap": overlap[pairs].tolist(),
        "thin": thin[pairs].tolist(),
        "unsplit": [len(mixed) if decisions.relation is None else 0],
    }


def _together(sets: NDArray[np.bool_]) -> NDArray[np.int64]:
    members = sets.astype(np.float64)
    return (members.T @ members).astype(np.int64)


def _draw_points(reference: Reference, values: Matrix, row_ids: NDArray[np.int64]) -> list[Any]:
    """The rows with the lowest lots make a uniform sample of the night.

    A row whose lot is too high for its position would lose to the rows before it, so most pieces
    of a large night send next to nothing.
    """
    lots = scramble(row_ids)
    rows = np.flatnonzero(lots / LOTS * row_ids < 2 * MAX_POINTS)
    rows = rows[np.argsort(lots[rows])[:MAX_POINTS]]
    cells = values[np.ix_(rows, reference.space.features)].astype("<f8")
    return [
        [lot, base64.b64encode(row.tobytes()).decode()]
        for lot, row in zip(lots[rows].tolist(), cells, strict=True)
    ]


def sampled_points(reference: Reference, tally: Tally) -> Matrix:
    """A uniform sample of the night, in the reference's space."""
    packed = b"".join(base64.b64decode(cells) for _, cells in tally["points"])
    shape = len(tally["points"]), len(reference.space.features)
    return reference.space.place(np.frombuffer(packed, "<f8").reshape(shape))


def _count_features(
    reference: Reference, values: Matrix
) -> tuple[list[int], list[float], list[float]]:
    counts, lows, highs = [], [], []
    for feature in reference.features:
        own = np.ascontiguousarray(values[:, feature.position])
        counts += feature.watch.count(own).tolist()
        lows.append(float(np.fmin.reduce(own, initial=_HUGE)))
        highs.append(float(np.fmax.reduce(own, initial=-_HUGE)))
    return counts, lows, highs

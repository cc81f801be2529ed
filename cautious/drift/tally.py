"""Boil a piece of the night down to what the report and the drift checks need.

A tally's size does not grow with the rows. It holds only whole counts, extremes and rows picked by
their position, so tallies merge to the same result in any order, however the night was cut.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..columns.rows import Rows
from ..decisions.decisions import Decisions
from ..model.fitted import Model
from .answers import AnswerCounts, ListedPairs
from .arrays import Doubles, Integers
from .night_sample import NightSample
from .reference import Feature, reference_of
from .samples import (
    Rejection,
    SampleRow,
    keep_rejections,
    keep_samples,
    pick_rejections,
    pick_samples,
    scramble,
)

# Past this position one row in `_STRIDE` is counted, for that many. The error in a share stays
# under that of the training sample, and far under any change that counts.
_FULLY_COUNTED_ROWS = 1 << 15
_STRIDE = 16


class Tally(BaseModel):
    answers: AnswerCounts
    pairs: ListedPairs
    actions: dict[str, int]
    doubt_tail: Integers
    # For each feature of the reference
    histograms: list[Integers]
    lows: Doubles
    highs: Doubles
    sample: NightSample
    samples: list[SampleRow]
    rejections: list[Rejection]


def tally_piece(
    model: Model,
    rows: Rows,
    decisions: Decisions,
    predictions: pa.Table,
    rejected: pa.Table,
    new_levels: Mapping[str, pa.Array] | None = None,
) -> Tally:
    """`rows`, `decisions` and `predictions` hold the same scored rows, in the same order.

    `new_levels` has, for a category column, the cells of these rows that training never saw.
    """
    reference, row_ids = reference_of(model), predictions["row_id"].to_numpy()
    hashes = scramble(row_ids)
    histograms, lows, highs = _count_features(reference.features, rows.values, row_ids, hashes)
    return Tally(
        answers=AnswerCounts.of(decisions),
        pairs=ListedPairs.of(decisions),
        actions=_count_actions(predictions),
        doubt_tail=np.array(reference.doubt.count(decisions.epistemic)),
        histograms=histograms,
        lows=lows,
        highs=highs,
        sample=NightSample.of(
            model.schema, rows, decisions.epistemic, row_ids, hashes, new_levels or {}
        ),
        samples=pick_samples(model, rows, decisions, predictions, hashes),
        rejections=pick_rejections(rejected),
    )


def merge_tallies(first: Tally, second: Tally) -> Tally:
    return Tally(
        answers=first.answers + second.answers,
        pairs=first.pairs + second.pairs,
        actions=Counter(first.actions) + Counter(second.actions),
        doubt_tail=first.doubt_tail + second.doubt_tail,
        histograms=[a + b for a, b in zip(first.histograms, second.histograms, strict=True)],
        lows=np.minimum(first.lows, second.lows),
        highs=np.maximum(first.highs, second.highs),
        sample=first.sample + second.sample,
        samples=keep_samples(first.samples + second.samples),
        rejections=keep_rejections(first.rejections + second.rejections),
    )


def _count_actions(predictions: pa.Table) -> dict[str, int]:
    """None without costs. A column before `prediction` is the user's own."""
    names = predictions.column_names
    if "action" not in names[names.index("prediction") :]:
        return {}
    counts = predictions["action"].value_counts().to_pylist()
    return {str(row["values"]): row["counts"] for row in counts}


def _count_features(
    features: list[Feature], values: np.ndarray, row_ids: np.ndarray, hashes: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Each feature's histogram, lowest value and highest value."""
    is_early = row_ids < _FULLY_COUNTED_ROWS
    early, late = np.flatnonzero(is_early), np.flatnonzero(~is_early & (hashes % _STRIDE == 0))
    positions = [feature.position for feature in features]
    columns = np.ascontiguousarray(values[np.r_[early, late]].T[positions])
    histograms = []
    for feature, column in zip(features, columns, strict=True):
        counts = feature.bins.count(column[: len(early)]) if len(early) else 0
        histograms.append(counts + _STRIDE * feature.bins.count(column[len(early) :]))
    lows = np.fmin.reduce(columns, axis=1, initial=np.inf)
    return histograms, lows, np.fmax.reduce(columns, axis=1, initial=-np.inf)

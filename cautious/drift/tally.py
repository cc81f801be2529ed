"""Boil a piece of the night down to what the report and the drift checks need.

A tally's size does not grow with the rows. It holds only whole counts and rows picked by their
position, so tallies merge to the same result in any order, however the night was cut.
"""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa
from pydantic import BaseModel

from ..columns.rows import Rows
from ..decisions.decisions import Decisions
from ..model.fitted import Model
from ..nights.totals import own_columns
from .answers import AnswerCounts, ListedPairs
from .night_sample import NightSample
from .samples import (
    Rejection,
    SampleRow,
    keep_rejections,
    keep_samples,
    pick_rejections,
    pick_samples,
    scramble,
)


class NightTally(BaseModel):
    answers: AnswerCounts
    pairs: ListedPairs
    actions: dict[str, int]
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
) -> NightTally:
    """`rows`, `decisions` and `predictions` hold the same scored rows, in the same order.

    `new_levels` has, for a category column, the cells of these rows that training never saw.
    """
    row_ids = predictions["row_id"].to_numpy()
    hashes = scramble(row_ids)
    return NightTally(
        answers=AnswerCounts.of(decisions),
        pairs=ListedPairs.of(decisions),
        actions=_count_actions(predictions),
        sample=NightSample.of(
            model.schema, rows, decisions.epistemic, row_ids, hashes, new_levels or {}
        ),
        samples=pick_samples(model, rows, decisions, predictions, hashes),
        rejections=pick_rejections(rejected),
    )


def merge_tallies(first: NightTally, second: NightTally) -> NightTally:
    return NightTally(
        answers=first.answers + second.answers,
        pairs=first.pairs + second.pairs,
        actions=Counter(first.actions) + Counter(second.actions),
        sample=first.sample + second.sample,
        samples=keep_samples(first.samples + second.samples),
        rejections=keep_rejections(first.rejections + second.rejections),
    )


def _count_actions(predictions: pa.Table) -> dict[str, int]:
    if "action" not in own_columns(predictions.column_names):
        return {}
    counts = predictions["action"].value_counts().to_pylist()
    return {str(row["values"]): row["counts"] for row in counts}

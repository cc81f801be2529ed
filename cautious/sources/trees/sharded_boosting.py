"""Boosted trees on the rows of a large table that no process holds at once.

Each worker reads a shard by itself and boosts on it, and the models are averaged. None has seen the
rows that are held, so their scores are held out as they are. Where the shards have rows as late as
the tested ones, those scores come from a first fit without them.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ..._native.executor import Executor
from ...columns.rows import Rows, find_sorted
from ...training.training_set import Remainder, TrainingSet
from ..source import Scores
from .boosting import (
    MAX_CLASSES,
    MAX_TOTAL_LEAVES,
    MAX_VALIDATION_ROWS,
    BoostedSource,
    Shape,
    TreeInputs,
    boost,
    max_rounds,
    n_outputs,
)
from .compiled import MAX_LEAVES, CompiledTrees

# What a worker spends on one shard: 6 bytes an input, and 20 a class for scores and gradients
SHARD_BYTES = 450_000_000
# Averaging more models gains next to nothing. Of a still larger table, the shards are a sample.
MAX_SHARDS = 8
MIN_ROWS = 5_000
SHAPE = Shape(leaves=MAX_LEAVES, rate=0.15, min_rows=50, penalty=5.0, column_share=0.7)


class _Plan(NamedTuple):
    remainder: Remainder
    n_shards: int
    inputs: TreeInputs
    validation: TrainingSet
    held: np.ndarray  # the sorted fingerprints of the rows that no shard may have a copy of
    rounds: int
    tested_from: float  # the time of the first tested row


class ShardedBoostedSource(BoostedSource):
    name = "boosted on all rows"
    is_first_stage = True

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        remainder, n_classes = training.remainder, training.n_classes
        if remainder is None or remainder.n_rows < MIN_ROWS or n_classes > MAX_CLASSES:
            return None
        values = training.rows.values
        inputs = TreeInputs.fit(training.schema, values)
        n_shards = math.ceil(remainder.n_rows * (6 * inputs.width + 20 * n_classes) / SHARD_BYTES)
        shards = range(min(n_shards, MAX_SHARDS))
        tested = np.flatnonzero(training.tested)
        rows = tested[:: len(tested) // (3 * MAX_VALIDATION_ROWS) + 1]
        rounds = max_rounds(SHAPE, n_classes, MAX_TOTAL_LEAVES // len(shards))
        validation = inputs.encoded(training.take(rows))
        start = np.inf if training.times is None else training.times[tested].min()
        plan = _Plan(remainder, n_shards, inputs, validation, training.kept_out, rounds, start)
        found = executor(_fit_shard, plan, shards, "Boosting trees on all rows")
        # A worker on another machine may not see the files.
        models = [
            model or _fit_shard(plan, shard, must_see=True) for shard, model in enumerate(found)
        ]
        if not (fitted := [model for model in models if model != _NO_ROWS]):
            return None
        early, final = (
            cls(inputs, CompiledTrees.of(list(own), n_outputs(n_classes)))
            for own in zip(*fitted, strict=True)
        )
        return final, early.scores(training.rows)


_NO_ROWS = ("no rows",)


def _fit_shard(plan: _Plan, shard: int, must_see: bool = False) -> tuple[str, ...]:
    """As text, the model of the rows before the tested ones and that of all. Nothing if this
    process cannot read the rows."""
    if not (must_see or plan.remainder.is_readable()):
        return ()
    room = math.ceil(1.05 * plan.remainder.n_rows / plan.n_shards)
    inputs, codes = np.empty((room, plan.inputs.width), np.float32), np.empty(room, np.int32)
    weights, is_early, size = np.empty(room, np.float32), np.ones(room, bool), 0
    for batch in plan.remainder.read(shard, plan.n_shards):
        is_held = find_sorted(plan.held, batch.rows.fingerprints())[1]
        new = np.flatnonzero(~is_held)[: room - size]
        inputs[size : size + len(new)] = plan.inputs.apply(batch.values[new])
        codes[size : size + len(new)] = batch.codes[new]
        weights[size : size + len(new)] = batch.weights[new]
        if batch.times is not None:
            is_early[size : size + len(new)] = batch.times[new] < plan.tested_from
        size += len(new)
    if is_early[:size].sum() < MIN_ROWS // MAX_SHARDS:
        return _NO_ROWS
    table = TrainingSet(
        plan.validation.schema,
        Rows(inputs[:size]),
        plan.validation.classes,
        codes[:size],
        weights=weights[:size] / weights[:size].mean(),
        seed=plan.validation.seed + shard,
    )
    if is_early.all():
        return (boost(table, plan.validation, SHAPE, plan.rounds).model_to_string(),) * 2
    early = boost(table.take(is_early[:size]), plan.validation, SHAPE, plan.rounds)
    final = boost(table, None, SHAPE, early.best_iteration)
    return early.model_to_string(), final.model_to_string()

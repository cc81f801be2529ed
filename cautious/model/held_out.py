"""Held-out figures of a model, from repeating its whole fit, tuning included, without some rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._native.executor import Executor, in_process
from ..columns.rows import Rows
from ..decisions.acceptance import Acceptance
from ..decisions.decisions import Decisions
from ..engines.settings import Settings
from ..metrics import count_outcomes, expected_utility_sets, measures
from ..sources.trees.boosting import plain_probabilities
from ..training.folds import NEVER_TESTED, sample_rows
from ..training.splitting import folds_of, units_of
from ..training.training_set import TrainingSet
from .fitted import HeldOut, Model

FOLDS = 5
CAUTIONS = (0.25, 0.5, 1.0, 2.0, 4.0)
# Folds are tested until they have covered this many rows, so a large table needs only one.
ENOUGH_TEST_ROWS = 2_000
MAX_TEST_ROWS, MAX_TRAINING_ROWS = 5_000, 100_000
BOOSTED, COMMONEST = "plain boosted trees", "the commonest class"

Fit = Callable[[TrainingSet, Settings, Executor], Model]


class _Trial(NamedTuple):
    table: TrainingSet
    folds: np.ndarray
    settings: Settings
    fit: Fit

    @property
    def cautions(self) -> list[float]:
        return sorted({*CAUTIONS, self.settings.caution})


class _Outcome(NamedTuple):
    counts: np.ndarray  # of `count_outcomes`, for each caution
    baselines: dict[str, np.ndarray]
    doubt: np.ndarray
    acceptance: Acceptance


def add_held_out_figures(model: Model, table: TrainingSet, fit: Fit, executor: Executor) -> Model:
    """The model with its held-out figures, if it has rows enough to hold some out."""
    seed = model.settings.random_state + 1
    folds = folds_of(table.codes, units_of(table), table.times, FOLDS, seed)
    covered = np.cumsum(np.bincount(folds[folds != NEVER_TESTED]))
    tested = range(min(int(np.searchsorted(covered, ENOUGH_TEST_ROWS)) + 1, len(covered)))
    settings = replace(model.settings, support_solver="auto", prove_optimal=False)
    trial = _Trial(replace(table, remainder=None), folds, settings, fit)
    # One task would leave the other workers idle, and an encoder's vectors are cached here.
    if len(tested) == 1 or settings.text_encoder:
        found = [_test_fold(trial, fold, partial(_retitled, executor)) for fold in tested]
    else:
        found = executor(_test_fold, trial, tested, "Testing on held-out rows")
    if not (outcomes := [outcome for outcome in found if outcome is not None]):
        return model
    sums = zip(trial.cautions, np.sum([one.counts for one in outcomes], axis=0), strict=True)
    held_out: list[HeldOut] = [{"caution": caution, **measures(own)} for caution, own in sums]
    baselines = {
        name: measures(np.sum([one.baselines[name] for one in outcomes], axis=0))
        for name in (BOOSTED, COMMONEST)
        if all(name in one.baselines for one in outcomes)
    }
    return replace(
        model,
        held_out=held_out,
        held_out_doubt=np.concatenate([one.doubt for one in outcomes]),
        held_out_trade=Acceptance.join([one.acceptance for one in outcomes]).trade(),
        baselines=baselines,
    )


def _retitled(executor: Executor, function: Any, shared: Any, items: Any, title: str) -> list[Any]:
    return executor(function, shared, items, f"{title} again, for the held-out test")


def _test_fold(trial: _Trial, fold: int, executor: Executor = in_process) -> _Outcome | None:
    table, settings, seed = trial.table, trial.settings, trial.settings.random_state
    train = np.flatnonzero(trial.folds != fold)
    train = train[sample_rows(table.codes[train], MAX_TRAINING_ROWS, seed)]
    test = np.random.default_rng(seed).permutation(np.flatnonzero(trial.folds == fold))
    test = test[:MAX_TEST_ROWS]
    training, tested = table.split(train, test)
    queries, truth = tested.rows, tested.codes
    if len(training.classes) < 2:
        return None
    found = trial.fit(training, settings, executor).decide_by_caution(queries, trial.cautions)
    own: Decisions = found[trial.cautions.index(settings.caution)]
    return _Outcome(
        np.array([count_outcomes(truth, one.prediction, one.sets, one.reason) for one in found]),
        _baselines(training, queries, truth, settings),
        own.epistemic,
        Acceptance.of(own, truth),
    )


def _baselines(
    training: TrainingSet, queries: Rows, truth: np.ndarray, settings: Settings
) -> dict[str, np.ndarray]:
    """The counts of what a user has without us. The boosted trees give their own best sets."""
    commonest = np.full(len(truth), np.bincount(training.codes).argmax())
    sets = commonest[:, None] == np.arange(len(training.classes))
    counts = {COMMONEST: count_outcomes(truth, commonest, sets, None)}
    if settings.traits.is_published:
        return counts
    folds = folds_of(training.codes, units_of(training), training.times, 8, settings.random_state)
    probabilities = plain_probabilities(replace(training, folds=folds), queries)
    if probabilities is not None:
        sets = expected_utility_sets(probabilities, settings.utility)
        counts[BOOSTED] = count_outcomes(truth, probabilities.argmax(axis=1), sets, None)
    return counts

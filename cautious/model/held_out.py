"""Held-out figures of a model, from repeating its whole fit, tuning included, without some rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._native.executor import Executor, in_process
from ..columns.rows import Rows
from ..features.folds import assign_folds, sample_rows
from ..metrics import UNKNOWN, count_outcomes, measures
from .fitted import Model

FOLDS = 5
CAUTIONS = (0.25, 0.5, 1.0, 2.0, 4.0)
# Folds are tested until they have covered this many rows, so a large table needs only one.
ENOUGH_TEST_ROWS = 2_000
MAX_TEST_ROWS, MAX_TRAINING_ROWS = 5_000, 100_000

Fit = Callable[..., Model]


def add_held_out_figures(
    model: Model,
    rows: Rows,
    all_codes: np.ndarray,
    all_groups: np.ndarray | None,
    fit: Fit,
    executor: Executor,
) -> Model:
    """The model with `held_out` and `held_out_doubt`, if it has rows enough to hold some out."""
    folds = assign_folds(all_codes, all_groups, FOLDS, model.settings.random_state + 1)
    covered = np.cumsum(np.bincount(folds))
    tested = range(min(int(np.searchsorted(covered, ENOUGH_TEST_ROWS)) + 1, len(covered)))
    cautions = sorted({*CAUTIONS, model.settings.caution})
    shared = model, rows, all_codes, all_groups, fit, folds, cautions
    if len(tested) == 1:  # One task would leave the other workers idle, so executor its steps.
        outcomes = [_test_fold(shared, 0, partial(_retitled, executor))]
    else:
        outcomes = executor(_test_fold, shared, tested, "Testing on held-out rows")
    finished = [outcome for outcome in outcomes if outcome is not None]
    if not finished:
        return model
    counts, doubts = zip(*finished, strict=True)
    figures = zip(cautions, np.sum(counts, axis=0), strict=True)
    return replace(
        model,
        held_out=[{"caution": caution, **measures(sums)} for caution, sums in figures],
        held_out_doubt=np.concatenate(doubts),
    )


def _retitled(executor: Executor, function: Any, shared: Any, items: Any, title: str) -> list[Any]:
    return executor(function, shared, items, f"{title} again, for the held-out test")


def _test_fold(
    shared: Any, fold: int, executor: Executor = in_process
) -> tuple[np.ndarray, np.ndarray] | None:
    model, rows, all_codes, all_groups, fit, folds, cautions = shared
    seed = model.settings.random_state
    train = np.flatnonzero(folds != fold)
    train = train[sample_rows(all_codes[train], MAX_TRAINING_ROWS, seed)]
    test = np.random.default_rng(seed).permutation(np.flatnonzero(folds == fold))[:MAX_TEST_ROWS]
    present, codes = np.unique(all_codes[train], return_inverse=True)
    if len(present) < 2:
        return None
    groups = None if all_groups is None else all_groups[train]
    settings = replace(model.settings, support_solver="auto", prove_optimal=False)
    refit = fit(model.schema, rows[train], present, codes, groups, settings, executor)
    recoded = np.full(len(model.classes), UNKNOWN)
    recoded[present] = np.arange(len(present))
    truth = recoded[all_codes[test]]
    found = refit.decide_by_caution(rows[test], cautions)
    counts = [count_outcomes(truth, each.prediction, each.sets, each.reason) for each in found]
    return np.array(counts), found[cautions.index(settings.caution)].epistemic

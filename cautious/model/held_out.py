"""A model's answers on rows that its fit never saw, and what they show.

Where the model itself has seen every row, its whole fit is repeated without some, tuning included.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.executor import Executor, in_process
from ..columns.rows import Rows
from ..decisions.acceptance import Acceptance
from ..decisions.conformal import Calibration
from ..decisions.decisions import Decisions
from ..decisions.groups import GroupCalibration
from ..metrics import Measures, count_outcomes, expected_utility_sets, measures
from ..progress import in_turn, part
from ..sources.trees.boosting import plain_probabilities
from ..training.folds import sample_rows
from ..training.splitting import evidence_units, folds_of, units_of
from ..training.training_set import TrainingSet
from .fitted import Model

FOLDS = 5
CAUTIONS = (0.25, 0.5, 1.0, 2.0, 4.0)
# Folds are tested until they have covered this many rows, so a large table needs only one.
ENOUGH_TEST_ROWS = 2_000
MAX_TEST_ROWS, MAX_TRAINING_ROWS = 5_000, 100_000
_MIN_IMPORTANCE, _MIN_SMALL_SHARE = 0.1, 0.2
BOOSTED, COMMONEST = "plain boosted trees", "the commonest class"

Fitter = Callable[[TrainingSet, Executor], Model]


class Test(NamedTuple):
    """One fit's answers on some rows of a table. The counts are those of `count_outcomes`."""

    positions: np.ndarray  # (n,), in the table
    truth: np.ndarray  # (n,), in the fit's own classes
    answers: Decisions
    counts: dict[float, np.ndarray]  # by caution; these two are empty unless figures are wanted
    baselines: dict[str, np.ndarray]
    known: np.ndarray | None = None  # the table's codes of the fit's classes, if it may lack some


def folds_to_test(table: TrainingSet, importances: np.ndarray) -> list[np.ndarray]:
    """Masks of the rows of some folds of a table without times."""
    folds = folds_of(_strata(table, importances), units_of(table), None, FOLDS, table.seed + 1)
    covered = np.cumsum(np.bincount(folds))
    n_tested = min(int(np.searchsorted(covered, ENOUGH_TEST_ROWS)) + 1, len(covered))
    return [folds == fold for fold in range(n_tested)]


def share_of_first_fit(n_rows: int) -> float:
    """Of the work of a fit and its repeats on the `folds_to_test`."""
    return 1 / (1 + min(math.ceil(ENOUGH_TEST_ROWS * FOLDS / n_rows), FOLDS) * (1 - 1 / FOLDS))


def repeat_fit(
    table: TrainingSet,
    folds: Sequence[np.ndarray],
    fit: Fitter,
    executor: Executor,
    with_figures: bool,
    spread: bool,
) -> list[Test]:
    """For each mask, the test of a fit on the other rows, if those have two classes. With `spread`
    each fit is one task, and else it hands out its own."""
    repeats = _Repeats(replace(table, remainder=None), fit, with_figures)
    if spread and len(folds) > 1:
        with part(1, n_stretches=1):
            found = executor(_test_fold, repeats, folds, "Testing on held-out rows")
    else:
        found = [_test_fold(repeats, fold, executor) for fold in in_turn(folds, share=1)]
    return [test for test in found if test is not None]


def tried(
    model: Model, table: TrainingSet, train: np.ndarray, test: np.ndarray, with_figures: bool
) -> Test:
    """Test a model of the `train` rows of a table on the `test` rows. Both are positions."""
    training, queries = table.split(train, test)
    known = np.unique(table.codes[train])
    if not with_figures:
        return Test(test, queries.codes, quick_answers(model, queries.rows), {}, {}, known)
    caution = model.settings.caution
    cautions = sorted({*CAUTIONS, caution})
    found = dict(
        zip(cautions, _quick(model).decide_by_caution(queries.rows, cautions), strict=True)
    )
    counts = {
        own: count_outcomes(queries.codes, one.prediction, one.sets, one.reason, queries.weights)
        for own, one in found.items()
    }
    baselines = _baselines(model, training, queries)
    return Test(test, queries.codes, found[caution], counts, baselines, known)


def quick_answers(model: Model, rows: Rows) -> Decisions:
    return _quick(model).decide(rows, "sets")


def with_held_out_figures(model: Model, tests: Sequence[Test]) -> Model:
    def pooled(counts: list[np.ndarray]) -> Measures:
        return measures(np.sum(counts, axis=0))

    return replace(
        model,
        held_out=[
            {"caution": caution, **pooled([test.counts[caution] for test in tests])}
            for caution in tests[0].counts
        ],
        held_out_doubt=np.concatenate([test.answers.epistemic for test in tests])[:MAX_TEST_ROWS],
        baselines={
            name: pooled([test.baselines[name] for test in tests])
            for name in (BOOSTED, COMMONEST)
            if all(name in test.baselines for test in tests)
        },
    )


def calibrated_by(model: Model, table: TrainingSet, tests: Sequence[Test]) -> Model:
    """The model with the calibration rows for `accept`, and from a single test those for conformal
    sets too."""
    rows = table.take(np.concatenate([test.positions for test in tests]))
    weights, units = rows.weights if rows.is_weighted else None, evidence_units(rows)
    answers, truth = [test.answers for test in tests], np.concatenate([t.truth for t in tests])
    acceptance = replace(
        Acceptance.of(answers, truth, weights, units),
        accuracy=model.promise,
        caution=model.settings.caution,
    )
    calibration = None
    if len(tests) == 1:
        calibration = Calibration.of(answers[0].probabilities, truth, weights, units)
        calibration = replace(calibration, codes=np.where(truth < 0, truth, rows.codes))
    every = np.arange(table.n_classes)
    blocks = [(test.answers, every if test.known is None else test.known) for test in tests]
    for_groups = GroupCalibration.of(blocks, table.n_classes, rows.codes, weights, units)
    return replace(
        model, acceptance=acceptance, calibration=calibration, group_calibration=for_groups
    )


def _strata(table: TrainingSet, importances: np.ndarray) -> np.ndarray:
    """(n,): what to deal evenly over the folds. That is each class, and each small level of the
    column that matters most among those with many such. A night's row finds all training rows of
    its level, and a held-out row must not find fewer since they share its fold."""
    for at in np.argsort(-importances):
        if importances[at] < _MIN_IMPORTANCE:
            break
        if table.schema.columns[at].kind not in ("category", "number"):
            continue
        cells = table.values[:, table.schema.slices[at].start]
        _, first, level, sizes = np.unique(cells, True, True, True)
        is_small = ((sizes > 1) & (sizes <= 2 * FOLDS))[level]
        if is_small.mean() >= _MIN_SMALL_SHARE:
            by_level = table.codes[first][level].astype(np.int64) * (len(first) + 1) + level + 1
            strata = np.where(is_small, by_level, table.codes.astype(np.int64) * (len(first) + 1))
            return np.unique(strata, return_inverse=True)[1]
    return table.codes


class _Repeats(NamedTuple):
    table: TrainingSet
    fit: Fitter
    with_figures: bool


def _quick(model: Model) -> Model:
    return model.with_settings(support_solver="auto", prove_optimal=False)


def _test_fold(repeats: _Repeats, fold: np.ndarray, executor: Executor = in_process) -> Test | None:
    table, train, test = repeats.table, np.flatnonzero(~fold), np.flatnonzero(fold)
    if len(np.unique(table.codes[train])) < 2:
        return None
    train = train[sample_rows(table.codes[train], MAX_TRAINING_ROWS, table.seed)]
    if table.times is None:  # The latest rows are all needed, to calibrate on.
        test = np.random.default_rng(table.seed).permutation(test)[:MAX_TEST_ROWS]
    model = repeats.fit(table.split(train, test)[0], executor)
    return tried(model, table, train, test, repeats.with_figures)


def _baselines(model: Model, training: TrainingSet, queries: TrainingSet) -> dict[str, np.ndarray]:
    """The counts of what a user has without us. The boosted trees give their own best sets."""
    truth, weights = queries.codes, queries.weights
    commonest = np.full(len(truth), np.bincount(training.codes, training.weights).argmax())
    sets = commonest[:, None] == np.arange(training.n_classes)
    counts = {COMMONEST: count_outcomes(truth, commonest, sets, None, weights)}
    if model.settings.traits.is_published:
        return counts
    training = training.take(sample_rows(training.codes, MAX_TRAINING_ROWS, training.seed))
    folds = folds_of(training.codes, units_of(training), training.times, 8, training.seed)
    training = replace(training, folds=folds, weights=training.weights / training.weights.mean())
    if (probabilities := plain_probabilities(training, queries.rows)) is not None:
        sets = expected_utility_sets(probabilities, model.settings.utility)
        counts[BOOSTED] = count_outcomes(truth, probabilities.argmax(axis=1), sets, None, weights)
    return counts

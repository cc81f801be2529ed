"""From training rows to a model."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.executor import Executor, in_process
from .._native.threads import one_thread
from ..columns.rows import Rows
from ..decisions.acceptance import Acceptance, check_level, rows_to_promise
from ..decisions.conformal import Calibration, rows_needed
from ..engines.registry import ENGINES
from ..engines.settings import Settings
from ..errors import CautiousWarning, InputError
from ..training.folds import in_one_group
from ..training.sampling import held_rows
from ..training.splitting import calibration_rows, held_part
from ..training.training_set import TrainingSet
from .fitted import Model
from .held_out import add_held_out_figures
from .profile import SAMPLE_ROWS, TrainingProfile

MAX_CLASSES = 1_000


class Promises(NamedTuple):
    """What rows kept out of the fit are to calibrate."""

    conformal: float | None = None  # the coverage of the conformal sets
    per_class: bool = False
    accept_accuracy: float | None = None


NO_PROMISES = Promises()


def fit_model(
    table: TrainingSet,
    settings: Settings,
    promises: Promises = NO_PROMISES,
    executor: Executor = in_process,
    validate: bool = True,
) -> Model:
    """A model of these rows. `validate` adds the held-out figures, which cost further fits."""
    check_class_count(table.classes)
    table = replace(table, codes=np.asarray(table.codes, np.int32), seed=settings.random_state)
    size = held_rows(table.schema.width)
    if settings.traits.samples_rows and table.remainder is None and len(table.codes) > 1.1 * size:
        table = held_part(table, size)
    training, calibrating = _split(table, promises)
    _warn_of_confined_classes(table.classes, training.codes, training.groups)
    model = fit_once(training, settings, executor, calibrating.rows if calibrating else None)
    if validate:
        model = add_held_out_figures(model, training, fit_once, executor)
    if calibrating is None:
        return model
    return promising(calibrated(model, calibrating.rows, calibrating.codes), *promises)


def calibrated(model: Model, rows: Rows, codes: np.ndarray) -> Model:
    """The model with what conformal sets and acceptance need, from rows kept out of its fit."""
    decisions = model.with_settings(support_solver="auto").decide(rows, "sets", prove_optimal=False)
    calibration = Calibration.of(decisions.probabilities, codes)
    promised = model.acceptance.accuracy if model.acceptance else None
    return replace(
        model,
        calibration=calibration,
        acceptance=replace(
            Acceptance.of(decisions, codes), accuracy=promised, caution=model.settings.caution
        ),
    )


def promising(
    model: Model, coverage: float | None, per_class: bool, accuracy: float | None
) -> Model:
    """A calibrated model whose results have the columns `conformal_set` and `accept`, if asked."""
    if coverage is not None and model.calibration:
        model.calibration.warn_if_short(model.classes, coverage, per_class)
        model = replace(model, conformal=(float(coverage), bool(per_class)))
    if accuracy is not None and model.acceptance:
        if shortfall := model.acceptance.shortfall(accuracy):
            warnings.warn(shortfall, CautiousWarning, stacklevel=3)
        model = replace(model, acceptance=replace(model.acceptance, accuracy=float(accuracy)))
    return model


def check_class_count(classes: np.ndarray) -> None:
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no class"
        raise InputError(f"The labels hold {found}. Training needs rows of two classes or more.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The labels hold {len(classes):,} classes, and the limit is {MAX_CLASSES:,}, since "
            "every pair of classes gets a model. Check that this is the label column, or merge "
            "classes."
        )


def _split(table: TrainingSet, promises: Promises) -> tuple[TrainingSet, TrainingSet | None]:
    """The rows to fit on, and any to calibrate on."""
    coverage, _, accuracy = promises
    needed = []
    if coverage is not None:
        check_level(coverage, "coverage")
        needed.append(rows_needed(coverage))
    if accuracy is not None:
        check_level(accuracy, "accuracy")
        needed.append(4 * rows_to_promise(accuracy))  # with room for a few errors
    if not needed:
        return table, None
    out = calibration_rows(table, max(needed), table.seed)
    return table.split(~out, out)


def _warn_of_confined_classes(classes: np.ndarray, codes: np.ndarray, groups: np.ndarray) -> None:
    confined = classes[in_one_group(codes, groups) & (np.bincount(codes) > 1)].tolist()
    if confined:
        named = ", ".join(map(repr, confined[:5])) + (" and more" if len(confined) > 5 else "")
        message = (
            f"Some classes have all their training rows in one group: {named}. Nothing shows how "
            "they vary between groups, so the model may be too sure of them. Add more groups."
        )
        warnings.warn(message, CautiousWarning, stacklevel=4)


def fit_once(
    training: TrainingSet, settings: Settings, executor: Executor, kept_out: Rows | None = None
) -> Model:
    """One plain fit, with no calibration and no held-out figures."""
    with one_thread():
        fit = ENGINES[settings.traits.engine].fit(training, settings, executor, kept_out)
    groups = training.groups.astype(np.int32) if training.is_grouped else None
    profile = replace(
        TrainingProfile.learn(
            training.schema, training.rows, training.codes, groups, times=training.times
        ),
        importances=fit.importances,
        n_further_rows=training.remainder.n_rows if training.remainder else 0,
    )
    parts = fit.predictor, fit.weights, fit.choice, profile
    rows = training.rows
    framed = None if rows.frame is None else rows[:: len(rows) // SAMPLE_ROWS + 1]
    return Model(training.schema, training.classes, settings, *parts, framed_rows=framed)

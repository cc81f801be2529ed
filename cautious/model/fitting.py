"""From training rows to a model."""

import warnings
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._native.executor import Executor, in_process
from .._native.threads import one_thread
from ..columns.rows import Rows
from ..decisions.acceptance import check_level, rows_to_promise
from ..decisions.conformal import rows_needed
from ..engines.registry import ENGINES
from ..engines.settings import Settings
from ..errors import CautiousWarning, InputError
from ..progress import part
from ..training.folds import in_one_group
from ..training.sampling import held_part
from ..training.splitting import calibration_rows
from ..training.training_set import TrainingSet
from . import held_out
from .fitted import Model
from .profile import SAMPLE_ROWS, TrainingProfile
from .recency import choose_half_life, favouring_recent

MAX_CLASSES = 1_000


class Promises(NamedTuple):
    """What rows kept out of a fit are to calibrate."""

    conformal: float | None = None  # the coverage of the conformal sets
    per_class: bool = False
    accept_accuracy: float | None = None

    def rows_needed(self) -> int:
        """The fewest calibration rows, with room for a few errors; 0 if nothing is promised."""
        needed = [0]
        if self.conformal is not None:
            check_level(self.conformal, "coverage")
            needed.append(max(rows_needed(self.conformal), 1))
        if self.accept_accuracy is not None:
            check_level(self.accept_accuracy, "accuracy")
            needed.append(4 * rows_to_promise(self.accept_accuracy))
        return max(needed)

    def made_by(self, model: Model) -> Model:
        """The calibrated model, whose results have the columns `conformal_set` and `accept`."""
        if self.conformal is not None:
            model = model.with_coverage(self.conformal, self.per_class)
        return model if self.accept_accuracy is None else model.with_promise(self.accept_accuracy)


NO_PROMISES = Promises()


def fit_model(
    table: TrainingSet,
    settings: Settings,
    promises: Promises = NO_PROMISES,
    executor: Executor = in_process,
    validate: bool = True,
) -> Model:
    """A model of these rows. `validate` adds the held-out figures, which may cost further fits."""
    check_class_count(table.classes)
    table = replace(table, codes=np.asarray(table.codes, np.int32), seed=settings.random_state)
    if settings.traits.samples_rows and table.remainder is None:
        table = held_part(table)
    _warn_of_confined_classes(table.classes, table.codes, table.groups)
    if table.times is not None:
        model = _fit_for_later_rows(table, settings, promises, executor, validate)
    elif needed := promises.rows_needed():
        model = _fit_beside_calibration_rows(table, settings, needed, executor, validate)
    else:
        with part(held_out.share_of_first_fit(len(table.codes)) if validate else 1):
            model = fit_once(table, executor, settings)
        model = cross_validated(model, table, executor) if validate else model
    return promises.made_by(model)


def cross_validated(model: Model, table: TrainingSet, executor: Executor) -> Model:
    """A model of all these rows, with held-out figures. Its tests also calibrate a promise."""
    if not (tests := _cross_validate(model, table, executor)):
        return model
    model = held_out.with_held_out_figures(model, tests)
    return replace(held_out.calibrated_by(model, table, tests), calibration=None)


def _fit_for_later_rows(
    table: TrainingSet, settings: Settings, promises: Promises, executor: Executor, validate: bool
) -> Model:
    """A fit on the earlier rows is tested on the latest, as the model will be on later nights. The
    model then learns from all rows, since the newest are worth the most, and takes over that test.
    """
    with one_thread():
        half_life = None if settings.traits.is_published else choose_half_life(table)
    fit, needed = partial(fit_once, settings=settings, half_life=half_life), promises.rows_needed()
    latest = [calibration_rows(table, needed, table.seed)] if needed or validate else []
    with part(0.5):
        tests = held_out.repeat_fit(table, latest, fit, executor, validate, spread=False)
    if needed and not tests:
        raise InputError(
            "All but the latest rows are of one class, so nothing can be promised about later "
            "ones. Train on rows of a longer time, or without a promise."
        )
    model = fit(table, executor)
    if not tests:
        return model
    model = held_out.calibrated_by(model, table, tests)
    if model.calibration and promises.conformal:
        model = replace(model, calibration=model.calibration.within_reach(promises.conformal))
    return held_out.with_held_out_figures(model, tests) if validate else model


def _fit_beside_calibration_rows(
    table: TrainingSet, settings: Settings, needed: int, executor: Executor, validate: bool
) -> Model:
    """The model never sees them, so its promises hold exactly for rows that are like them."""
    kept_out = calibration_rows(table, needed, table.seed)
    train, test = np.flatnonzero(~kept_out), np.flatnonzero(kept_out)
    if not len(test):
        raise InputError("There are too few rows to keep any out for a promise. Give more rows.")
    training = table.take(train)
    is_enough = len(test) >= held_out.ENOUGH_TEST_ROWS
    with part(held_out.share_of_first_fit(len(train)) if validate and not is_enough else 1):
        model = fit_once(training, executor, settings, kept_out=table.rows[test])
    tests = [held_out.tried(model, table, train, test, validate and is_enough)]
    model = held_out.calibrated_by(model, table, tests)
    if validate and not is_enough:
        tests = _cross_validate(model, training, executor)
    return held_out.with_held_out_figures(model, tests) if validate and tests else model


def _cross_validate(model: Model, table: TrainingSet, executor: Executor) -> list[held_out.Test]:
    settings, importances = model.settings, model.profile.importances
    folds = held_out.folds_to_test(table, np.empty(0) if importances is None else importances)
    fit = partial(fit_once, settings=settings)
    # An encoder's vectors are cached in this process.
    return held_out.repeat_fit(table, folds, fit, executor, True, not settings.text_encoder)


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
    training: TrainingSet,
    executor: Executor,
    settings: Settings,
    half_life: float | None = None,
    kept_out: Rows | None = None,
) -> Model:
    """One plain fit, with no calibration and no held-out figures."""
    weighted = favouring_recent(training, half_life)
    with one_thread():
        fit = ENGINES[settings.traits.engine].fit(weighted, settings, executor, kept_out)
    if half_life is not None:
        n_rows = round(half_life * len(training.codes))
        fit.choice["description"] += f"; older rows count less, by half for every {n_rows:,}"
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
    return Model(
        training.schema,
        training.classes,
        settings,
        *parts,
        framed_rows=framed,
        class_table=training.class_table,
    )

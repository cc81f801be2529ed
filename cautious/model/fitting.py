"""From training rows to a model."""

import warnings
from dataclasses import replace

import numpy as np

from .._native.executor import Executor, in_process
from .._native.threads import one_thread
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..decisions.acceptance import Acceptance, check_level, rows_to_promise
from ..decisions.conformal import Calibration, rows_needed
from ..engines.settings import Settings
from ..errors import CautiousWarning, InputError
from ..training.examples import Examples, Remainder, held_rows
from ..training.folds import in_one_group
from ..training.splitting import calibration_rows, held_part
from .fitted import Model
from .held_out import add_held_out_figures
from .presets import fit_default, fit_paper
from .profile import TrainingProfile

MAX_CLASSES = 1_000


def fit_model(
    schema: Schema,
    rows: Rows,
    classes: np.ndarray,
    codes: np.ndarray,
    settings: Settings,
    groups: np.ndarray | None = None,
    conformal: float | None = None,
    per_class: bool = False,
    validate: bool = True,
    executor: Executor = in_process,
    *,
    accept_accuracy: float | None = None,
    times: np.ndarray | None = None,
    remainder: Remainder | None = None,
) -> Model:
    """Fit on `rows`, whose classes are `classes[codes]`, and on the `remainder` of a large table.

    `conformal` is a coverage to calibrate for, and `accept_accuracy` an accuracy to promise, both
    on rows kept out of the fit. `validate` adds the held-out figures, which cost further fits.
    """
    check_class_count(classes)
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    examples = Examples(
        schema, rows, classes, np.asarray(codes, np.int32), groups, times, remainder
    )
    if (
        settings.preset != "paper"
        and remainder is None
        and len(rows) > 1.1 * held_rows(schema.width)
    ):
        examples = held_part(examples, held_rows(schema.width))
    training, calibrating = _split(examples, conformal, accept_accuracy, settings.random_state)
    if training.groups is not None:
        _warn_of_confined_classes(classes, training.codes, training.groups)
    kept_out = None if calibrating is None else examples.rows[calibrating]
    model = fit_examples(training, settings, executor, kept_out)
    if validate:
        model = add_held_out_figures(model, training, fit_examples, executor)
    if calibrating is None:
        return model
    queries = examples.as_queries(calibrating, training)
    model = calibrated(model, queries, examples.codes[calibrating])
    return promising(model, conformal, per_class, accept_accuracy)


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


def _split(
    examples: Examples, coverage: float | None, accuracy: float | None, seed: int
) -> tuple[Examples, np.ndarray | None]:
    """The rows to fit on, and the positions of any to calibrate on."""
    needed = []
    if coverage is not None:
        check_level(coverage, "coverage")
        needed.append(rows_needed(coverage))
    if accuracy is not None:
        check_level(accuracy, "accuracy")
        needed.append(4 * rows_to_promise(accuracy))  # with room for a few errors
    if not needed:
        return examples, None
    out = calibration_rows(examples, max(needed), seed)
    return examples.take(~out, examples.remainder), np.flatnonzero(out)


def _warn_of_confined_classes(classes: np.ndarray, codes: np.ndarray, groups: np.ndarray) -> None:
    confined = classes[in_one_group(codes, groups) & (np.bincount(codes) > 1)].tolist()
    if confined:
        named = ", ".join(map(repr, confined[:5])) + (" and more" if len(confined) > 5 else "")
        message = (
            f"Some classes have all their training rows in one group: {named}. Nothing shows how "
            "they vary between groups, so the model may be too sure of them. Add more groups."
        )
        warnings.warn(message, CautiousWarning, stacklevel=4)


def fit_examples(
    examples: Examples, settings: Settings, executor: Executor, kept_out: Rows | None = None
) -> Model:
    """One plain fit, with no calibration and no held-out figures."""
    with one_thread():
        if settings.preset == "paper":
            fit = fit_paper(examples, executor)
        else:
            fit = fit_default(examples, settings, executor, kept_out)
    profile = replace(
        TrainingProfile.learn(examples.schema, examples.rows, examples.codes, examples.groups),
        importances=fit.importances,
        n_further_rows=examples.remainder.n_rows if examples.remainder else 0,
    )
    parts = fit.predictor, fit.weights, fit.choice, profile
    return Model(examples.schema, examples.classes, settings, *parts)

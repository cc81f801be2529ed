"""From training rows to a model."""

import warnings
from dataclasses import replace

import numpy as np

from .._native.executor import Executor, in_process
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..errors import CautiousWarning, InputError
from ..features.folds import in_one_group
from ..pairs.models import TrainingRows, fit_pairs
from .conformal import Calibration, check_coverage, split_off_calibration_rows
from .design_predictor import DesignPredictor
from .fitted import Model
from .held_out import add_held_out_figures
from .presets import paper_recipe, tuned_recipe
from .profile import TrainingProfile
from .settings import Settings

MAX_CLASSES = 200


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
) -> Model:
    """Fit on `rows`, whose classes are `classes[codes]`.

    `conformal` is a coverage to calibrate for, on rows kept out of the fit. `validate` adds the
    held-out figures, which cost further fits.
    """
    check_class_count(classes)
    codes = np.asarray(codes, dtype=np.int32)
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    if conformal is None:
        if groups is not None:
            _warn_of_confined_classes(classes, codes, groups)
        model = _fit(schema, rows, classes, codes, groups, settings, executor)
        return (
            add_held_out_figures(model, rows, codes, groups, _fit, executor) if validate else model
        )
    check_coverage(conformal)
    out = split_off_calibration_rows(codes, groups, conformal, settings.random_state)
    rest = None if groups is None else groups[~out]
    model = fit_model(
        schema,
        rows[~out],
        classes,
        codes[~out],
        settings,
        rest,
        validate=validate,
        executor=executor,
    )
    calibration = Calibration.of(model.probabilities(rows[out]), codes[out])
    calibration.warn_if_short(classes, conformal, per_class)
    return replace(model, calibration=calibration, conformal=(float(conformal), bool(per_class)))


def check_class_count(classes: np.ndarray) -> None:
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no class"
        raise InputError(f"The labels hold {found}. Training needs rows of two classes or more.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The labels hold {len(classes):,} classes, and the limit is {MAX_CLASSES}, since "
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


def _fit(
    schema: Schema,
    rows: Rows,
    classes: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray | None,
    settings: Settings,
    executor: Executor = in_process,
) -> Model:
    values, counts = rows.values, schema.category_counts
    if settings.preset == "paper":
        recipe = paper_recipe(values, counts, len(classes))
    else:
        recipe = tuned_recipe(values, counts, codes, groups, settings, executor)
    features, penalty, weights, choice = recipe
    coefficients = fit_pairs(
        TrainingRows(features.training_design(values), codes), penalty, executor
    )
    predictor = DesignPredictor(features, values, codes, penalty, coefficients)
    profile = TrainingProfile.learn(schema, rows, codes, groups)
    return Model(schema, classes, settings, predictor, weights, choice, profile)

"""From training rows to the paper's model."""

import math

import numpy as np

from ..._native.executor import Executor
from ...columns.rows import Rows
from ...errors import InputError
from ...pairs.models import TrainingRows, fit_pairs
from ...training.training_set import TrainingSet
from ...training.weights import repeated_by_weight
from ..predictor import Choice, Fit
from ..settings import Settings
from .feature_map import FeatureMap
from .predictor import DesignPredictor
from .scaling import Scaling

# Each pair keeps a square matrix of the features: 2 GB in all at most.
MAX_FEATURES, MAX_CELLS, MAX_CLASSES = 2_000, 250_000_000, 200


def fit(table: TrainingSet, settings: Settings, executor: Executor, kept_out: Rows | None) -> Fit:
    table = repeated_by_weight(table)
    values, codes, n_classes = table.values, table.codes, table.n_classes
    if n_classes > MAX_CLASSES:
        raise InputError(
            f"The labels hold {n_classes:,} classes, and the limit is {MAX_CLASSES} under the "
            "paper's preset, where every pair has a model of its own. Use the default preset."
        )
    scaling = Scaling.min_max(values, table.schema.category_counts)
    widest = min(MAX_FEATURES, math.isqrt(MAX_CELLS // math.comb(n_classes, 2)))
    if scaling.width > widest:
        raise InputError(
            f"With {n_classes} classes, the paper's preset takes at most {widest:,} features, and "
            f"there are {scaling.width:,}. Use the default preset, or drop some columns."
        )
    features = FeatureMap(n_classes, scaling, np.ones(scaling.width))
    coefficients = fit_pairs(TrainingRows(features.training_design(values), codes), 1.0, executor)
    choice = Choice(features="linear", penalty=1.0, description="linear features, penalty 1")
    return Fit(DesignPredictor(features, values, codes, 1.0, coefficients), (1.0, 1.0), choice)

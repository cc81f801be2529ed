"""What each preset makes of the training rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.executor import Executor
from ..columns import cells
from ..columns.names import require
from ..columns.rows import Rows
from ..engines.blended.predictor import fit_blended
from ..engines.paper.feature_map import FeatureMap
from ..engines.paper.predictor import DesignPredictor
from ..engines.paper.scaling import Scaling
from ..engines.predictor import Predictor, Weights
from ..engines.settings import Settings
from ..errors import InputError
from ..pairs.models import TrainingRows, fit_pairs
from ..training.copies import RepeatedRows, copy_groups, joined_groups
from ..training.folds import in_one_group, sample_rows
from ..training.splitting import folds_of
from ..training.training_set import GivenModels, TrainingSet
from .fitted import Choice

FOLDS, FOLDS_IF_LARGE, LARGE = 5, 4, 10_000
# Rows × classes, since every source holds that many held-out scores
SCORE_CELLS = 20_000_000
# Under the paper's preset each pair keeps a square matrix of the features: 2 GB in all at most.
WIDEST_PAPER, PAPER_CELLS, MAX_PAPER_CLASSES = 2_000, 250_000_000, 200


class Fit(NamedTuple):
    predictor: Predictor
    weights: Weights
    choice: Choice
    importances: np.ndarray | None = None


def fit_paper(table: TrainingSet, executor: Executor) -> Fit:
    values, codes, n_classes = table.rows.values, table.codes, len(table.classes)
    if n_classes > MAX_PAPER_CLASSES:
        raise InputError(
            f"The labels hold {n_classes:,} classes, and the limit is {MAX_PAPER_CLASSES} under "
            "the "
            "paper's preset, where every pair has a model of its own. Use the default preset."
        )
    scaling = Scaling.min_max(values, table.schema.category_counts)
    widest = min(WIDEST_PAPER, math.isqrt(PAPER_CELLS // math.comb(n_classes, 2)))
    if scaling.width > widest:
        raise InputError(
            f"With {n_classes} classes, the paper's preset takes at most {widest:,} features, and "
            f"there are {scaling.width:,}. Use the default preset, or drop some columns."
        )
    features = FeatureMap(n_classes, scaling, np.ones(scaling.width))
    coefficients = fit_pairs(TrainingRows(features.training_design(values), codes), 1.0, executor)
    predictor = DesignPredictor(features, values, codes, 1.0, coefficients)
    return Fit(predictor, (1.0, 1.0), _choice("linear", 1.0, "linear features, penalty 1"))


def fit_default(
    table: TrainingSet, settings: Settings, executor: Executor, kept_out: Rows | None = None
) -> Fit:
    """`kept_out` are rows that the remainder must have no copy of, besides the table."""
    n_classes = len(table.classes)
    copies = copy_groups(table.schema, table.rows)
    once = np.sort(np.unique(copies * n_classes + table.codes, return_index=True)[1])
    once = once[sample_rows(table.codes[once], SCORE_CELLS // n_classes, settings.random_state)]
    distinct = table if len(once) == len(copies) else table.take(once)
    codes, groups = distinct.codes.astype(np.int64), distinct.groups
    # Held out whole, such a class would teach the blend that a low score speaks for it.
    freed = in_one_group(codes, groups)[codes] & distinct.is_grouped
    groups = np.where(freed, groups.max() + 1 + np.arange(len(codes)), groups)
    units = joined_groups(copies[once], groups)
    n_folds, seed = FOLDS if len(codes) <= LARGE else FOLDS_IF_LARGE, settings.random_state
    held = [table.rows, *([kept_out] if kept_out else [])] if table.remainder else []
    positions = None if settings.scores is None else _score_positions(table, settings.scores)
    training = replace(
        distinct,
        codes=codes,
        groups=units,
        weights=distinct.weights / distinct.weights.mean(),
        folds=folds_of(codes, units, distinct.times, n_folds, seed),
        seed=seed,
        given=GivenModels(settings.text_encoder, settings.estimator, positions),
        kept_out=np.unique(np.concatenate([rows.fingerprints() for rows in held] or [_NO_PRINTS])),
    )
    predictor, weights, importances, held_out = fit_blended(training, settings.utility, executor)
    tested = training.tested
    repeated = RepeatedRows.learn(
        table.rows, table.codes, copies, held_out[tested], copies[once][tested]
    )
    sources = ", ".join(predictor.ensemble.sources)
    choice = _choice(sources, predictor.pairs.penalty, f"a blend of {sources}")
    return Fit(replace(predictor, repeated=repeated), weights, choice, importances)


_NO_PRINTS = np.empty(0, np.uint64)


def _score_positions(table: TrainingSet, prefix: str) -> np.ndarray:
    columns = table.schema.columns
    wanted = [f"{prefix}{label}" for label in table.classes.tolist()]
    remedy = (
        f"Scores need a column of numbers for each class, named {cells.quote(prefix)} and the "
        "class."
    )
    found = require([column.name for column in columns], wanted, "The input", remedy)
    if others := [columns[at].name for at in found if columns[at].kind != "number"]:
        raise InputError(f"The scores in {cells.quote_all(others)} are no numbers. {remedy}")
    positions = np.array([table.schema.slices[at].start for at in found])
    if (table.rows.values[:, positions] < 0).any():
        raise InputError(
            f"Some scores in the columns that start with {cells.quote(prefix)} are negative. They "
            "must be probabilities, not margins or logarithms."
        )
    return positions


def _choice(features: str, penalty: float, description: str) -> Choice:
    return {"features": features, "penalty": penalty, "description": description}

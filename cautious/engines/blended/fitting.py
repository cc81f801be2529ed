"""From training rows to the default model."""

from dataclasses import replace

import numpy as np

from ..._native.executor import Executor
from ...columns import cells
from ...columns.names import require
from ...columns.rows import Rows
from ...errors import InputError
from ...metrics import set_utility
from ...novelty.idle_columns import IdleColumns
from ...novelty.importance import column_importances
from ...novelty.widths import Novelty, leads_of
from ...sources.ensemble import Ensemble
from ...sources.weighing import BLEND_CELLS, Weighing
from ...training.copies import RepeatedRows, copy_groups, joined_groups
from ...training.folds import in_one_group, sample_rows
from ...training.splitting import folds_of
from ...training.training_set import GivenModels, TrainingSet
from ..ceiling import Ceiling
from ..predictor import Choice, Fit, Weights
from ..settings import Settings
from .evidence import ScoreEvidence, ScorePairs
from .predictor import BlendedPredictor

FOLDS, FOLDS_IF_LARGE, LARGE = 5, 4, 10_000
# Rows × classes, since every source holds that many held-out scores
SCORE_CELLS = 20_000_000
WEIGHT_FACTORS = (1.0, 1.1, 1.2, 1.35, 1.5, 1.75)
# With times, the blend's biases make up for sources that had not seen the latest rows. The final
# sources have, and so need only this share of them.
KEPT_BIAS = 0.5
_NO_PRINTS = np.empty(0, np.uint64)


def fit(table: TrainingSet, settings: Settings, executor: Executor, kept_out: Rows | None) -> Fit:
    """`kept_out` are rows that the remainder must have no copy of, besides the table."""
    n_classes = len(table.classes)
    copies = copy_groups(table.schema, table.rows)
    _, first, alike = np.unique(
        copies * n_classes + table.codes, return_index=True, return_inverse=True
    )
    once = np.sort(first)
    once = once[sample_rows(table.codes[once], SCORE_CELLS // n_classes, settings.random_state)]
    distinct = table if len(once) == len(copies) else table.take(once)
    row_weights = (np.bincount(alike, table.weights) / np.bincount(alike))[alike[once]]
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
        weights=row_weights / row_weights.mean(),
        folds=folds_of(codes, units, distinct.times, n_folds, seed),
        seed=seed,
        given=GivenModels(settings.text_encoder, settings.estimator, positions),
        kept_out=np.unique(np.concatenate([rows.fingerprints() for rows in held] or [_NO_PRINTS])),
    )
    predictor, weights, importances, held_out = _fit_parts(training, settings.utility, executor)
    tested = training.tested
    repeated = RepeatedRows.learn(table, copies, held_out[tested], copies[once][tested])
    sources = ", ".join(predictor.ensemble.sources)
    choice = Choice(
        features=sources, penalty=predictor.pairs.penalty, description=f"a blend of {sources}"
    )
    judged = _rows_to_judge(training)
    predictor = replace(predictor, repeated=repeated)
    return Fit(predictor, weights, choice, importances, (once[judged], held_out[judged]))


def _fit_parts(
    training: TrainingSet, utility: str, executor: Executor
) -> tuple[BlendedPredictor, Weights, np.ndarray, np.ndarray]:
    """The predictor, its weights, the columns' importances and the held-out log probabilities."""
    codes, n_classes = training.codes, training.n_classes
    judged = _rows_to_judge(training)
    weighing = Weighing(training, judged)
    ensemble, held_out = Ensemble.fit(training, weighing, executor)
    users = [name for name, one in ensemble.sources.items() if one.is_users]
    blend, log_probabilities = weighing.blend(held_out, users)
    code_columns = {at for one in ensemble.sources.values() for at in one.code_columns()}
    exact = {
        at for one in ensemble.sources.values() for at in one.exact_columns(training.schema.width)
    }
    ensemble = ensemble.only(set(blend.names))
    held_out = {name: held_out[name] for name in ensemble.sources}

    def probabilities(rows: Rows) -> np.ndarray:
        return np.exp(blend.log_probabilities(ensemble.scores(rows), len(rows)))

    importances = column_importances(training.schema, training.rows, probabilities, training.seed)
    leads = leads_of(log_probabilities)
    novelty, rows, widths = Novelty.fit(training, held_out, leads, importances, code_columns)
    pairs = ScorePairs.fit(log_probabilities[judged], codes[judged], utility)
    if not training.tested.all():
        blend = replace(blend, biases=blend.biases * KEPT_BIAS)
    predictor = BlendedPredictor(
        ensemble,
        blend,
        novelty,
        pairs,
        IdleColumns.fit(training, importances, exact),
        ceiling=Ceiling(),
    )
    step = len(rows) * n_classes // BLEND_CELLS + 1
    weights = _best_weights(pairs, log_probabilities[rows[::step]], widths[::step], utility)
    return predictor, weights, importances, log_probabilities


def _best_weights(
    pairs: ScorePairs, log_probabilities: np.ndarray, widths: np.ndarray, utility: str
) -> Weights:
    """Equal weights, so that the evidence alone names the kind of doubt. A small width raises the
    winner's support, so they may have to exceed the pairs' own. They are judged by the expected
    utility, which is far less noisy than the labels."""
    evidence = ScoreEvidence(pairs, log_probabilities, widths, 1e-3, by_grid=False)

    def expected(weight: float) -> float:
        sets = evidence.sets((weight, weight), prove_optimal=False)
        return (np.exp(log_probabilities) * sets).sum(axis=1) @ set_utility(
            sets.sum(axis=1), utility
        )

    best = max((round(factor * pairs.weights[0], 2) for factor in WEIGHT_FACTORS), key=expected)
    return best, best


def _rows_to_judge(training: TrainingSet) -> np.ndarray:
    """The tested rows whose class the other folds have. No fit could have got the rest right."""
    cells = training.codes * (training.folds.max() + 2) + training.folds + 1
    elsewhere = np.bincount(training.codes)[training.codes] > np.bincount(cells)[cells]
    judged = training.tested & elsewhere
    return np.flatnonzero(judged if judged.any() else training.tested)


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

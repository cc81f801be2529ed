"""What a preset makes of the training rows: the feature map, the penalty and the weights."""

import math
from typing import NamedTuple

import numpy as np

from .._native.executor import Executor
from ..errors import InputError
from ..features.folds import assign_folds, in_one_group, sample_rows
from ..features.forest import grow_forests
from ..features.kernel_ridge import fit_kernels
from ..features.novelty import Novelty, held_out_distances
from ..features.scaling import Scaling
from .feature_map import FeatureMap
from .fitted import Choice
from .inference import Weights
from .settings import Settings
from .tuning import CANDIDATES, FOLDS, LINEAR, Sample, choose_features, choose_weights

# Many folds cost the kernels little, and keep the held-out scores close to the final ones.
SCORE_FOLDS, SCORE_FOLDS_IF_LARGE, LARGE = 20, 8, 2_500
ANCHORS = 4_000
SAMPLE_ROWS, SAMPLE_CLASSES = 4_000, 20
# Linear features cost pairs × width². Past both limits, columns only reach the kernels and trees.
ALWAYS_LINEAR, LINEAR_CELLS = 100, 200_000
# Under the paper's preset each pair keeps a square matrix of the features: 2 GB in all at most.
WIDEST_PAPER, PAPER_CELLS = 2_000, 250_000_000
# Fewer rows cannot tell candidates apart.
FEWEST_ROWS = 12


class Recipe(NamedTuple):
    features: FeatureMap
    penalty: float
    weights: Weights
    choice: Choice


def paper_recipe(values: np.ndarray, category_counts: np.ndarray, n_classes: int) -> Recipe:
    scaling = Scaling.min_max(values, category_counts)
    widest = min(WIDEST_PAPER, math.isqrt(PAPER_CELLS // math.comb(n_classes, 2)))
    if scaling.width > widest:
        raise InputError(
            f"With {n_classes} classes, the paper's preset takes at most {widest:,} features, and "
            f"there are {scaling.width:,}. Use the default preset, or drop some columns."
        )
    features = FeatureMap(n_classes, scaling, np.ones(scaling.width))
    return Recipe(features, 1.0, (1.0, 1.0), _describe("linear", 1.0))


def tuned_recipe(
    values: np.ndarray,
    category_counts: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray | None,
    settings: Settings,
    executor: Executor,
) -> Recipe:
    if groups is not None:
        # Held out whole, such a class would teach its pairs that a low score speaks for it.
        freed = in_one_group(codes, groups)[codes]
        groups = np.where(freed, groups.max() + 1 + np.arange(len(codes)), groups)
    seed, n_classes = settings.random_state, int(codes.max()) + 1
    scaling = Scaling.robust(values, category_counts)
    scaled = scaling.apply(values)
    n_folds = SCORE_FOLDS if len(codes) <= LARGE else SCORE_FOLDS_IF_LARGE
    folds = assign_folds(codes, groups, n_folds, seed)
    anchors = sample_rows(codes, ANCHORS, seed)
    standard, tempered = _stretches(scaled[anchors], len(scaling.numbers))
    novelty = Novelty.fit(scaled, standard, anchors, folds)

    grown = grow_forests(scaled, codes, groups, seed, executor)
    shapes = [(False, tempered * np.sqrt(grown.relevance)), (True, tempered)]
    kernels, kernel_scores = fit_kernels(scaled, codes, folds, shapes, seed, executor)
    scores = np.stack([*grown.held_out_scores, *kernel_scores], axis=2, dtype=np.float32)
    # For the same reason, the only row of a class takes the scores of the fits that saw it.
    lone = np.bincount(codes)[codes] == 1
    every = FeatureMap(n_classes, scaling, None, tuple(grown.forests), tuple(kernels))
    scores[lone] = every.design(values[lone], values, 1.0).scores

    rows, classes = _tuning_rows(codes, seed)
    sample = Sample(
        scaled[rows] * tempered,
        scores[rows][:, classes],
        novelty.widths(held_out_distances(scaled, standard, anchors, folds, rows)),
        np.searchsorted(classes, codes[rows]),
        folds[rows] % FOLDS,
    )
    widest = max(ALWAYS_LINEAR, math.isqrt(LINEAR_CELLS // math.comb(n_classes, 2)))
    candidates = [c for c in CANDIDATES if not c.linear or scaling.width <= widest]
    if len(codes) < FEWEST_ROWS and LINEAR in candidates:
        candidates = [LINEAR]
    best, penalty = choose_features(sample, candidates, executor)
    weights = choose_weights(sample, best, penalty, settings.utility, executor)
    chosen = range(scores.shape[2])[best.scores]
    features = FeatureMap(
        n_classes,
        scaling,
        tempered * best.linear if best.linear else None,
        tuple(forest for place, forest in enumerate(grown.forests) if place in chosen),
        tuple(
            kernel for place, kernel in enumerate(kernels, len(grown.forests)) if place in chosen
        ),
        np.ascontiguousarray(scores[:, :, best.scores]) if chosen else None,
        novelty,
    )
    return Recipe(features, penalty, weights, _describe(best.name, penalty))


def _stretches(scaled: np.ndarray, n_numbers: int) -> tuple[np.ndarray, np.ndarray]:
    """Two ways to put the columns on one scale, both near 1 / standard deviation.

    The first, for the distance feature, is milder only on columns that are mostly one value, where
    any other value would look far. The second, for fitting, is milder on all with long tails.
    """
    deviations, ranges = scaled.std(axis=0), np.ptp(scaled, axis=0)
    tempered = np.maximum(deviations, ranges / 8)
    sparse = np.ptp(np.quantile(scaled, [0.1, 0.9], axis=0), axis=0) == 0
    scales = np.array([np.where(sparse, tempered, deviations), tempered])
    scales[:, n_numbers:] = 0.5  # The standard deviation of an even split.
    standard, tempered = 1 / np.where(scales > 1e-12, scales, 1.0)
    return standard, tempered


def _tuning_rows(codes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A sample of rows from a sample of classes, since the work grows with the number of pairs."""
    shares = np.bincount(codes) / len(codes)
    size = min(len(shares), SAMPLE_CLASSES)
    classes = np.sort(np.random.default_rng(seed).choice(len(shares), size, False, shares))
    rows = np.flatnonzero(np.isin(codes, classes))
    return rows[sample_rows(codes[rows], SAMPLE_ROWS, seed)], classes


def _describe(features: str, penalty: float) -> Choice:
    description = f"{features} features, penalty {penalty:g}"
    return {"features": features, "penalty": penalty, "description": description}

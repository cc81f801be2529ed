"""Pairs that each see a whole design matrix: the paper's preset, and every model of format 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from ..._native.named_arrays import NamedArrays, stored
from ...columns.rows import Rows
from ...decisions.correction import Correction
from ...decisions.decisions import Decisions, most_probable_member, reasons
from ...pairs.coupling import CLIP, couple
from ...pairs.design import Design
from ...pairs.models import PairModels, TrainingRows
from ...pairs.supports import Supports, quadruples_of
from ...preorder.solving import solve
from ..ceiling import Capped, Ceiling
from ..predictor import Weights
from ..settings import Settings
from .feature_map import FeatureMap
from .inference import doubts, top_preorders

# A block holds at most this many numbers in its widest array, and this many rows.
BLOCK_CELLS, BLOCK_ROWS = 2_000_000, 10_000


@dataclass(eq=False)
class DesignPredictor(NamedArrays):
    """The likelihoods read the training rows, so it holds them all."""

    engine: ClassVar[str] = "design"

    features: FeatureMap = stored("features")
    values: np.ndarray = stored("values")
    codes: np.ndarray = stored("codes")
    penalty: float = stored("penalty")
    coefficients: np.ndarray = stored("coefficients")  # (P, d)
    # The paper's probabilities stand, but where they are sure of a row outside training's range.
    ceiling: Ceiling = stored("ceiling", Ceiling(min_probability=0.8))

    @cached_property
    def pair_models(self) -> PairModels:
        design = self.features.training_design(self.values)
        return PairModels(TrainingRows(design, self.codes), self.penalty, self.coefficients)

    @cached_property
    def _range(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each column in training. The code of an unseen level lies below it."""
        return np.fmin.reduce(self.values), np.fmax.reduce(self.values)

    def block_rows(self, every_pair: bool) -> int:
        widest = max(*self.coefficients.shape, self.values.shape[1])
        return min(max(BLOCK_CELLS // widest, 64), BLOCK_ROWS)

    def evidence(self, rows: Rows, settings: Settings, correction: Correction) -> "DesignEvidence":
        by_grid = settings.support_solver == "grid"
        tilt = correction.temperature, correction.biases(self.features.n_classes)
        supports = Supports(
            self.pair_models, self._design(rows), settings.tolerance, by_grid, *tilt
        )
        is_outside = (rows.values < self._range[0]) | (rows.values > self._range[1])
        return DesignEvidence(
            supports, self.ceiling, np.asarray(is_outside.any(axis=1)), correction
        )

    def fitted_probabilities(self, rows: Rows) -> np.ndarray:
        return couple(self._design(rows).margins(self.coefficients), self.features.n_classes)

    def mean_errors(self) -> np.ndarray:
        models = self.pair_models
        fits = zip(models.pairs, self.coefficients, strict=True)
        return np.array([expit(-(models.training.signed(*p) @ beta)).mean() for p, beta in fits])

    def unknown_words(self, rows: Rows) -> None:
        return None

    def __getstate__(self) -> dict[str, Any]:
        """Without the prepared pairs, which are large and quick to rebuild."""
        return {name: part for name, part in vars(self).items() if name != "pair_models"}

    def _design(self, rows: Rows) -> Design:
        return self.features.design(rows.values, self.values, self.penalty)


class DesignEvidence:
    def __init__(
        self, supports: Supports, ceiling: Ceiling, is_outside: np.ndarray, correction: Correction
    ) -> None:
        self._supports, self.margins = supports, supports.margins
        self._ceiling, self._is_outside, self._correction = ceiling, is_outside, correction

    @cached_property
    def _coupled(self) -> np.ndarray:
        return couple(self._supports.fitted_margins, self._supports.n_classes)

    @cached_property
    def _uncorrected(self) -> np.ndarray:
        return np.log(np.maximum(self._coupled, CLIP**2))

    @cached_property
    def capped(self) -> Capped:
        fitted = self._coupled
        if not self._correction.keeps_odds:
            fitted = np.exp(self._correction.among_known(self._uncorrected))
        is_sure = fitted.max(axis=1) > self._ceiling.min_probability
        rows = np.flatnonzero(self._is_outside & is_sure)
        epistemic = doubts(self._supports, fitted[rows].argmax(axis=1), rows)[0]
        return self._ceiling.apply(fitted, rows, epistemic).less(self._correction.unknown_share)

    def supports(self) -> np.ndarray:
        return self._supports.all()

    def sets(self, weights: Weights, prove_optimal: bool) -> np.ndarray:
        return top_preorders(self._supports, weights, prove_optimal).sets

    def decide(self, weights: Weights, detail: str, prove_optimal: bool) -> Decisions:
        if detail == "sets":
            preorders = top_preorders(self._supports, weights, prove_optimal)
        else:
            preorders = solve(quadruples_of(self.supports()), weights, prove_optimal)
        prediction = most_probable_member(preorders.sets, self.capped.probabilities)
        return Decisions(
            preorders.sets,
            self.capped.probabilities,
            prediction,
            reasons(preorders.sets, preorders.relation),
            *doubts(self._supports, prediction, np.arange(len(prediction))),
            preorders.optimality_gap,
            relation=None if detail == "sets" else preorders.relation,
            quadruples=quadruples_of(self.supports()) if detail == "pairs" else None,
            uncorrected=self._uncorrected,
        )

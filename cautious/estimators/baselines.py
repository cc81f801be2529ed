"""The paper's two baselines, on the same pairwise models as `PreorderClassifier`."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import exprel

from ..columns.rows import Rows
from ..metrics import best_sets
from ..model.fitted import Model
from ..training.folds import sample_rows
from .base import PairwiseEstimator

# As in pairwise coupling, no probability counts as surer than this. It keeps a strength finite.
_SMALLEST_ERROR = 1e-7
_WEAKEST = 1e-4
_MARGINS_AT_ONCE, _MAX_TRIAL_ROWS = 2_000_000, 10_000


def vote_strengths(model: Model, rows: Rows, codes: np.ndarray) -> np.ndarray:
    """The weight of each pair's vote: its fitted strength, unless equal weights do better.

    Fitted strengths favour a class that wins its pairs by a wide margin, and a large class beats a
    small one that way on every row. Where this costs accuracy on the training rows, the vote falls
    back on the plain weighted one.
    """
    candidates = [fitted_strengths(model), np.ones(len(model.pairs))]
    sample = sample_rows(codes, _MAX_TRIAL_ROWS, model.settings.random_state)
    n_right = np.zeros(len(candidates))
    for block in _blocks(model, sample):
        margins = model.margins(rows[block])
        n_right += [(_winners(model, one, margins) == codes[block]).sum() for one in candidates]
    return candidates[n_right.argmax()]


def fitted_strengths(model: Model) -> np.ndarray:
    """For each pair, the rate α of an exponential law on [0, 1] fitted to its training errors."""
    errors = np.maximum(model.predictor.mean_errors(), _SMALLEST_ERROR)
    return np.array([_rate_with_mean(error) for error in errors])


def vote_winners(model: Model, strengths: np.ndarray, rows: Rows) -> np.ndarray:
    """The code of the class i with the largest Σ_j α_ij (s_ij − ½); of several, the first."""
    blocks = _blocks(model, np.arange(len(rows)))
    return np.concatenate([_winners(model, strengths, model.margins(rows[at])) for at in blocks])


def nondet_sets(probabilities: np.ndarray) -> np.ndarray:
    """The r most probable classes, with the r that maximises the expected F1, 2 / (1 + r) · Σp."""
    return best_sets(probabilities, 2 / (1 + np.arange(1, probabilities.shape[1] + 1)))


def _winners(model: Model, strengths: np.ndarray, margins: np.ndarray) -> np.ndarray:
    first, second = model.pairs.T
    leads = strengths * np.tanh(margins / 2)
    votes = [
        leads[:, first == code].sum(axis=1) - leads[:, second == code].sum(axis=1)
        for code in range(len(model.classes))
    ]
    return np.argmax(votes, axis=0)


def _blocks(model: Model, rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, 1 + len(rows) * len(model.pairs) // _MARGINS_AT_ONCE)


def _rate_with_mean(mean: float) -> float:
    """Solve 1/α − 1/(e^α − 1) = mean. A pair that is no better than a coin gets almost no say."""

    def excess(rate: float) -> float:
        return (1 - 1 / exprel(rate)) / rate - mean

    return brentq(excess, _WEAKEST, 2 / mean) if excess(_WEAKEST) > 0 else _WEAKEST


class _Baseline(PairwiseEstimator):
    def __init__(
        self, *, preset: str = "auto", utility: str = "u65", random_state: Any = 0
    ) -> None:
        self.preset = preset
        self.utility = utility
        self.random_state = random_state


class VoteClassifier(_Baseline):
    """VOTE: one class, by a vote in which each pair weighs as much as it fits its training rows.

    After the adaptive voting of Hüllermeier and Vanderlooy (2010). If equal weights classify the
    training rows better, it uses those. The parameters `preset`, `utility` and `random_state`
    choose the pairwise models just as in `PreorderClassifier`.
    """

    def _learn_from(self, rows: Rows, codes: np.ndarray) -> None:
        self._strengths = vote_strengths(self._model, rows, codes)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes."""
        values = self._values(X)
        return self.classes_[vote_winners(self._model, self._strengths, values)]

    def predict_set(self, X: Any) -> np.ndarray:
        """bool (n, M): that one class, as a set."""
        return self.predict(X)[:, None] == self.classes_


class NondetClassifier(_Baseline):
    """NONDET: the most probable classes, as many as maximise the expected F1 score.

    After del Coz, Díez and Bahamonde (2009). The parameters `preset`, `utility` and `random_state`
    choose the pairwise models just as in `PreorderClassifier`.
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """float (n, M), in the order of `classes_`."""
        values = self._values(X)
        return self._model.fitted_probabilities(values)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_set(self, X: Any) -> np.ndarray:
        """bool (n, M), in the order of `classes_`."""
        return nondet_sets(self.predict_proba(X))

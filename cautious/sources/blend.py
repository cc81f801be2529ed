"""One multinomial model over the sources: a weight for each output, and a bias for each class."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy.special import chdtri

from .._native.named_arrays import NamedArrays, stored
from ..training.training_set import TrainingSet
from .source import Scores

# Each output is first calibrated alone. The penalty then shares the say among those that agree.
WEIGHT_PENALTY, BIAS_PENALTY = 4.0, 10.0
TEMPERATURE_PENALTY = 0.1
# The share of labels taken to be wrong, so that one such row cannot decide the weights
NOISE = 0.002
# A source must gain this much log likelihood, and this share of the loss, to be worth its time.
MIN_GAIN, MIN_SHARE_GAINED = 0.3, 0.001
# A lone source's gain over the classes' shares must be this many standard errors.
STANDARD_ERRORS = 2.0
SIGNIFICANCE = 0.02


@dataclass(frozen=True)
class Blend(NamedArrays):
    names: tuple[str, ...] = stored("names")
    weights: tuple[np.ndarray, ...] = stored("weights")  # for each source, those of its outputs
    biases: np.ndarray = stored("biases")

    @classmethod
    def fit(cls, scores: Mapping[str, np.ndarray], labels: TrainingSet, prune: bool = True) -> Self:
        """From each source's held-out scores (n, M, k) of these rows. `prune` leaves out the
        sources that add nothing."""
        codes, n_classes = labels.codes, labels.n_classes
        owners = np.array([name for name, own in scores.items() for _ in range(own.shape[2])], str)
        outputs = [_centred(own[:, :, k]) for own in scores.values() for k in range(own.shape[2])]
        factors = np.array([_temperature(output, labels) for output in outputs])
        inputs = np.empty((len(outputs), n_classes, len(codes)), np.float32)
        for row, output, factor in zip(inputs, outputs, factors, strict=True):
            row[:] = output * factor
        used = np.ones(len(owners), dtype=bool)
        start = np.append(used / max(len(used), 1), np.zeros(n_classes))
        loss, fit = _minimise(inputs, labels, used, start)
        for name in sorted(scores, key=lambda name: fit[: len(owners)][owners == name].sum()):
            rest = used & (owners != name)
            if not (prune and rest.any()):
                break
            trial = _minimise(inputs, labels, rest, fit)
            if trial[0] - loss < max(MIN_GAIN, MIN_SHARE_GAINED * loss):
                used, (loss, fit) = rest, trial
        names = tuple(name for name in scores if name in owners[used])
        weights = fit[: len(owners)] * factors
        return cls(names, tuple(weights[owners == name] for name in names), fit[len(owners) :])

    @classmethod
    def of_one(cls, name: str, n_outputs: int, n_classes: int) -> Self:
        """A source's first output, as it is."""
        return cls((name,), (np.eye(n_outputs)[0],), np.zeros(n_classes))

    def log_likelihoods(self, scores: Mapping[str, np.ndarray], labels: TrainingSet) -> np.ndarray:
        """Of each row's class, times the row's weight."""
        codes = labels.codes
        every = self.log_probabilities({n: Scores(own) for n, own in scores.items()}, len(codes))
        return _evidence_weights(labels) * every[np.arange(len(codes)), codes]

    def log_probabilities(self, scores: Mapping[str, Scores], n_rows: int) -> np.ndarray:
        """(n, M). No sum goes through BLAS, which would round a row by its position."""
        total = np.tile(self.biases, (n_rows, 1))
        for name, weights in zip(self.names, self.weights, strict=True):
            for k in np.flatnonzero(weights):
                total += weights[k] * scores[name].classes[:, :, k].astype(np.float64)
        total -= total.max(axis=1, keepdims=True)
        return total - np.log(np.exp(total).sum(axis=1, keepdims=True))


def choose_blend(
    scores: Mapping[str, np.ndarray], labels: TrainingSet, own_models: Iterable[str]
) -> Blend:
    """The fitted blend, unless one of the user's own models does as well but for chance."""
    blend, n_classes = Blend.fit(scores, labels), labels.n_classes
    n_parameters = n_classes - 1 + sum(map(np.count_nonzero, blend.weights))
    to_beat = blend.log_likelihoods(scores, labels).sum() - chdtri(n_parameters, SIGNIFICANCE) / 2
    for name in own_models:
        if name in scores:
            alone = Blend.of_one(name, scores[name].shape[2], n_classes)
            if alone.log_likelihoods(scores, labels).sum() >= to_beat:
                return alone
    return blend


def is_informative(scores: np.ndarray, labels: TrainingSet) -> bool:
    """Whether held-out scores (n, M, k) say more than the shares of the classes do."""
    codes, weights = labels.codes, _evidence_weights(labels)
    own = Blend.fit({"": scores}, labels).log_likelihoods({"": scores}, labels)
    gains = own - weights * np.log(np.bincount(codes, weights)[codes] / weights.sum())
    return bool(gains.sum() > STANDARD_ERRORS * gains.std() * np.sqrt(len(codes)))


def _evidence_weights(labels: TrainingSet) -> np.ndarray:
    """The rows' weights, scaled to sum to their effective number, as penalties and tests assume."""
    return labels.weights * (labels.weights.sum() / np.square(labels.weights).sum())


def _centred(output: np.ndarray) -> np.ndarray:
    """(M, n), less the mean of each row."""
    centred = np.ascontiguousarray(output.T, dtype=np.float32)
    return centred - centred.mean(axis=0)


def _temperature(output: np.ndarray, labels: TrainingSet) -> float:
    """The factor that calibrates an output (M, n) by itself."""
    unit = 1 / (float(np.ptp(output, axis=0).mean()) or 1.0)
    start = np.append(1.0, np.zeros(len(output)))
    inputs = output[None] * np.float32(unit)
    return unit * _minimise(inputs, labels, np.array([True]), start, TEMPERATURE_PENALTY)[1][0]


def _minimise(
    inputs: np.ndarray,
    labels: TrainingSet,
    used: np.ndarray,
    start: np.ndarray,
    penalty: float = WEIGHT_PENALTY,
) -> tuple[float, np.ndarray]:
    """The least penalised loss of `inputs` (k, M, n), and the weights and biases that give it."""
    n_outputs, n_classes, n_rows = inputs.shape
    flat, truth = inputs.reshape(n_outputs, n_classes * n_rows), (labels.codes, np.arange(n_rows))
    counts = _evidence_weights(labels).astype(np.float32)
    penalties = np.repeat([penalty, BIAS_PENALTY], [n_outputs, n_classes])

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, biases = np.split(parameters.astype(np.float32), [n_outputs])
        margins = (weights @ flat).reshape(n_classes, n_rows) + biases[:, None]
        errors = np.exp(np.maximum(margins - margins.max(axis=0), -60))
        errors /= errors.sum(axis=0)
        own = errors[truth]
        errors[truth] -= 1
        errors *= counts * own / (own + NOISE / n_classes)
        value = -(counts * np.log(own + NOISE / n_classes)).sum(dtype=np.float64)
        value += counts.sum(dtype=np.float64) * NOISE / n_classes
        slopes = np.append(flat @ errors.ravel(), errors.sum(axis=1))
        return value + penalties @ parameters**2 / 2, slopes + penalties * parameters

    bounds = [(0, None if one else 0) for one in used] + [(None, None)] * n_classes
    options = {"maxiter": 60, "ftol": 1e-6}
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return float(found.fun), found.x

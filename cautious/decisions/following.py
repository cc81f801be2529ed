"""Learn from the labels of earlier nights, with no new fit. Every list of nights is newest first.

Three things follow the labels: the probabilities, the threshold for `accept`, and the level of the
conformal sets. The last two keep a ledger of their errors and repay it, as in online risk control
(Feldman et al. 2022; Gibbs and Candès 2021).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..metrics import UNKNOWN
from .acceptance import Acceptance
from .audit import THROUGH
from .conformal import Calibration
from .correction import NO_CORRECTION, Correction
from .past_nights import PastNight

N_NIGHTS = 30  # with labels; older ones are forgotten, and so is their debt
N_RECENT = 4  # nights, with labels or not, whose rows stand in for tonight's
_HALF_LIFE = 4  # nights, for the probabilities and the sets
_RECORD_HALF_LIFE = 8  # for how often the sure rows were right, on which labels are scarce
_REPAYMENT_NIGHTS = 8
_MAX_FITTED_CELLS = 600_000
# Priors, each worth about so many labels, that nothing has changed
_BIAS_PENALTY, _TEMPERATURE_PENALTY, _UNKNOWN_PRIOR, _RECORD_PRIOR = 4, 20, 10, 20
_CALIBRATION_ROWS = 600  # at most, since they are from an earlier time
_FEWEST_LABELS = 30  # above a threshold. With fewer, the few rows that it accepts are a gamble.
_N_THRESHOLDS = 200


@dataclass(frozen=True)
class Lesson:
    """How one night answers otherwise than its stored model. None leaves a thing as it is."""

    correction: Correction = NO_CORRECTION
    threshold: float | None = None  # the least probability to accept; above 1 for no row
    conformal_level: float | None = None


NO_LESSON = Lesson()
NO_ROW = 2.0


def learn_correction(nights: Sequence[PastNight]) -> Correction:
    """A temperature and biases by penalised likelihood, and the shares of unknown classes."""
    rows, weights, recency = _recent_labels(nights)
    if not len(rows):
        return NO_CORRECTION
    # Rows were picked by their features alone, so any weights fit the same odds. Full ones would
    # let a few audit rows outweigh the rest.
    weights = np.sqrt(weights) * recency
    scores, is_known = rows["uncorrected"].astype(np.float64), rows["label"] != UNKNOWN
    odds = _fit_odds(scores[is_known], rows["label"][is_known], weights[is_known])
    if is_known.all():
        return odds
    shares = _unknown_shares(odds.apply(scores), is_known, weights)
    return Correction(odds.temperature, odds.bias, tuple(shares.tolist()))


def learn_threshold(
    nights: Sequence[PastNight],
    correction: Correction,
    calibration: Acceptance,
    level: float,
) -> float | None:
    """The least probability that keeps the promise `level`, and repays a part of the debt.

    For each threshold, the accuracy is the mean probability of the recent rows above it, less what
    such probabilities overstated on earlier nights, and less one standard error.
    """
    own = [night for night in nights if night.is_own]
    debt = sum(night.debt for night in nights if night.promise == level)
    if debt <= 0 and not any(night.n_labels for night in own):
        return None
    probabilities, n_rows = _likely_rows(nights, correction, calibration)
    if not len(probabilities):
        return None
    ranks = np.linspace(0, 1, _N_THRESHOLDS + 1)
    thresholds = np.unique(np.quantile(probabilities, ranks, method="lower"))
    accepted = _sums_above(thresholds, probabilities, n_rows)
    expected = _sums_above(thresholds, probabilities, n_rows * probabilities) / accepted
    error, n_labels = _record(thresholds, own, calibration)
    # Probabilities that were too modest have been sharpened since, and that must count only once.
    error = np.minimum(error, 0)
    n_known = n_labels + _RECORD_PRIOR
    accuracy = expected + error * n_labels / n_known - np.sqrt(level * (1 - level) / n_known)
    surplus = accepted * (np.where(n_labels >= _FEWEST_LABELS, accuracy, 0) - level)
    # A debt that cannot be repaid so fast is repaid as fast as it can be.
    due = max(min(debt / _REPAYMENT_NIGHTS, surplus.max()), 0.0)
    threshold = float(thresholds[surplus >= due].min(initial=NO_ROW))
    if not any(_measures_promise(night) for night in own):
        threshold = max(threshold, min(calibration.threshold(level), NO_ROW))
    return threshold


def learn_conformal_level(
    nights: Sequence[PastNight],
    correction: Correction,
    calibration: Calibration,
    coverage: float,
    per_class: bool,
) -> float | None:
    """The level to ask of the calibration rows, for sets that have this coverage now."""
    measured = [night for night in nights if night.is_own and night.strata.estimate()]
    rows, weights, recency = _recent_labels(measured)
    if not len(rows):
        return None
    weights, is_known = weights * recency, rows["label"] != UNKNOWN
    if is_known.sum() * (1 - coverage) < 5:  # too few misses to count
        return None
    allowed = _allowed_misses(coverage, np.average(~is_known, weights=weights))
    debt = sum(_excess_misses(night, coverage) for night in measured)
    allowed = float(np.clip(allowed - debt / _REPAYMENT_NIGHTS, allowed / 2, allowed * 1.25))
    rows, weights = rows[is_known], weights[is_known]
    probabilities = correction.apply(rows["uncorrected"].astype(np.float64))
    # Overall coverage says nothing of each class's. Above `high`, every set holds all classes.
    low, high = coverage * per_class, max(coverage, 1 - 2 / (len(calibration.codes) + 1))
    for _ in range(12):
        level = (low + high) / 2
        held = calibration.sets(probabilities, level, per_class)[
            np.arange(len(rows)), rows["label"]
        ]
        low, high = (low, level) if np.average(~held, weights=weights) <= allowed else (level, high)
    return high


def _recent_labels(nights: Sequence[PastNight]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labelled rows of this version that are not epistemic, their weights, and their decay."""
    parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    n_cells = 0
    for night in nights:
        if night.is_own and night.n_labels and n_cells < _MAX_FITTED_CELLS:
            used = (night.weights > 0) & ~night.rows["is_epistemic"]
            decay = np.full(used.sum(), 0.5 ** (len(parts) / _HALF_LIFE))
            parts.append((night.rows[used], night.weights[used], decay))
            n_cells += parts[-1][0]["uncorrected"].size
    if not parts:
        return np.empty(0), np.empty(0), np.empty(0)
    rows, weights, decays = map(np.concatenate, zip(*parts, strict=True))
    return rows, weights, decays


def _fit_odds(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Correction:
    from scipy.optimize import minimize  # slow to import, and most nights have no labels yet

    n_classes = scores.shape[1]
    counts = np.bincount(labels, weights, n_classes)
    observed = np.append(weights @ scores[np.arange(len(labels)), labels], counts)
    unchanged = np.append(1.0, np.zeros(n_classes))
    penalties = np.append(_TEMPERATURE_PENALTY, np.full(n_classes, _BIAS_PENALTY))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = parameters[0] * scores + parameters[1:]
        top = logits.max(axis=1)
        odds = np.exp(logits - top[:, None])
        totals = odds.sum(axis=1)
        odds *= (weights / totals)[:, None]
        expected = np.append((odds * scores).sum(), odds.sum(axis=0))
        change = parameters - unchanged
        value = weights @ (np.log(totals) + top) - observed @ parameters + penalties @ change**2 / 2
        return value, expected - observed + penalties * change

    bounds = [(0.05, 5.0)] + [(None, None)] * n_classes
    options = {"maxiter": 60, "ftol": 1e-7}
    best = minimize(loss, unchanged, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return Correction(float(1 / best[0]), tuple(best[1:].tolist()))


def _unknown_shares(
    probabilities: np.ndarray, is_known: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(M,): of the rows that look like each class, the share of an unknown class. By EM."""
    overall = min(float(np.average(~is_known, weights=weights)), 0.99)
    shares = np.full(probabilities.shape[1], overall)
    for _ in range(8):
        unknown = probabilities @ shares
        theirs = shares * ((weights * ~is_known / unknown) @ probabilities)
        ours = (1 - shares) * ((weights * is_known / (1 - unknown)) @ probabilities)
        shares = (theirs + _UNKNOWN_PRIOR * overall) / (theirs + ours + _UNKNOWN_PRIOR)
    return shares


def _likely_rows(
    nights: Sequence[PastNight], correction: Correction, calibration: Acceptance
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities as tonight's rows will get them, and how many rows each stands for."""
    recent = [night for night in nights if night.is_own][:N_RECENT]
    if not recent:
        each = np.mean([night.n_rows for night in nights[:N_RECENT]]) / calibration.n_rows
        return calibration.probabilities, each * calibration.row_weights
    scores = [night.rows["uncorrected"][~night.rows["is_epistemic"]] for night in recent]
    each = np.repeat([night.scale / len(recent) for night in recent], list(map(len, scores)))
    return correction.apply(np.concatenate(scores).astype(np.float64)).max(axis=1), each


def _record(
    thresholds: np.ndarray, nights: Sequence[PastNight], calibration: Acceptance
) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold, how much oftener the rows above it were right than their probabilities
    said on their own night, and the effective number of labels behind that."""
    periods = []
    for night in nights:
        if night.n_labels:
            weights = np.sqrt(night.weights) * ~night.rows["is_epistemic"]
            periods.append((night.rows["probability"], night.is_right, weights, weights**2))
    each = min(_CALIBRATION_ROWS / calibration.n_rows, 1) * calibration.row_weights
    variances = each * calibration.row_weights
    periods.append((calibration.probabilities, calibration.is_right, each, variances))
    total, errors, squares = np.zeros((3, len(thresholds)))
    for age, (probabilities, is_right, weights, variances) in enumerate(periods):
        decay = 0.5 ** (age / _RECORD_HALF_LIFE)
        total += decay * _sums_above(thresholds, probabilities, weights)
        errors += decay * _sums_above(
            thresholds, probabilities, weights * (is_right - probabilities)
        )
        squares += decay**2 * _sums_above(thresholds, probabilities, variances)
    tiny = np.finfo(float).tiny
    return errors / np.maximum(total, tiny), total**2 / np.maximum(squares, tiny)


def _sums_above(thresholds: np.ndarray, probabilities: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """For each ascending threshold, the sum of the terms whose probabilities reach it."""
    bins = np.searchsorted(thresholds, probabilities, side="right")
    return np.bincount(bins, terms, len(thresholds) + 1)[:0:-1].cumsum()[::-1]


def _measures_promise(night: PastNight) -> bool:
    """A night that accepted nothing shows its sure rows among the others."""
    if night.promise is None or not night.strata.n_rows(THROUGH):
        return night.strata.estimate() is not None
    return night.strata.checked(THROUGH).n_labels > 0


def _allowed_misses(coverage: float, unknown_share: float) -> float:
    """Among the rows of known classes. They make up for the others, but by half at most."""
    return max(1 - coverage - unknown_share, (1 - coverage) / 2)


def _excess_misses(night: PastNight, coverage: float) -> float:
    """As a share of the night's rows of known classes."""
    labels = night.rows["label"]
    known = night.weights * (labels >= 0)
    if not known.any() or not night.rows["conformal_set"].any():
        return 0.0
    held = night.rows["conformal_set"][np.arange(len(labels)), np.maximum(labels, 0)]
    allowed = _allowed_misses(coverage, 1 - known.sum() / night.weights.sum())
    return float(np.average(~held, weights=known)) - allowed

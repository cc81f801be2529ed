"""Choose the features and penalty by held-out log loss, then the weights by held-out utility."""

from itertools import product
from typing import NamedTuple

import numpy as np

from .._native.executor import Executor
from .._native.threads import one_thread
from ..metrics import row_utility, set_utility
from ..pairs.coupling import couple
from ..pairs.design import Design, class_pairs
from ..pairs.likelihood import maximise
from ..pairs.models import PairModels, TrainingRows, fit_pairs
from ..pairs.supports import Supports
from .feature_map import shared_columns
from .inference import TopGroups, Weights

FOLDS = 4
PENALTIES = (0.3, 0.03, 0.003)
USUAL_PENALTY = 0.03
STANDARD_ERRORS_TO_WIN = 1.5
# Much less than this on the epistemic degree, and rows far from all data would get one class.
EPISTEMIC_WEIGHTS = (0.03, 0.1, 0.3, 0.6, 1.0)
ALEATORIC_WEIGHTS = (0.1, 0.2, 0.3, 0.45, 0.65, 0.9, 1.3, 1.8, 2.5, 3.5)
# The weights are judged partly by the labels, and for the rest by the held-out probabilities,
# which say the same with far less noise. The labels get half the say at this many rows.
ROWS_TO_TRUST_LABELS = 1_000
SMALLEST_PROBABILITY = 1e-3


class Candidate(NamedTuple):
    name: str
    linear: float  # the factor of the standardised columns; 0 leaves them out
    scores: slice  # which of the scores: two of forests, then two of kernels


MIX = Candidate("kernel and tree", 0.0, slice(0, 4))
LINEAR = Candidate("linear", 0.3, slice(0, 0))
CANDIDATES = (
    MIX,
    Candidate("tree", 0.0, slice(0, 2)),
    Candidate("kernel", 0.0, slice(2, 4)),
    LINEAR,
    Candidate("linear, kernel and tree", 0.03, slice(0, 4)),
)


class Sample(NamedTuple):
    """The rows that tuning looks at. Their scores and widths are already held out."""

    standardised: np.ndarray
    scores: np.ndarray
    widths: np.ndarray  # of the distance feature
    codes: np.ndarray
    folds: np.ndarray

    def split(self, candidate: Candidate, fold: int, penalty: float) -> tuple[TrainingRows, Design]:
        """The training rows and the test design of one fold."""
        test = self.folds == fold
        linear = np.full(self.standardised.shape[1], candidate.linear) if candidate.linear else None
        shared = shared_columns(self.standardised, linear, self.widths * np.sqrt(penalty) * test)
        design = Design(shared, self.scores[:, :, candidate.scores])
        return TrainingRows(design.take(~test), self.codes[~test]), design.take(test)


def choose_features(
    sample: Sample, candidates: list[Candidate], executor: Executor
) -> tuple[Candidate, float]:
    """The first candidate at the usual penalty, unless another is better beyond the noise."""
    folds = np.unique(sample.folds).tolist()
    tasks = list(product(candidates, folds))
    parts = executor(_fold_losses, sample, tasks, "Trying features and penalties")
    by_candidate = [
        np.hstack(parts[at : at + len(folds)]) for at in range(0, len(parts), len(folds))
    ]
    losses = np.vstack(by_candidate)
    excess = losses - losses[PENALTIES.index(USUAL_PENALTY)]
    means, errors = excess.mean(axis=1), excess.std(axis=1) / np.sqrt(excess.shape[1])
    best = np.where(means + STANDARD_ERRORS_TO_WIN * errors <= 0, means, np.inf).argmin()
    return list(product(candidates, PENALTIES))[best]


def _fold_losses(sample: Sample, task: tuple[Candidate, int]) -> np.ndarray:
    """The log loss (penalties, rows) of a fold's rows."""
    training, test = sample.split(*task, USUAL_PENALTY)
    pairs = class_pairs(test.n_classes)
    coefficients = np.empty((len(PENALTIES), len(pairs), test.pair_width))
    with one_thread():
        for position, pair in enumerate(pairs):
            rows, beta = training.signed(*pair), None
            for step, penalty in enumerate(PENALTIES):
                coefficients[step, position] = beta = maximise(rows, penalty, beta, enough=0.01)
    truth = sample.codes[sample.folds == task[1]]
    probabilities = np.array([couple(test.margins(fit), test.n_classes) for fit in coefficients])
    return -np.log(probabilities[:, np.arange(len(truth)), truth] + SMALLEST_PROBABILITY)


def choose_weights(
    sample: Sample, candidate: Candidate, penalty: float, utility: str, executor: Executor
) -> Weights:
    """The best weights, judged on real supports and preorders."""
    grid = list(product(EPISTEMIC_WEIGHTS, ALEATORIC_WEIGHTS))
    shared = sample, candidate, penalty, utility, grid
    parts = executor(_fold_utilities, shared, np.unique(sample.folds).tolist(), "Trying weights")
    return grid[int(np.sum(parts, axis=0).argmax())]


def _fold_utilities(
    shared: tuple[Sample, Candidate, float, str, list[Weights]], fold: int
) -> np.ndarray:
    sample, candidate, penalty, utility, grid = shared
    training, test = sample.split(candidate, fold, penalty)
    supports = Supports(PairModels(training, penalty, fit_pairs(training, penalty)), test, 1e-3)
    groups = TopGroups(supports, grid[-1])
    probabilities = couple(supports.margins, test.n_classes)
    truth = sample.codes[sample.folds == fold]
    trust = len(sample.codes) / (len(sample.codes) + ROWS_TO_TRUST_LABELS)
    totals = []
    for weights in grid:
        sets = groups.solve(weights).sets
        expected = (probabilities * sets).sum(axis=1) * set_utility(sets.sum(axis=1), utility)
        totals.append(
            trust * row_utility(truth, sets, utility).sum() + (1 - trust) * expected.sum()
        )
    return np.array(totals)

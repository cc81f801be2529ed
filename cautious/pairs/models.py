"""The models of all pairs of classes: fitting them, and asking them."""

from functools import partial

import numpy as np

from .._native.executor import Executor, in_process
from .._native.threads import one_thread
from .design import Design, class_pairs
from .likelihood import maximise
from .pair import Pair

# Whitened training rows are kept up to this size. Further pairs rebuild theirs when they need them.
KEPT_BYTES = 1_000_000_000
MAX_TASKS = 32


class TrainingRows:
    """The training design, with the rows of each class at hand."""

    def __init__(self, design: Design, codes: np.ndarray) -> None:
        self.design = design
        self.members = [np.flatnonzero(codes == code) for code in range(design.n_classes)]

    def signed(self, first: int, second: int) -> np.ndarray:
        """The design rows of a pair, negated for the second class."""
        positive, negative = self.members[first], self.members[second]
        rows = self.design.of_pair(first, second, np.concatenate([positive, negative]))
        rows[len(positive) :] *= -1
        return rows


def fit_pairs(
    training: TrainingRows, penalty: float, executor: Executor = in_process
) -> np.ndarray:
    """The coefficients (P, d) that maximise each pair's likelihood."""
    pairs = class_pairs(training.design.n_classes)
    batches = np.array_split(pairs, min(len(pairs), MAX_TASKS))
    return np.vstack(executor(_fit_batch, (training, penalty), batches, "Fitting the pairs"))


def _fit_batch(shared: tuple[TrainingRows, float], pairs: np.ndarray) -> np.ndarray:
    training, penalty = shared
    with one_thread():
        return np.array([maximise(training.signed(*pair), penalty) for pair in pairs])


class PairModels:
    """Fitted pairs. Each one is prepared for supports when it is first asked."""

    def __init__(self, training: TrainingRows, penalty: float, coefficients: np.ndarray) -> None:
        self.training, self.penalty, self.coefficients = training, penalty, coefficients
        self.pairs = class_pairs(training.design.n_classes)
        sizes = np.array([len(members) for members in training.members])[self.pairs].sum(axis=1)
        self._keeps_rows = np.cumsum(sizes) * 8 * (coefficients.shape[1] + 6) <= KEPT_BYTES
        self._prepared: dict[int, Pair] = {}

    def __getitem__(self, position: int) -> Pair:
        if position not in self._prepared:
            self._prepared[position] = Pair(
                partial(self.training.signed, *self.pairs[position]),
                self.penalty,
                self.coefficients[position],
                self._keeps_rows[position],
            )
        return self._prepared[position]

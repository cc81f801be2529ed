"""The network as a score source. It is fitted once, and stops by the validation rows."""

from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, Self

import numpy as np

from ..._native.executor import Executor
from ..._native.named_arrays import stored
from ...columns.rows import Rows
from ...training.training_set import TrainingSet
from ..source import LARGE, Scores, Source, floored_log_softmax, validation_rows
from .descent import descend, layer_sizes
from .inputs import NetworkInputs
from .perceptron import Perceptron

# Rows × weights × epochs, which is the work of a fit
MAX_WORK, MIN_EPOCHS, MAX_EPOCHS = 1e11, 4, 30
# It stops once this many epochs have not lowered the validation loss by this share.
PATIENCE, MIN_GAIN = 2, 0.0005


@dataclass(frozen=True)
class NetworkSource(Source):
    name: ClassVar[str] = "network"

    n_classes: int = stored("n_classes")
    inputs: NetworkInputs = stored("inputs")
    network: Perceptron = stored("network")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        if len(training.codes) <= LARGE:
            return None
        inputs = NetworkInputs.fit(training)
        table = training.with_values(training.values)
        [found] = executor(_fit_network, table, [inputs], "Fitting a neural network")
        return found and (
            cls(training.n_classes, inputs, found[0]),
            Scores(found[1], is_partial=bool(training.tested.all())),
        )

    def scores(self, rows: Rows) -> Scores:
        return Scores(_class_scores(self.network, self.inputs.apply(rows.values), self.n_classes))


def _fit_network(table: TrainingSet, inputs: NetworkInputs) -> tuple[Perceptron, np.ndarray] | None:
    """The network of the best epoch and its held-out scores, or None if it is too much work."""
    is_held, n_classes = validation_rows(table), table.n_classes
    work = sum(a * b for a, b in layer_sizes(len(inputs.means), n_classes)) * (~is_held).sum()
    n_epochs = min(int(MAX_WORK / max(work, 1)), MAX_EPOCHS)
    if n_epochs < MIN_EPOCHS or is_held.all():
        return None
    table = table.with_values(inputs.apply(table.values))
    validation, fits, losses = table.take(is_held), [], []
    for network in descend(table, np.flatnonzero(~is_held), n_epochs):
        scores = _class_scores(network, validation.values, n_classes)
        own = scores[np.arange(len(scores)), validation.codes, 0]
        fits.append(network)
        losses.append(-np.dot(own, validation.weights))
        if min(losses[-PATIENCE:]) > (1 - MIN_GAIN) * min(losses[:-PATIENCE], default=np.inf):
            break
    best = int(np.argmin(losses))
    held_out = np.zeros((len(is_held), n_classes, 1), np.float32)
    held_out[is_held] = _class_scores(fits[best], validation.values, n_classes)
    if table.tested.all():
        return fits[best], held_out
    # That network lacks the latest rows.
    return next(islice(descend(table, np.arange(len(is_held)), n_epochs), best, None)), held_out


def _class_scores(network: Perceptron, inputs: np.ndarray, n_classes: int) -> np.ndarray:
    return floored_log_softmax(network.outputs(inputs)[:, :n_classes])[:, :, None]

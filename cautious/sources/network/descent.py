"""Fit a perceptron by AdamW with dropout. The result is a running mean of its weights."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..._native.jit import jit
from ...training.training_set import TrainingSet
from .perceptron import STRIP, Perceptron, gate

HIDDEN = 256, 128
BATCH_ROWS = 256
RATE, WEIGHT_DECAY, DROPOUT = 0.012, 0.1, 0.12
# The rate rises for one epoch, and then falls in a line to this share of its peak.
LAST_RATE = 0.05
# The running mean looks back over about this many epochs.
MEAN_EPOCHS = 2.0
_MEAN_EVERY, _MASK_ROWS = 4, 4_096


def layer_sizes(n_inputs: int, n_classes: int) -> list[tuple[int, int]]:
    """(inputs, outputs) for each layer."""
    return list(pairwise([n_inputs, *HIDDEN, n_classes + -n_classes % STRIP]))


def descend(table: TrainingSet, rows: np.ndarray, n_epochs: int) -> Iterator[Perceptron]:
    """The network after each epoch on these `rows` of a table whose values are its inputs."""
    random, sizes = (
        np.random.default_rng(table.seed),
        layer_sizes(table.values.shape[1], table.n_classes),
    )
    flat, gradient, first, second, mean = np.zeros(
        (5, sum((a + 1) * b for a, b in sizes)), np.float32
    )
    network, slopes = _as_network(flat, sizes), _as_network(gradient, sizes)
    for weights in network.weights[:-1]:
        weights[:] = random.normal(0, weights.shape[1] ** -0.5, weights.shape)
    shares = np.bincount(table.codes[rows], table.weights[rows], table.n_classes) + 1
    network.biases[-1][: table.n_classes] = np.log(shares / shares.max())
    # Drawing new masks would take as long as the products, so each batch takes a window of these.
    masks = [
        (random.random((_MASK_ROWS + BATCH_ROWS, size), np.float32) > DROPOUT)
        / np.float32(1 - DROPOUT)
        for size in HIDDEN
    ]
    per_epoch, step = max(len(rows) // BATCH_ROWS, 1), 0
    for _ in range(n_epochs):
        order = random.permutation(rows)
        for start in range(0, per_epoch * BATCH_ROWS, BATCH_ROWS):
            batch, window = order[start : start + BATCH_ROWS], random.integers(_MASK_ROWS)
            find_slopes(network, table, batch, [mask[window:] for mask in masks], slopes)
            step += 1
            rate = RATE * min(step / per_epoch, 1 - (1 - LAST_RATE) * step / (per_epoch * n_epochs))
            _adam(
                flat,
                gradient,
                first,
                second,
                *np.array([rate, 1 - 0.95**step, WEIGHT_DECAY], np.float32),
            )
            if step % _MEAN_EVERY == 1:
                mean += min(_MEAN_EVERY / min(step / 4, MEAN_EPOCHS * per_epoch), 1) * (flat - mean)
        yield _as_network(mean.copy(), sizes)


def find_slopes(
    network: Perceptron,
    table: TrainingSet,
    batch: np.ndarray,
    masks: list[np.ndarray],
    slopes: Perceptron,
) -> None:
    """Fill `slopes` with the gradient of the batch's weighted log loss."""
    layers, derivatives = [table.values[batch]], []
    for weights, biases, mask in zip(network.weights, network.biases, masks, strict=False):
        layers.append(layers[-1] @ weights.T)
        derivatives.append(np.empty_like(layers[-1]))
        _activate(layers[-1], biases, mask, derivatives[-1])
    errors = layers[-1] @ network.weights[-1].T + network.biases[-1]
    _to_errors(errors, table.n_classes, table.codes[batch], table.weights[batch])
    for depth in reversed(range(len(layers))):
        np.matmul(errors.T, layers[depth], out=slopes.weights[depth])
        errors.sum(axis=0, out=slopes.biases[depth])
        if depth:
            errors = errors @ network.weights[depth]
            errors *= derivatives[depth - 1]


def _as_network(flat: np.ndarray, sizes: list[tuple[int, int]]) -> Perceptron:
    """Its arrays are views of `flat`."""
    parts = np.split(flat, np.cumsum([[a * b, b] for a, b in sizes])[:-1])
    weights = (part.reshape(b, a) for part, (a, b) in zip(parts[::2], sizes, strict=True))
    return Perceptron(tuple(weights), tuple(parts[1::2]))


@jit(_nrt=False, fastmath=True)
def _activate(sums: np.ndarray, biases: np.ndarray, mask: np.ndarray, slopes: np.ndarray) -> None:
    for row in range(len(sums)):
        for unit in range(len(biases)):
            x = sums[row, unit] + biases[unit]
            ramp = x * np.float32(0.25) if abs(x) < np.float32(2) else np.float32(0)
            sums[row, unit] = x * gate(x) * mask[row, unit]
            slopes[row, unit] = (gate(x) + ramp) * mask[row, unit]


@jit(_nrt=False)
def _to_errors(scores: np.ndarray, n_classes: int, codes: np.ndarray, weights: np.ndarray) -> None:
    """Turn scores into their softmax less the class's indicator, times the row's weight."""
    for row in range(len(scores)):
        best, total = scores[row, 0], 0.0
        for code in range(n_classes):
            best = max(best, scores[row, code])
        for code in range(scores.shape[1]):
            # The floor keeps subnormal numbers, which are slow, out of the products.
            lag = max(scores[row, code] - best, np.float32(-20))
            scores[row, code] = np.exp(lag) if code < n_classes else 0.0
            total += scores[row, code]
        for code in range(n_classes):
            scores[row, code] = weights[row] * (scores[row, code] / total - (code == codes[row]))


@jit(_nrt=False, fastmath=True)
def _adam(
    weights: np.ndarray,
    gradient: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rate: np.float32,
    warmth: np.float32,
    decay: np.float32,
) -> None:
    """One step. `first` and `second` are the gradient's running moments, and `warmth` is the share
    of the second that the steps so far have filled."""
    tiny = np.float32(1e-12)
    for at in range(len(weights)):
        slope = gradient[at] + tiny
        first[at] += np.float32(0.1) * (slope - first[at])
        second[at] += np.float32(0.05) * (slope * slope - second[at])
        weights[at] -= rate * (
            first[at] / np.sqrt(second[at] / warmth + tiny) + decay * weights[at]
        )

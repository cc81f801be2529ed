"""What the network reads: the standardised columns, and features of the numbers among them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._native.jit import jit
from ..._native.named_arrays import NamedArrays, stored
from ...training.training_set import TrainingSet
from ..standardising import Standardiser

# Each number also gets so many ramps, between its quantiles, unless that makes too many in all.
RAMPS, MAX_RAMPS_IN_ALL = 8, 240
MAX_COMPONENTS, MAX_MIXED_COLUMNS = 16, 500
# Of the correlations. With less variance, one column only repeats others.
_LEAST_EIGENVALUE = 1e-8
_FARTHEST = 2.0  # a component stops here, at four standard deviations
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Components(NamedArrays):
    """The principal components of least variance, each scaled up to the size of a column.

    Where columns move together, as length and width do, the class may lie in their small
    differences. Neither a tree nor gradient descent finds those by itself.
    """

    columns: np.ndarray = stored("columns")
    limits: np.ndarray = stored("limits")  # (2, columns): so that stray rows set no direction
    loadings: np.ndarray = stored("loadings")  # (columns, components)
    centres: np.ndarray = stored("centres")

    @classmethod
    def fit(cls, numbers: np.ndarray, columns: np.ndarray) -> Self:
        limits = np.quantile(numbers, [0.001, 0.999], axis=0)
        columns = columns[limits[0, columns] < limits[1, columns]]
        limits = limits[:, columns]
        inside = numbers[:, columns].clip(*limits).astype(np.float64)
        scaled = (inside - inside.mean(axis=0)) / inside.std(axis=0)
        variances, directions = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        kept = np.flatnonzero(variances > _LEAST_EIGENVALUE)[: MAX_COMPONENTS * (len(columns) > 1)]
        loadings = directions[:, kept] / inside.std(axis=0)[:, None]
        low, centres, high = np.quantile(inside @ loadings, [0.16, 0.5, 0.84], axis=0)
        # Two standard deviations of the usual rows, unless most rows have one value
        spreads = np.maximum(high - low, np.sqrt(variances[kept]) / 2)
        parts = limits, loadings / spreads, centres / spreads
        return cls(columns, *(np.ascontiguousarray(part, np.float32) for part in parts))


@dataclass(frozen=True)
class NetworkInputs(NamedArrays):
    """The standardised columns, the ramps (Gorishniy et al. 2022) and the components, all less
    their means."""

    standardiser: Standardiser = stored("standardiser")
    ramp_columns: np.ndarray = stored("ramp_columns")
    ramps: np.ndarray = stored("ramps")  # float32 (2, ramps): where each starts, and its slope
    components: Components = stored("components")
    means: np.ndarray = stored("means")

    @classmethod
    def fit(cls, training: TrainingSet) -> Self:
        standardiser = Standardiser.fit(training.schema, training.values)
        sample = training.values[:: len(training.codes) // _SAMPLE_ROWS + 1]
        numbers = standardiser.apply(sample, np.float32)[:, : len(standardiser.numbers)]
        varied = np.flatnonzero([len(np.unique(column)) > 2 for column in numbers.T])
        shares = np.linspace(0, 1, min(RAMPS, MAX_RAMPS_IN_ALL // max(len(varied), 1)) + 1)
        columns, ramps = [], [np.empty((2, 0))]
        for at in varied:
            edges = np.unique(np.quantile(numbers[:, at], shares).round(5))
            if len(edges) > 2:
                columns += [at] * (len(edges) - 1)
                ramps.append(np.array([edges[:-1], 1 / np.diff(edges)]))
        components = Components.fit(numbers, varied[:MAX_MIXED_COLUMNS])
        ramped = np.array(columns, np.int64), np.hstack(ramps, dtype=np.float32)
        width = standardiser.width + len(columns) + len(components.centres)
        plain = cls(standardiser, *ramped, components, np.zeros(width, np.float32))
        return replace(plain, means=plain.apply(sample).mean(axis=0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """float32 (n, inputs)."""
        columns = self.standardiser.apply(values, np.float32)
        components = vars(self.components).values()
        return _inputs(columns, self.ramp_columns, self.ramps, *components, self.means)


@jit
def _inputs(
    columns: np.ndarray,
    ramp_columns: np.ndarray,
    ramps: np.ndarray,
    mixed_columns: np.ndarray,
    limits: np.ndarray,
    loadings: np.ndarray,
    centres: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    inputs, width = np.empty((len(columns), len(means)), np.float32), columns.shape[1]
    sums = np.empty_like(centres)
    for row in range(len(columns)):
        own, found = columns[row], inputs[row]
        for at in range(width):
            found[at] = np.float32(0.5) * own[at]
        for at in range(len(ramp_columns)):
            height = (own[ramp_columns[at]] - ramps[0, at]) * ramps[1, at]
            found[width + at] = min(max(height, np.float32(0)), np.float32(1))
        for k in range(len(sums)):
            sums[k] = -centres[k]
        for at in range(len(mixed_columns)):
            value = min(max(own[mixed_columns[at]], limits[0, at]), limits[1, at])
            for k in range(len(sums)):
                sums[k] += value * loadings[at, k]
        for k in range(len(sums)):
            found[width + len(ramp_columns) + k] = min(max(sums[k], -_FARTHEST), _FARTHEST)
        for at in range(len(means)):
            found[at] -= means[at]
    return inputs

"""What a night is compared with: a profile of the model's training rows."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..columns.schema import Column
from ..model.fitted import Model
from .histograms import CategoryWatch, Counts, NumberWatch
from .significance import Share, Weight
from .space import Matrix, Space, evenly, nearest_distance

# Distances are taken between this many rows of training, the anchors, and as many of the night.
MAX_POINTS = 2_000

_MAX_ROWS = 20_000
_MAX_VECTOR_ENTRIES = 16
# A few very strange rows show at the top levels, and many mildly strange ones at the lower.
_LEVELS = (0.9, 0.95, 0.99, 1.0)
# A score this many times the largest is taken to be as many times rarer.
_REMOTE = 4
# Rounding must not lift a tie over its level, nor the solver's tolerance a degree of about 0.
_DISTANCE_SLACK = 1e-9
_LEAST_DOUBT = 0.01
# Rows are near copies within this share of the usual distance between neighbours in training.
_NEAR = 0.2


@dataclass(frozen=True)
class Feature:
    """A watched column of the matrix, and its counts at training."""

    column: Column
    position: int
    watch: NumberWatch | CategoryWatch
    counts: Counts
    weight: Weight


@dataclass(frozen=True)
class Tail:
    """High levels of a score, and how many ordinary rows lie above each."""

    levels: Matrix
    shares: list[Share]

    @classmethod
    def learn(cls, scores: Matrix, least: float = 0.0, slack: float = 0.0) -> "Tail":
        scores = scores[np.isfinite(scores)]
        levels = np.quantile(scores, _LEVELS, method="higher") if len(scores) else np.empty(0)
        levels = np.maximum(levels, least) + slack
        return cls(levels, [Share(int((scores > level).sum()), len(scores)) for level in levels])

    def extended(self) -> "Tail":
        """With one more level, far above the largest score, and the farther the heavier the tail.

        Ranks alone cannot tell five very remote rows from bad luck when training had only fifty.
        """
        if not self.shares:
            return self
        top = self.levels[-1] * max(_REMOTE, self.levels[-1] / self.levels[0])
        never = Share(0, _REMOTE * self.shares[0].rows)
        return Tail(np.append(self.levels, top), [*self.shares, never])

    def count(self, scores: Matrix) -> list[int]:
        return [int((scores > level).sum()) for level in self.levels]


class Reference:
    """Each part is made when it is first needed: workers use only some."""

    def __init__(self, model: Model) -> None:
        profile = model.profile
        total, held = profile.n_rows, len(profile.values)
        rows = np.random.default_rng(0).choice(held, min(held, _MAX_ROWS), replace=False)
        values = np.asarray(profile.values[rows], dtype=np.float64)
        self._total = total
        self._groups = None if profile.groups is None else profile.groups[rows]
        self.features = [
            _watch(column, span.start + int(entry), values, self._groups, len(rows) / total)
            for column, span in zip(model.schema.columns, model.schema.slices, strict=True)
            for entry in evenly(column.width, _MAX_VECTOR_ENTRIES)
        ]
        self.doubt = Tail.learn(np.asarray(model.held_out_doubt, float), least=_LEAST_DOUBT)
        self.space = Space.learn(model.schema, values)
        self.anchors = self.space.place(values[:MAX_POINTS, self.space.features])

    @cached_property
    def distance(self) -> Tail:
        """Of an ordinary row's squared distance to the nearest anchor."""
        return Tail.learn(self._spacing[0], slack=_DISTANCE_SLACK).extended()

    @cached_property
    def near_copy(self) -> float:
        """The squared distance within which two rows are near copies."""
        usual = np.median(np.nan_to_num(self._spacing[0], posinf=0.0))
        return max(_NEAR**2 * float(usual), _DISTANCE_SLACK)

    @cached_property
    def weight(self) -> Weight:
        """For the scores of whole rows."""
        distances, groups = self._spacing
        ranks = np.argsort(np.argsort(distances))
        return Weight.measure(ranks, groups, len(self.anchors) / self._total)

    @cached_property
    def _spacing(self) -> tuple[Matrix, NDArray[np.int64] | None]:
        """Each distinct anchor's squared distance to the next outside its group, and that group."""
        # Copies of a row would make it look as if ordinary rows had very near neighbours.
        distinct, rows = np.unique(self.anchors, axis=0, return_index=True)
        groups = None if self._groups is None else self._groups[rows]
        return nearest_distance(distinct, distinct, rows if groups is None else groups), groups


_references: WeakKeyDictionary[Model, Reference] = WeakKeyDictionary()


def reference_of(model: Model) -> Reference:
    """Made once in each process, and the same in all."""
    if model not in _references:
        _references[model] = Reference(model)
    return _references[model]


def _watch(
    column: Column, position: int, values: Matrix, groups: NDArray[np.int64] | None, sampled: float
) -> Feature:
    own = np.ascontiguousarray(values[:, position])
    watch: NumberWatch | CategoryWatch
    if column.kind in ("category", "boolean"):
        watch = CategoryWatch.learn(own, column)
    else:
        watch = NumberWatch.learn(own)
    weight = Weight()
    if groups is not None:
        weight = Weight.measure(np.unique(own, return_inverse=True)[1], groups, sampled)
    return Feature(column, position, watch, watch.count(own), weight)

"""The list of score sources, and fitting and asking them together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._native.executor import Executor
from .._native.named_arrays import Arrays, NamedArrays, prefixed, under
from ..columns.rows import Rows
from ..columns.schema import Column
from ..errors import InputError
from ..progress import in_turn
from ..training.training_set import TrainingSet
from .discriminant import DiscriminantSource
from .kernel_ridge import GaussianKernelSource, LaplacianKernelSource
from .levels import LevelSource
from .linear import LinearSource
from .network.source import NetworkSource
from .source import LARGE, Scores, Source
from .svm import SvmSource
from .text.encoder import EncoderSource
from .text.ngram_source import NgramSource
from .trees.boosting import BoostedSource
from .trees.forests import ExtraTreesSource, ForestSource
from .trees.ranks import RankSource
from .trees.sharded_boosting import ShardedBoostedSource
from .user_model import EstimatorSource, GivenScoresSource
from .weighing import Weighing

SOURCES: list[type[Source]] = [
    GivenScoresSource,
    EstimatorSource,
    LevelSource,
    NgramSource,
    EncoderSource,
    ShardedBoostedSource,
    BoostedSource,
    RankSource,
    NetworkSource,
    ForestSource,
    ExtraTreesSource,
    GaussianKernelSource,
    LaplacianKernelSource,
    SvmSource,
    LinearSource,
    DiscriminantSource,
]

# With more, the first stage's scores would swamp the table's own columns. They only join the blend.
MAX_STACKED_CLASSES = 12


@dataclass(frozen=True)
class Ensemble(NamedArrays):
    """Fitted sources by name, in a fixed order. Those in `stacked` feed the second stage."""

    sources: dict[str, Source]
    stacked: tuple[str, ...]

    @classmethod
    def fit(
        cls, training: TrainingSet, weighing: Weighing, executor: Executor
    ) -> tuple[Self, dict[str, Scores]]:
        """All sources that have something to say, and their held-out scores."""
        sources: dict[str, Source] = {}
        held_out: dict[str, Scores] = {}
        for kind in in_turn([kind for kind in SOURCES if kind.is_first_stage], share=0.4):
            if (fitted := kind.fit(training, executor)) and weighing.is_informative(fitted[1]):
                sources[kind.name], held_out[kind.name] = fitted
        # Only tested rows have held-out scores that the second stage could learn from.
        can_stack = training.n_classes <= MAX_STACKED_CLASSES and training.tested.all()
        stacked = tuple(sources) if can_stack else ()
        if sources and not stacked and (training.schema.kinds == "text").all():
            return cls(sources, ()), held_out
        rows = _widened(training.rows, [held_out[name] for name in stacked])
        added = (Column(f"score {n}") for n in range(rows.values.shape[1] - training.schema.width))
        schema = replace(training.schema, columns=(*training.schema.columns, *added))
        widened = replace(training, schema=schema, rows=rows)
        for kind in in_turn([kind for kind in SOURCES if not kind.is_first_stage], share=0.9):
            pilot = kind.pilot(widened, executor) if len(rows) > LARGE else None
            if pilot and not weighing.is_promising(pilot, held_out):
                continue
            if fitted := kind.fit(widened, executor):
                sources[kind.name], held_out[kind.name] = fitted
        return cls(sources, stacked), held_out

    def only(self, names: set[str]) -> Self:
        """These sources, and any that they read."""
        stacked = () if all(self.sources[name].is_first_stage for name in names) else self.stacked
        kept = {name: one for name, one in self.sources.items() if name in {*names, *stacked}}
        return type(self)(kept, stacked)

    def scores(self, rows: Rows) -> dict[str, Scores]:
        first = {name: one.scores(rows) for name, one in self.sources.items() if one.is_first_stage}
        widened = _widened(rows, [first[name] for name in self.stacked])
        return {name: first.get(name) or one.scores(widened) for name, one in self.sources.items()}

    def to_arrays(self) -> Arrays:
        arrays = {
            "names": np.array(list(self.sources), str),
            "stacked": np.array(self.stacked, str),
        }
        for name, source in self.sources.items():
            arrays |= prefixed(name, source.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        kinds = {kind.name: kind for kind in SOURCES}
        names = arrays["names"].tolist()
        if unknown := [name for name in names if name not in kinds]:
            raise InputError(
                f"The model has the score source {unknown[0]!r}, which this version of cautious "
                "lacks. Upgrade cautious."
            )
        sources = {name: kinds[name].from_arrays(under(name, arrays)) for name in names}
        return cls(sources, tuple(arrays["stacked"].tolist()))


def _widened(rows: Rows, scores: list[Scores]) -> Rows:
    if not scores:
        return rows
    columns = [one.classes[:, :, k] for one in scores for k in range(one.classes.shape[2])]
    return replace(rows, values=np.hstack([rows.values, *columns], dtype=np.float64))

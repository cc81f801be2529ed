"""The engines, by the names that presets and stored models give them."""

from collections.abc import Callable
from typing import NamedTuple

from .._native.executor import Executor
from ..columns.rows import Rows
from ..training.training_set import TrainingSet
from .blended import fitting as blended
from .blended.predictor import BlendedPredictor
from .paper import fitting as paper
from .paper.predictor import DesignPredictor
from .predictor import Fit, Predictor
from .settings import Settings


class Engine(NamedTuple):
    # The last argument is rows that a large table's remainder must have no copy of.
    fit: Callable[[TrainingSet, Settings, Executor, Rows | None], Fit]
    predictor: type[Predictor]


ENGINES = {
    BlendedPredictor.engine: Engine(blended.fit, BlendedPredictor),
    DesignPredictor.engine: Engine(paper.fit, DesignPredictor),
}

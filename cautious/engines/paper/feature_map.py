"""The fixed map from encoded values to the design of the pairwise models."""

from dataclasses import dataclass, replace

import numpy as np

from ..._native.named_arrays import NamedArrays, stored
from ...pairs.design import Design
from ...sources.kernel_ridge import Kernel
from ...sources.trees.votes import Forest
from .format_1 import DistanceFeature
from .scaling import Scaling

# A tuned model's scales come from a sample, so one wild row outside it could swamp a Hessian.
LINEAR_LIMIT = 30.0


@dataclass(frozen=True)
class FeatureMap(NamedArrays):
    """The shared columns are 1, the linear features and the distance feature. The scores of each
    class come from the forests, then the kernels."""

    n_classes: int = stored("n_classes")
    scaling: Scaling = stored("scaling")
    # (width,): the factor of each scaled column; None leaves them out
    linear: np.ndarray | None = stored("linear")
    forests: tuple[Forest, ...] = stored("forests", ())
    # Their landmarks are positions among the training rows.
    kernels: tuple[Kernel, ...] = stored("kernels", ())
    # The training rows' scores, from fits that did not see them. Fits that did would make the
    # likelihood too sure.
    held_out_scores: np.ndarray | None = stored("held_out_scores", None)
    novelty: DistanceFeature | None = stored("novelty", None)

    def design(self, values: np.ndarray, training: np.ndarray, penalty: float) -> Design:
        """The design of query rows. `training` holds the values of the training rows."""
        scaled, unseen = self.scaling.apply(values), self.scaling.count_unseen(values)
        if self.novelty:
            anchors = self.scaling.apply(training[self.novelty.anchors])
            widths = self.novelty.widths(self.novelty.distances(scaled, anchors), unseen)
        else:
            widths = np.sqrt(unseen)
        outputs = [forest.scores(scaled, self.n_classes) for forest in self.forests]
        for kernel in self.kernels:
            landmarks = self.scaling.apply(training[kernel.landmarks])
            outputs.append(replace(kernel, landmarks=landmarks).scores(scaled))
        scores = np.empty((len(values), self.n_classes, len(outputs)))
        for place, output in enumerate(outputs):
            scores[:, :, place] = output
        return Design(self._shared(scaled, widths * np.sqrt(penalty)), scores)

    def training_design(self, training: np.ndarray) -> Design:
        scaled = training[:, :0] if self.linear is None else self.scaling.apply(training)
        scores = self.held_out_scores
        if scores is None:
            scores = np.empty((len(training), self.n_classes, 0))
        return Design(self._shared(scaled, np.zeros(len(training))), scores)

    def _shared(self, scaled: np.ndarray, distance: np.ndarray) -> np.ndarray:
        columns = [np.ones(len(scaled))]
        if self.linear is not None:
            limit = LINEAR_LIMIT if self.novelty else np.inf
            columns.append((scaled * self.linear).clip(-limit, limit))
        # The paper's settings have no distance feature, unless a category can be unseen.
        if self.novelty or len(self.scaling.levels):
            columns.append(distance)
        return np.column_stack(columns)

"""What the model says about a batch of rows, and its form as table columns."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pyarrow as pa

from ..metrics import ALEATORIC, CONFIDENT, EPISTEMIC, MIXED, REASONS

# An answer of one class that is likelier wrong than right has this reason in place of "confident".
TENTATIVE, MIN_CONFIDENT = "tentative", 0.5


@dataclass(frozen=True)
class Decisions:
    """Arrays for n rows, M classes and P pairs. Classes are positions in the model's classes."""

    sets: np.ndarray  # bool (n, M)
    probabilities: np.ndarray  # (n, M)
    prediction: np.ndarray  # (n,)
    reason: np.ndarray  # (n,), positions in REASONS
    epistemic: np.ndarray  # (n,)
    aleatoric: np.ndarray  # (n,)
    optimality_gap: np.ndarray  # (n,)
    conformal_sets: np.ndarray | None = None  # bool (n, M)
    relation: np.ndarray | None = None  # bool (n, M, M)
    quadruples: np.ndarray | None = None  # (n, P, 4)
    accept: np.ndarray | None = None  # bool (n,)
    uncorrected: np.ndarray | None = None  # (n, M): the log probabilities that a `Correction` takes
    group: np.ndarray | None = None  # (n,), positions in the model's groups
    group_probability: np.ndarray | None = None  # (n,)
    accept_group: np.ndarray | None = None  # bool (n,)

    @classmethod
    def concatenate(cls, blocks: list["Decisions"]) -> "Decisions":
        joined: dict[str, Any] = {
            field.name: np.concatenate([getattr(block, field.name) for block in blocks])
            for field in fields(cls)
            if getattr(blocks[0], field.name) is not None
        }
        return cls(**joined)

    @property
    def probability(self) -> np.ndarray:
        """(n,): that of each row's prediction."""
        return self.probabilities[np.arange(len(self.prediction)), self.prediction]

    def group_reaches(self, threshold: float) -> np.ndarray:
        """bool (n,): the rows that `accept` leaves, and whose group this threshold accepts."""
        assert self.accept is not None and self.group_probability is not None
        return (self.group_probability >= threshold) & ~self.accept & (self.reason != EPISTEMIC)

    def group_columns(self, groups: np.ndarray) -> dict[str, pa.Array]:
        """`group` and `group_probability`, then any `accept_group`, for the groups' names."""
        columns = {
            "group": pa.array(groups, pa.string()).take(self.group),
            "group_probability": pa.array(self.group_probability),
        }
        if self.accept_group is not None:
            columns["accept_group"] = pa.array(self.accept_group, pa.bool_())
        return columns

    def reaches(self, threshold: float) -> np.ndarray:
        """bool (n,): the rows that this threshold accepts. An epistemic row never is."""
        return (self.probability >= threshold) & (self.reason != EPISTEMIC)

    @property
    def is_tentative(self) -> np.ndarray:
        return (self.probability < MIN_CONFIDENT) & (self.reason == CONFIDENT)

    def columns(self, classes: pa.Array) -> dict[str, pa.Array]:
        """The columns from `prediction` to `optimality_gap`, then any `conformal_set`, `accept`."""
        reason = np.where(self.is_tentative, len(REASONS), self.reason)
        columns = {
            "prediction": classes.take(self.prediction),
            "probability": pa.array(self.probability),
            "prediction_set": class_lists(self.sets, self.probabilities, classes),
            "set_size": pa.array(self.sets.sum(axis=1), pa.int32()),
            "reason": pa.array([*REASONS, TENTATIVE]).take(reason),
            "epistemic": pa.array(self.epistemic),
            "aleatoric": pa.array(self.aleatoric),
            "optimality_gap": pa.array(self.optimality_gap),
        }
        if self.conformal_sets is not None:
            columns["conformal_set"] = class_lists(self.conformal_sets, self.probabilities, classes)
        if self.accept is not None:
            columns["accept"] = pa.array(self.accept, pa.bool_())
        return columns


def class_lists(sets: np.ndarray, probabilities: np.ndarray, classes: pa.Array) -> pa.Array:
    """Each row's members, most probable first."""
    rows, members = np.divmod(np.flatnonzero(sets), sets.shape[1])
    sizes = np.bincount(rows, minlength=len(sets))
    shared = np.flatnonzero(sizes[rows] > 1)
    rows, own = rows[shared], members[shared]
    members[shared] = own[np.lexsort((-probabilities[rows, own], rows))]
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, classes.take(members))


def most_probable_member(sets: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return np.where(sets, probabilities, -1.0).argmax(axis=1)


def reasons(sets: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """Why each set (n, M) has the size it has. Reads `relation` only among the set's members."""
    size = sets.sum(axis=1)
    reason = np.full(len(sets), CONFIDENT, dtype=np.int8)
    several = np.flatnonzero(size > 1)
    members, size = sets[several], size[several]
    # No member is preferred to another, so two related members are indifferent.
    related = (relation[several] & members[:, :, None] & members[:, None, :]).sum(axis=(1, 2))
    reason[several] = np.select(
        [related == size**2, related == size], [ALEATORIC, EPISTEMIC], MIXED
    )
    return reason

"""Where the classes of a preorder go in a drawing: columns from best to worst, few crossings."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..preorder.levels import depths

_SWEEPS = 4


@dataclass(eq=False)
class Slot:
    """A place in a column: a group of indifferent classes, or room for an arrow to pass."""

    members: list[int]
    before: list["Slot"] = field(default_factory=list)
    after: list["Slot"] = field(default_factory=list)
    middle: float = 0.0

    @property
    def height(self) -> float:
        """In rows of one class."""
        return len(self.members) or 0.4


@dataclass(frozen=True)
class Layout:
    columns: list[list[Slot]]
    # Each runs from a group, through one empty slot in every column on its way, to a worse group.
    routes: list[list[Slot]]


def lay_out(relation: NDArray[np.bool_]) -> Layout:
    """`relation[i, j]` says that i is preferred or indifferent to j. Ties keep the given order."""
    depth = depths(relation)
    leader = (relation & relation.T).argmax(axis=1)
    groups = {int(i): Slot(np.flatnonzero(leader == i).tolist()) for i in np.unique(leader)}
    columns = [[groups[i] for i in groups if depth[i] == d] for d in range(depth.max() + 1)]

    strict = relation & ~relation.T
    routes = []
    for better, worse in np.argwhere(strict & ~(strict @ strict)).tolist():
        if better in groups and worse in groups:
            route = [groups[better]]
            for column in columns[depth[better] + 1 : depth[worse]]:
                column.append(Slot([]))
                route.append(column[-1])
            route.append(groups[worse])
            for left, right in zip(route, route[1:], strict=False):
                left.after.append(right)
                right.before.append(left)
            routes.append(route)
    _untangle(columns)
    return Layout(columns, routes)


def _untangle(columns: list[list[Slot]]) -> None:
    """Sort each column by where its neighbours are, forwards and backwards in turn."""
    for column in columns:
        _stack(column)
    for sweep in range(2 * _SWEEPS + 1):
        forwards = sweep % 2 == 0
        for column in columns if forwards else columns[::-1]:
            column.sort(key=lambda slot: _barycentre(slot, slot.before if forwards else slot.after))
            _stack(column)


def _barycentre(slot: Slot, neighbours: list[Slot]) -> float:
    return (
        sum(other.middle for other in neighbours) / len(neighbours) if neighbours else slot.middle
    )


def _stack(column: list[Slot]) -> None:
    """Centre the column on zero."""
    top = -sum(slot.height for slot in column) / 2
    for slot in column:
        slot.middle = top + slot.height / 2
        top += slot.height

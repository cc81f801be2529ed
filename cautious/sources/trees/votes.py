"""Tree features: the class votes of a forest, kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._native.jit import jit
from ..._native.named_arrays import NamedArrays, stored
from .nodes import float32_thresholds

LEAF = -1
_BLOCK_ROWS = 512


@dataclass(frozen=True)
class Forest(NamedArrays):
    """The nodes of all trees in one list.

    A row goes to `children[node, 1]` if its value in `columns[node]` is above the threshold, and
    else to `children[node, 0]`. For a leaf those two numbers are its range in the two leaf arrays.
    """

    roots: np.ndarray = stored("roots")
    columns: np.ndarray = stored("columns")  # LEAF at a leaf
    thresholds: np.ndarray = stored("thresholds")  # float32, as the trees see the rows
    children: np.ndarray = stored("children")  # (nodes, 2)
    leaf_classes: np.ndarray = stored("leaf_classes")
    leaf_shares: np.ndarray = stored("leaf_shares")

    @classmethod
    def of_tree(cls, tree: Any) -> Self:
        """From a fitted scikit-learn tree whose classes are class codes."""
        nodes = tree.tree_
        is_leaf = nodes.children_left < 0
        shares = nodes.value[is_leaf, 0]
        leaves, places = np.nonzero(shares)
        ends = np.cumsum(np.bincount(leaves))
        children = np.column_stack([nodes.children_left, nodes.children_right]).astype(np.int32)
        children[is_leaf] = np.column_stack([np.append(0, ends[:-1]), ends])
        return cls(
            np.zeros(1, np.int32),
            np.where(is_leaf, LEAF, nodes.feature).astype(np.int32),
            float32_thresholds(nodes.threshold),
            children,
            tree.classes_[places].astype(np.int16),
            shares[leaves, places].astype(np.float32),
        )

    @classmethod
    def join(cls, forests: list[Self]) -> Self:
        roots, children, nodes, entries = [], [], 0, 0
        for forest in forests:
            shifts = np.where(forest.columns == LEAF, entries, nodes).astype(np.int32)
            roots.append(forest.roots + nodes)
            children.append(forest.children + shifts[:, None])
            nodes, entries = nodes + len(forest.columns), entries + len(forest.leaf_shares)
        return cls(
            np.concatenate(roots),
            np.concatenate([forest.columns for forest in forests]),
            np.concatenate([forest.thresholds for forest in forests]),
            np.concatenate(children),
            np.concatenate([forest.leaf_classes for forest in forests]),
            np.concatenate([forest.leaf_shares for forest in forests]),
        )

    def add_votes(self, scaled: np.ndarray, rows: np.ndarray, votes: np.ndarray) -> None:
        """Add every tree's class shares to `votes` (n, M), for `rows` of float32 `scaled`."""
        nodes = self.roots, self.columns, self.thresholds, self.children
        _add_votes(*nodes, self.leaf_classes, self.leaf_shares, scaled, rows, votes)

    def scores(self, scaled: np.ndarray, n_classes: int) -> np.ndarray:
        """(n, M)."""
        votes = np.zeros((len(scaled), n_classes), np.float32)
        self.add_votes(scaled.astype(np.float32, copy=False), np.arange(len(scaled)), votes)
        return scores_of_votes(votes)


def scores_of_votes(votes: np.ndarray) -> np.ndarray:
    """Square roots of the shares, which even out their noise. No votes give zeros."""
    return np.sqrt(votes / np.maximum(votes.sum(axis=1, keepdims=True), 0.5))


@jit
def _add_votes(
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaf_classes: np.ndarray,
    leaf_shares: np.ndarray,
    scaled: np.ndarray,
    rows: np.ndarray,
    votes: np.ndarray,
) -> None:
    """A block of rows descends each tree in step, so that their waits for memory overlap."""
    nodes, moving = np.empty(_BLOCK_ROWS, np.uint32), np.empty(_BLOCK_ROWS, np.uint32)
    leaves = np.empty(len(scaled), np.uint32)
    for root in roots:
        for first in range(0, len(rows), _BLOCK_ROWS):
            count = min(_BLOCK_ROWS, len(rows) - first)
            for place in range(count):
                nodes[place], moving[place] = root, rows[first + place]
            while count:
                kept = np.uintp(0)
                for place in range(count):
                    node, row = nodes[place], moving[place]
                    nodes[kept], moving[kept], leaves[row] = node, row, node
                    kept += np.uintp(columns[node] != LEAF)
                count = int(np.intp(kept))
                for place in range(count):
                    node = nodes[place]
                    value = scaled[moving[place], np.uint32(columns[node])]
                    nodes[place] = children[node, np.uint32(value > thresholds[node])]
        for row in rows:
            for entry in range(children[leaves[row], 0], children[leaves[row], 1]):
                votes[row, leaf_classes[entry]] += leaf_shares[entry]

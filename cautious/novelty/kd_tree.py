"""A k-d tree whose leaves are searched for a register of points at a time.

It finds what a scan of all anchors would, to the bit. Stored models break ties by how the sums
round, so they use no fused multiply-add, and of equally near anchors the first wins.
"""

from typing import NamedTuple, Self

import numpy as np

from .._native.jit import jit, plain_array
from .._native.simd import (
    REGISTER_BYTES,
    STRIP,
    aligned_empty,
    any_less,
    fill_tile,
    load,
    splat_at,
    zeros_like,
)
from .._native.vector_type import maximum, minimum, store
from ..sources.distances import pad_anchors

_LEAF_ANCHORS = 48  # at most


class KdTree(NamedTuple):
    """Node k has the children 2k and 2k + 1, and the last half of the nodes are the leaves."""

    anchors: np.ndarray  # leaf by leaf, and padded
    positions: np.ndarray  # where each anchor was given
    leaf_size: int
    boxes: np.ndarray  # (leaves, d, 2): each leaf's least and greatest values
    columns: np.ndarray  # for each inner node, that of its cut
    cuts: np.ndarray  # the least value of its second child

    @classmethod
    def of(cls, anchors: np.ndarray) -> Self:
        """From at least one anchor. Their type is that of the arithmetic."""
        n_leaves = 1 << ((len(anchors) - 1) // _LEAF_ANCHORS).bit_length()
        leaf_size = STRIP * -(-len(anchors) // (STRIP * n_leaves))
        positions = np.arange(len(anchors))
        columns, cuts = np.zeros(n_leaves, np.int64), np.full(n_leaves, np.inf)
        for node in range(1, n_leaves):
            on_level = 1 << (node.bit_length() - 1)
            size = leaf_size * n_leaves // on_level
            own = positions[(node - on_level) * size :][:size]
            if len(own) > size // 2:
                # Not by variance: a cut at the median does not set a rare value apart.
                values = anchors[own]
                columns[node] = np.abs(values - values.mean(axis=0)).sum(axis=0).argmax()
                own[:] = own[np.argpartition(values[:, columns[node]], size // 2)]
                cuts[node] = anchors[own[size // 2], columns[node]]
        ordered, starts = anchors[positions], np.arange(0, len(anchors), leaf_size)
        boxes = np.stack([end.reduceat(ordered, starts) for end in (np.fmin, np.fmax)], axis=2)
        return cls(pad_anchors(ordered), positions, leaf_size, boxes, columns, cuts)

    def nearest(
        self,
        points: np.ndarray,
        groups: np.ndarray | None = None,
        anchor_groups: np.ndarray | None = None,
        rank: int = 1,
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `search.nearest`."""
        if groups is None or anchor_groups is None:
            groups, anchor_groups = np.zeros(len(points)), np.ones(len(self.positions))
        points = plain_array(points, self.anchors.dtype)
        homes = _home_leaves(points, self.columns, self.cuts)
        order = np.argsort(homes)  # Points that share a register then need the same leaves.
        squares = np.full((len(points), rank), np.inf, points.dtype)
        places = np.zeros((len(points), rank), np.int64)
        own, theirs = (np.array(each, np.int64) for each in (groups, anchor_groups))
        _search(self, points[order], homes[order], order, own, theirs, squares, places)
        return squares[:, -1].astype(np.float64), places[:, -1]


@jit
def _home_leaves(points: np.ndarray, columns: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    homes = np.empty(len(points), np.int64)
    for row in range(len(points)):
        node = 1
        while node < len(cuts):
            node = 2 * node + (points[row, columns[node]] >= cuts[node])
        homes[row] = node - len(cuts)
    return homes


@jit
def _search(
    tree: KdTree,
    points: np.ndarray,
    homes: np.ndarray,
    rows: np.ndarray,
    groups: np.ndarray,
    anchor_groups: np.ndarray,
    squares: np.ndarray,
    places: np.ndarray,
) -> None:
    """Fill those `rows` of `squares` (n, k), which starts at inf, and `places`, nearest first."""
    anchors, positions, boxes = tree.anchors, tree.positions, tree.boxes
    size, lanes = points.shape[1], REGISTER_BYTES // points.itemsize
    tile = aligned_empty(size * lanes, points.dtype).reshape(size, lanes)
    found = np.empty((STRIP, lanes), points.dtype)
    limits = np.empty(lanes, points.dtype)  # a little over the last on each list, to let ties in
    for start in range(0, len(points), lanes):
        fill_tile(points, start, tile)
        count = min(lanes, len(points) - start)
        for lane in range(lanes):
            limits[lane] = np.inf if lane < count else 0.0
        for step in range(len(tree.cuts)):
            leaf = homes[start + count // 2] ^ step  # the closest kin first
            if leaf >= len(boxes) or not _is_in_reach(tile, boxes, leaf, limits):
                continue
            end = min((leaf + 1) * tree.leaf_size, len(positions))
            for anchor in range(leaf * tree.leaf_size, end, STRIP):
                if not _measure_strip(tile, anchors, anchor, limits, found):
                    continue
                for own in range(min(STRIP, end - anchor)):
                    if not any_less(load(found, own * lanes), load(limits, 0)):
                        continue
                    position = positions[anchor + own]
                    for lane in range(count):
                        square, row = found[own, lane], rows[start + lane]
                        if square < limits[lane] and anchor_groups[position] != groups[row]:
                            _insert(squares, places, row, square, position)
                            limits[lane] = squares[row, -1] * 1.000001 + 1e-30


@jit(_nrt=False)
def _is_in_reach(tile: np.ndarray, boxes: np.ndarray, leaf: int, limits: np.ndarray) -> bool:
    """Summed in the order of a distance, so that no anchor in the box can round to less."""
    size, lanes = tile.shape
    squares = zero = zeros_like(load(limits, 0))
    for k in range(size):
        x, at = load(tile, k * lanes), 2 * (leaf * size + k)
        gap = maximum(maximum(splat_at(boxes, at) - x, x - splat_at(boxes, at + 1)), zero)
        squares = squares + gap * gap
    return any_less(squares, load(limits, 0))


@jit(_nrt=False)
def _measure_strip(
    tile: np.ndarray, anchors: np.ndarray, anchor: int, limits: np.ndarray, found: np.ndarray
) -> bool:
    """Whether one of four anchors is under a limit. Their distances are then in `found`."""
    size, lanes = tile.shape
    first = second = third = fourth = zeros_like(load(limits, 0))
    for k in range(size):
        x, at = load(tile, k * lanes), anchor * size + k
        a, b = x - splat_at(anchors, at), x - splat_at(anchors, at + size)
        c, d = x - splat_at(anchors, at + 2 * size), x - splat_at(anchors, at + 3 * size)
        first, second = first + a * a, second + b * b
        third, fourth = third + c * c, fourth + d * d
    if not any_less(minimum(minimum(first, second), minimum(third, fourth)), load(limits, 0)):
        return False
    for place, sums in enumerate((first, second, third, fourth)):
        store(found, place * lanes, sums)
    return True


@jit(_nrt=False)
def _insert(squares: np.ndarray, places: np.ndarray, row: int, square: float, anchor: int) -> None:
    """Put an anchor into a row's sorted list, if it belongs there."""
    at = squares.shape[1]
    while at > 0 and (square, anchor) < (squares[row, at - 1], places[row, at - 1]):
        at -= 1
        if at + 1 < squares.shape[1]:
            squares[row, at + 1], places[row, at + 1] = squares[row, at], places[row, at]
        squares[row, at], places[row, at] = square, anchor

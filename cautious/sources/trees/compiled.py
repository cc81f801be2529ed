"""LightGBM's trees as plain arrays, which a block of rows goes through in vector registers.

Each input becomes a *plane* of one byte a row: a number's rank among the trees' thresholds, or
eight answers to "is the category in this set?". A row's place in a tree is a byte too. The nodes
are visited in order, parents first, and each moves on the rows that are at it, so no branch depends
on the data.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._native.jit import jit
from ..._native.named_arrays import NamedArrays, stored

# Nodes and leaves are numbered together in one byte.
MAX_LEAVES = 128
# A category's codes are below this.
MAX_CODES = 64

_NULL = 255
_RANKS = _NULL - 1
_BLOCK = 1024
# LightGBM's `decision_type` has these bits.
_IS_CATEGORICAL, _NULL_GOES_LEFT, _SAW_NULLS = 1, 2, 8
# A node sends a row right if (plane + SHIFT) & MASK > LIMIT. A shift of 1 wraps null round to 0.
_SHIFT, _MASK, _LIMIT, _LEFT, _RIGHT = range(5)

Tree = dict[str, np.ndarray]


@dataclass(frozen=True)
class CompiledTrees(NamedArrays):
    """Tree t adds to output t % n_outputs."""

    n_outputs: int = stored("n_outputs")
    # The planes of numbers come first, each with its thresholds, padded with infinity.
    plane_inputs: np.ndarray = stored("plane_inputs")
    thresholds: np.ndarray = stored("thresholds")  # (number planes, 256)
    members: np.ndarray = stored("members")  # uint8 (category planes, MAX_CODES + 1); null is last
    node_starts: np.ndarray = stored("node_starts")  # (trees + 1,)
    node_planes: np.ndarray = stored("node_planes")
    node_tests: np.ndarray = stored("node_tests")  # uint8 (nodes, 5)
    leaf_values: np.ndarray = stored("leaf_values")  # a tree has one more than it has nodes

    @classmethod
    def of(cls, models: Sequence[str], n_outputs: int) -> Self:
        """The mean of some LightGBM models, each as the text that it saves."""
        trees = [_parse(block) for model in models for block in model.split("\nTree=")[1:]]
        inputs, cuts, kinds, left, right = (
            np.concatenate([tree[key] for tree in trees])
            for key in ("split_feature", "threshold", "decision_type", "left_child", "right_child")
        )
        inputs, kinds = inputs.astype(np.int64), kinds.astype(np.int64)
        sizes = np.array([len(tree["threshold"]) for tree in trees])
        planes, tests = np.zeros(len(inputs), np.int32), np.zeros((len(inputs), 5), np.uint8)
        # LightGBM writes the leaf k as the child ~k.
        for side, children in ((_LEFT, left), (_RIGHT, right)):
            tests[:, side] = np.where(
                children < 0, np.repeat(sizes, sizes) - children - 1, children
            )
        number_inputs, thresholds = _plan_numbers(inputs, cuts, kinds, planes, tests)
        sets = [level_set for tree in trees for level_set in _level_sets(tree)]
        nodes = np.flatnonzero(kinds & _IS_CATEGORICAL)
        category_inputs, members = _plan_categories(nodes, inputs, sets, planes, tests)
        planes[nodes] += len(number_inputs)
        leaves = np.concatenate([tree["leaf_value"] for tree in trees]) / len(models)
        return cls(
            n_outputs,
            np.array(number_inputs + category_inputs, np.int64),
            np.array(thresholds).reshape(-1, 256),
            np.array(members, np.uint8).reshape(-1, MAX_CODES + 1),
            np.concatenate([[0], np.cumsum(sizes)]),
            planes,
            tests,
            leaves.astype(np.float32),
        )

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The raw scores (n, n_outputs) of float32 `inputs` (n, inputs)."""
        result = np.empty((len(inputs), self.n_outputs), np.float32)
        for start in range(0, len(inputs), _BLOCK):
            block = np.ascontiguousarray(inputs[start : start + _BLOCK].T)
            n_rows = block.shape[1]
            padded = n_rows + -n_rows % 128  # whole registers
            planes = np.zeros((len(self.plane_inputs), padded), np.uint8)
            codes, places = np.empty((2, padded), np.uint8)
            sums = np.zeros((self.n_outputs, n_rows), np.float32)
            _fill_planes(block, self.plane_inputs, self.thresholds, self.members, codes, planes)
            nodes = self.node_starts, self.node_planes, self.node_tests
            _add_trees(planes, *nodes, self.leaf_values, places, sums)
            result[start : start + n_rows] = sums.T
        return result


def _parse(block: str) -> Tree:
    fields = dict(line.split("=") for line in block.partition("\n\n")[0].splitlines()[1:])
    keys = "split_feature threshold decision_type left_child right_child leaf_value"
    return {
        key: np.array(fields.get(key, "").split(), dtype=np.float64)
        for key in (*keys.split(), "cat_boundaries", "cat_threshold")
    }


def _level_sets(tree: Tree) -> list[int]:
    """For each categorical node, the codes that go left, as the bits of a number."""
    words, ends = (
        tree[key].astype(np.int64).tolist() for key in ("cat_threshold", "cat_boundaries")
    )
    return [
        sum(word << 32 * place for place, word in enumerate(words[ends[at] : ends[at + 1]]))
        for at in tree["threshold"][tree["decision_type"] % 2 == _IS_CATEGORICAL].astype(int)
    ]


def _plan_numbers(
    inputs: np.ndarray, cuts: np.ndarray, kinds: np.ndarray, planes: np.ndarray, tests: np.ndarray
) -> tuple[list[int], list[np.ndarray]]:
    """Fill in the numeric nodes. Gives each plane's input and thresholds."""
    plane_inputs: list[int] = []
    thresholds = []
    is_number = kinds & _IS_CATEGORICAL == 0
    # Where training had no null, LightGBM takes one for 0.
    null_goes_left = np.where(kinds & _SAW_NULLS, kinds & _NULL_GOES_LEFT > 0, cuts >= 0)
    for column in np.unique(inputs[is_number]):
        nodes = np.flatnonzero(is_number & (inputs == column))
        distinct, ranks = np.unique(cuts[nodes], return_inverse=True)
        planes[nodes] = len(plane_inputs) + ranks // _RANKS
        tests[nodes, _SHIFT], tests[nodes, _MASK] = null_goes_left[nodes], 255
        tests[nodes, _LIMIT] = ranks % _RANKS + null_goes_left[nodes]
        for start in range(0, len(distinct), _RANKS):
            own = distinct[start : start + _RANKS]
            thresholds.append(np.pad(own, (0, 256 - len(own)), constant_values=np.inf))
            plane_inputs.append(column)
    return plane_inputs, thresholds


def _plan_categories(
    nodes: np.ndarray, inputs: np.ndarray, sets: list[int], planes: np.ndarray, tests: np.ndarray
) -> tuple[list[int], list[np.ndarray]]:
    """Fill in the categorical nodes. Gives each plane's input, and its byte for each code."""
    plane_inputs: list[int] = []
    members = []
    by_column: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for node, column, left in zip(nodes.tolist(), inputs[nodes].tolist(), sets, strict=True):
        by_column[column][left].append(node)
    for column, by_set in by_column.items():
        for place, (left, alike) in enumerate(by_set.items()):
            if place % 8 == 0:
                plane_inputs.append(column)
                members.append(np.zeros(MAX_CODES + 1, np.uint8))
            bits = np.frombuffer(left.to_bytes(MAX_CODES // 8 + 1, "little"), np.uint8)
            goes_left = np.unpackbits(bits, count=MAX_CODES + 1, bitorder="little")
            members[-1] |= (1 - goes_left) << place % 8
            planes[alike], tests[alike, _MASK] = len(members) - 1, 1 << place % 8
    return plane_inputs, members


@jit(_nrt=False)
def _fill_planes(
    block: np.ndarray,
    plane_inputs: np.ndarray,
    thresholds: np.ndarray,
    members: np.ndarray,
    codes: np.ndarray,
    planes: np.ndarray,
) -> None:
    n_rows, n_number_planes = block.shape[1], len(thresholds)
    for plane in range(n_number_planes):
        first_step = 1
        while thresholds[plane, 2 * first_step - 1] < np.inf:
            first_step *= 2
        for row in range(n_rows):
            value = block[plane_inputs[plane], row]
            rank, step = np.uint64(0), np.uint64(first_step)
            while step:
                rank += step * np.uint64(thresholds[plane, rank + step - np.uint64(1)] < value)
                step >>= np.uint64(1)
            planes[plane, row] = rank if value == value else np.uint64(_NULL)
    for plane in range(n_number_planes, len(plane_inputs)):
        column = plane_inputs[plane]
        if plane == n_number_planes or column != plane_inputs[plane - 1]:
            for row in range(n_rows):
                codes[row] = block[column, row] if block[column, row] >= 0 else MAX_CODES
        table = members[plane - n_number_planes]
        for row in range(n_rows):
            planes[plane, row] = table[codes[row]]


@jit(_nrt=False)
def _add_trees(
    planes: np.ndarray,
    node_starts: np.ndarray,
    node_planes: np.ndarray,
    node_tests: np.ndarray,
    leaf_values: np.ndarray,
    places: np.ndarray,
    sums: np.ndarray,
) -> None:
    for tree in range(len(node_starts) - 1):
        first, end = node_starts[tree], node_starts[tree + 1]
        for row in range(len(places)):
            places[row] = 0
        for node in range(first, end):
            plane, here = planes[node_planes[node]], np.uint8(node - first)
            shift, mask = node_tests[node, _SHIFT], node_tests[node, _MASK]
            limit, left = node_tests[node, _LIMIT], node_tests[node, _LEFT]
            right = node_tests[node, _RIGHT]
            for row in range(len(places)):
                child = right if np.uint8(np.uint8(plane[row] + shift) & mask) > limit else left
                # Children have higher numbers than their parent. A maximum keeps the store plain.
                places[row] = max(places[row], child if places[row] == here else np.uint8(0))
        leaves, output = np.uint64(first + tree), sums[tree % len(sums)]
        n_nodes = np.uint64(end - first)
        for row in range(len(output)):
            output[row] += leaf_values[leaves + places[row] - n_nodes]

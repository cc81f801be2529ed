"""LightGBM's trees as plain arrays, which 512 rows go through at once.

Each distinct test is made once, and gives the set of rows that go right. A node then splits the set
that reaches it with two operations on a register, so no branch depends on the data.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._native.jit import helper, inlined, jit, plain_array
from ..._native.named_arrays import NamedArrays, stored
from ..._native.simd import aligned_empty
from ..._native.vector_type import store
from .nodes import MAX_CODES, Nodes, float32_thresholds
from .row_sets import (
    EVERY_ROW,
    NO_ROW,
    NUMBER_BITS,
    ROWS,
    WORD_ROWS,
    WORDS,
    load,
    lowest_bit,
    rows_above,
    splat,
    write_numbers,
)

# Nodes and leaves are numbered together in one byte.
MAX_LEAVES = 1 << NUMBER_BITS


@dataclass(frozen=True)
class CompiledTrees(NamedArrays):
    """Tree t adds to output t % n_outputs. Its other parts are as in `Nodes`, but for each distinct
    test: first those of numbers, then those of categories, each sorted by input."""

    n_outputs: int = stored("n_outputs")
    test_inputs: np.ndarray = stored("test_inputs")
    thresholds: np.ndarray = stored("thresholds")  # float32
    null_goes_left: np.ndarray = stored("null_goes_left")
    left_codes: np.ndarray = stored("left_codes")
    node_starts: np.ndarray = stored("node_starts")
    node_tests: np.ndarray = stored("node_tests")  # (nodes,): positions among the tests
    children: np.ndarray = stored("children")
    leaf_values: np.ndarray = stored("leaf_values")

    @classmethod
    def of(cls, models: Sequence[str], n_outputs: int) -> Self:
        """The mean of some LightGBM models, each as the text that it saves."""
        return cls._of_nodes(Nodes.of_lightgbm(models), n_outputs)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        if "node_planes" in arrays:
            return cls._of_nodes(Nodes.of_format_2(arrays), int(arrays["n_outputs"]))
        return super().from_arrays(arrays)

    @classmethod
    def _of_nodes(cls, nodes: Nodes, n_outputs: int) -> Self:
        rounded = float32_thresholds(nodes.thresholds)
        cuts = np.where(nodes.is_categorical, nodes.left_codes, rounded.view(np.int32))
        kinds = (
            (nodes.is_categorical.astype(np.int64) << 32) + 2 * nodes.inputs + nodes.null_goes_left
        )
        kinds, cuts = (np.unique(part, return_inverse=True)[1] for part in (kinds, cuts))
        _, first, tests = np.unique(
            kinds * len(cuts) + cuts, return_index=True, return_inverse=True
        )
        numbers, categories = (
            first[~nodes.is_categorical[first]],
            first[nodes.is_categorical[first]],
        )
        return cls(
            n_outputs,
            nodes.inputs[first],
            rounded[numbers],
            nodes.null_goes_left[numbers],
            nodes.left_codes[categories],
            nodes.starts,
            tests.astype(np.uint32),
            nodes.children,
            nodes.leaf_values,
        )

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The raw scores (n, n_outputs) of float32 `inputs` (n, inputs)."""
        result = np.empty((len(inputs), self.n_outputs), np.float32)
        tests = self.test_inputs, self.thresholds, self.null_goes_left, self.left_codes
        nodes = self.node_starts, self.node_tests, self.children, self.leaf_values
        _predict(plain_array(inputs, np.float32), tests, nodes, result)
        return result


_FourArrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@jit
def _predict(
    inputs: np.ndarray, tests: _FourArrays, nodes: _FourArrays, result: np.ndarray
) -> None:
    go_right = aligned_empty(len(tests[0]) * WORDS, np.int64)
    sums = np.empty((result.shape[1], ROWS), np.float32)
    for start in range(0, len(inputs), ROWS):
        block = inputs[start : start + ROWS]
        _make_tests(block, tests, go_right)
        sums[:] = 0
        _add_trees(go_right, nodes, len(block), sums)
        for row in range(len(block)):
            for output in range(len(sums)):
                result[start + row, output] = sums[output, row]


@helper
def _make_tests(block: np.ndarray, tests: _FourArrays, go_right: np.ndarray) -> None:
    """Fill in each test's set. What it says of rows past the block's end is never read."""
    inputs, thresholds, null_goes_left, left_codes = tests
    values, n_numbers = aligned_empty(ROWS, np.float32), len(thresholds)
    for test in range(n_numbers):
        column, is_left = inputs[test], null_goes_left[test]
        if test == 0 or column != inputs[test - 1] or is_left != null_goes_left[test - 1]:
            for_null = -np.inf if is_left else np.inf
            for row in range(len(block)):
                values[row] = for_null if np.isnan(block[row, column]) else block[row, column]
        for word in range(WORDS):
            go_right[test * WORDS + word] = rows_above(values, word * WORD_ROWS, thresholds[test])
    have_code = aligned_empty(MAX_CODES * WORDS, np.int64)
    for test in range(n_numbers, len(inputs)):
        if test == n_numbers or inputs[test] != inputs[test - 1]:
            have_code[:] = 0
            for row in range(len(block)):
                code = block[row, inputs[test]]
                if code >= 0:
                    have_code[int(code) * WORDS + row // WORD_ROWS] |= 1 << row % WORD_ROWS
        rows, codes = splat(EVERY_ROW), left_codes[test - n_numbers]
        while codes:
            rows = rows ^ load(have_code, lowest_bit(codes) * WORDS)
            codes &= codes - 1
        store(go_right, test * WORDS, rows)


@helper
def _add_trees(go_right: np.ndarray, nodes: _FourArrays, n_rows: int, sums: np.ndarray) -> None:
    starts, tests, children, leaf_values = nodes
    reach = aligned_empty(2 * MAX_LEAVES * WORDS, np.int64)
    bits, leaves = aligned_empty(NUMBER_BITS * WORDS, np.int64), np.empty(ROWS, np.uint8)
    for tree in range(len(starts) - 1):
        first, n_nodes = np.uintp(starts[tree]), starts[tree + 1] - starts[tree]
        store(reach, 0, splat(EVERY_ROW))
        for place in range(n_nodes):  # parents first
            here, node = load(reach, place * WORDS), first + np.uintp(place)
            right = here & load(go_right, tests[node] * WORDS)
            store(reach, children[node, 0] * WORDS, here ^ right)
            store(reach, children[node, 1] * WORDS, right)
        _number_leaves(reach, n_nodes * WORDS, n_nodes + 1, bits, leaves)
        own, output = first + np.uintp(tree), tree % len(sums)
        for row in range(n_rows):
            sums[output, row] += leaf_values[own + leaves[row]]


@inlined
def _number_leaves(
    reach: np.ndarray, start: int, count: int, bits: np.ndarray, leaves: np.ndarray
) -> None:
    """From the sets of `count` leaves, which it overwrites, fill in each row's leaf. Its lowest bit
    is set in the odd leaves, and pairs of leaves then give the next bit in the same way."""
    for bit in range(NUMBER_BITS):
        have_bit = splat(NO_ROW)
        store(reach, start + count * WORDS, have_bit)
        count = (count + 1) // 2 if count > 1 else 0
        for pair in range(count):
            odd = load(reach, start + (2 * pair + 1) * WORDS)
            store(reach, start + pair * WORDS, odd | load(reach, start + 2 * pair * WORDS))
            have_bit = have_bit | odd
        store(bits, bit * WORDS, have_bit)
    for word in range(WORDS):
        write_numbers(leaves, word * WORD_ROWS, bits, word)

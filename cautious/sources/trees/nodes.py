"""The nodes of boosted trees, out of LightGBM's text or a model of format 2."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

# A category's codes are below this.
MAX_CODES = 64
# LightGBM's `decision_type` has these bits.
_IS_CATEGORICAL, _NULL_GOES_LEFT, _SAW_NULLS = 1, 2, 8
_KEYS = "split_feature", "threshold", "decision_type", "left_child", "right_child", "leaf_value"


class Nodes(NamedTuple):
    """All trees' nodes in a row, parents first. A number goes right if it exceeds the threshold,
    and a category if its code is null or not among the `left_codes`."""

    starts: np.ndarray  # (trees + 1,)
    inputs: np.ndarray
    is_categorical: np.ndarray
    thresholds: np.ndarray
    null_goes_left: np.ndarray
    left_codes: np.ndarray  # int64: a bit for each code
    children: np.ndarray  # uint8 (nodes, 2): places in the tree, whose leaves follow its nodes
    leaf_values: np.ndarray  # float32; a tree has one more than it has nodes

    @classmethod
    def of_lightgbm(cls, models: Sequence[str]) -> Self:
        """The mean of some models, each as the text that LightGBM saves."""
        trees = [_fields(block) for model in models for block in model.split("\nTree=")[1:]]
        inputs, cuts, types, left, right, leaves = (
            np.array(" ".join(tree.get(key, "") for tree in trees).split(), np.float64)
            for key in _KEYS
        )
        sizes = np.array([int(tree["num_leaves"]) - 1 for tree in trees])
        kinds = types.astype(np.int64)
        is_categorical = kinds & _IS_CATEGORICAL > 0
        left_codes = np.zeros(len(kinds), np.uint64)
        left_codes[is_categorical] = np.array(
            [c for tree in trees for c in _left_codes(tree)], np.uint64
        )
        # Where training had no null, LightGBM takes one for 0.
        null_goes_left = np.where(kinds & _SAW_NULLS, kinds & _NULL_GOES_LEFT > 0, cuts >= 0)
        children = np.column_stack([left, right])  # It writes the leaf k as ~k.
        children = np.where(children < 0, np.repeat(sizes, sizes)[:, None] - children - 1, children)
        return cls(
            np.concatenate([[0], np.cumsum(sizes)]),
            inputs.astype(np.int64),
            is_categorical,
            cuts,
            null_goes_left & ~is_categorical,
            left_codes.view(np.int64),
            children.astype(np.uint8),
            (leaves / len(models)).astype(np.float32),
        )

    @classmethod
    def of_format_2(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """There a node reads a *plane*: a number's rank among some thresholds, or a byte that says
        of eight sets of codes whether a category is outside them."""
        planes, tests, cuts = arrays["node_planes"], arrays["node_tests"], arrays["thresholds"]
        null_goes_left, mask, limit = tests[:, :3].T
        is_categorical = planes >= len(cuts)
        thresholds, left_codes = np.zeros(len(planes)), np.zeros(len(planes), np.int64)
        numbers = ~is_categorical
        thresholds[numbers] = cuts[planes[numbers], (limit - null_goes_left)[numbers]]
        members = arrays["members"][planes[is_categorical] - len(cuts), :MAX_CODES]
        goes_left = members & mask[is_categorical, None] == 0
        left_codes[is_categorical] = np.packbits(goes_left, bitorder="little").view("<i8")
        return cls(
            arrays["node_starts"],
            arrays["plane_inputs"][planes],
            is_categorical,
            thresholds,
            null_goes_left > 0,
            left_codes,
            np.ascontiguousarray(tests[:, 3:]),
            arrays["leaf_values"],
        )


def float32_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """Rounded down, so that each sends every finite float32 value the same way as before."""
    largest = np.finfo(np.float32).max
    exact = thresholds.clip(-largest, largest)
    rounded = exact.astype(np.float32)
    return np.where(rounded > exact, np.nextafter(rounded, -largest), rounded)


def _fields(tree: str) -> dict[str, str]:
    return dict(line.split("=") for line in tree.partition("\n\n")[0].splitlines()[1:])


def _left_codes(tree: dict[str, str]) -> list[int]:
    """Of a tree's categorical nodes, in their order. LightGBM writes them in words of 32 bits."""
    words, ends = (
        [*map(int, tree.get(key, "").split())] for key in ("cat_threshold", "cat_boundaries")
    )
    return [
        sum(word << 32 * place for place, word in enumerate(words[start:end]))
        for start, end in pairwise(ends)
    ]

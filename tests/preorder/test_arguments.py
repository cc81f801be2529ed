import numpy as np
import pytest

from cautious import most_probable_preorder
from cautious.errors import InputError

from .reference import random_quadruples

EVEN = np.full((1, 3, 4), 0.25)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"quadruples": EVEN[0]}, "For a single row"),
        ({"quadruples": EVEN[:, :, :2]}, "shape"),
        ({"quadruples": EVEN[:, :2]}, "one for each pair"),
        ({"quadruples": [[["a"] * 4]]}, "array of numbers"),
        ({"quadruples": EVEN * np.nan}, r"quadruples\[0, 0, 0\] is nan"),
        ({"quadruples": -EVEN}, "between 0 and 1"),
        ({"quadruples": np.zeros((0, 1001 * 500, 4))}, "at most 1000"),
        ({"quadruples": np.zeros((0, 501 * 250, 4)), "weights": (1, 1e7)}, r"and 1e\+06"),
        ({"weights": (0, 1)}, "positive"),
        ({"weights": (1, np.inf)}, "positive"),
        ({"weights": 1}, "two positive numbers"),
        ({"solver": "cbc"}, "'auto' or 'ilp'"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        most_probable_preorder(**{"quadruples": EVEN, **arguments})


@pytest.mark.parametrize("solver", ["auto", "ilp"])
def test_no_rows_give_empty_results(solver):
    found = most_probable_preorder(EVEN[:0], solver=solver)
    shapes = found.relation.shape, found.sets.shape, found.optimality_gap.shape
    assert shapes == ((0, 3, 3), (0, 3), (0,))


def test_the_layout_and_type_of_the_array_do_not_matter():
    quadruples = random_quadruples("ties", 10, 5)
    awkward = np.asfortranarray(quadruples, np.float32)
    awkward.flags.writeable = False
    np.testing.assert_array_equal(
        most_probable_preorder(awkward).relation, most_probable_preorder(quadruples).relation
    )

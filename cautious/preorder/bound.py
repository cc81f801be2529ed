"""A lower bound on the cost of every preorder, by dual ascent over triples of classes.

Cost is moved between pairs and triples in such a way that, for every preorder still in question,

    its cost = bound + the `reduced` costs of its pairs + what its triples hold,

with no term below 0. A step pools one triple with its three pairs, adds the cost of the cheapest
transitive choice to the bound, and hands the rest back in thirds. This is the MPLP update of
Globerson and Jaakkola. Only triples that were seen to break transitivity take part.
"""

import numpy as np

from .._native.jit import helper, inlined
from .._native.vector_type import minimum, store
from .cost_vectors import CostVector, first_of, if_above, load, mixer, picker, splat
from .costs import ABOVE, BELOW, INCOMPARABLE, INDIFFERENT, mirrored
from .triples import PAIRS, WIDTH

# The reduced cost of a relation that is out of the question. Three of them still fit an int64.
RULED_OUT = 2**60

_reversed = picker(INCOMPARABLE, INDIFFERENT, BELOW, ABOVE)
_neighbours_swapped, _halves_swapped = picker(1, 0, 3, 2), picker(2, 3, 0, 1)
# For `_cheapest_with`: which costs of the third class's places go with each relation.
_loose_or_level = mixer(INCOMPARABLE, 4 + INDIFFERENT, ABOVE, BELOW)
_end_or_apart = picker(ABOVE, ABOVE, INCOMPARABLE, INCOMPARABLE)
_apart = picker(INCOMPARABLE, INCOMPARABLE, INCOMPARABLE, INCOMPARABLE)


@helper
def ascend(reduced: np.ndarray, triples: np.ndarray, count: int, bound: int, limit: int) -> int:
    """Step once through the first `count` triples, and return the new bound.

    Relations that only occur in preorders dearer than `limit` are ruled out on the way.
    """
    room = splat(limit - bound)
    # Unsigned indices spare numba its check for negative ones.
    for triple in range(np.uint64(count)):
        held = WIDTH * np.int64(triple)
        ij = 4 * triples[triple, PAIRS]
        jk = 4 * triples[triple, PAIRS + 1]
        ik = 4 * triples[triple, PAIRS + 2]
        x = load(reduced, ij) + load(triples, held)
        y = load(reduced, jk) + load(triples, held + 4)
        z = load(reduced, ik) + load(triples, held + 8)
        around = _reversed(z)
        with_x = _cheapest_with(x, y, around)
        with_y = _cheapest_with(y, around, x)
        with_z = _reversed(_cheapest_with(around, x, y))
        gain = _least(with_x)
        bound += first_of(gain)
        if bound > limit:
            break
        _hand_back(reduced, ij, triples, held, x - gain, with_x, gain, room)
        _hand_back(reduced, jk, triples, held + 4, y, with_y, gain, room)
        _hand_back(reduced, ik, triples, held + 8, z, with_z, gain, room)
        room = room - gain
    return bound


@inlined
def _least(costs: CostVector) -> CostVector:
    """The least of the costs, four times."""
    costs = minimum(costs, _neighbours_swapped(costs))
    return minimum(costs, _halves_swapped(costs))


@inlined
def _cheapest_with(x: CostVector, y: CostVector, z: CostVector) -> CostVector:
    """For each relation of x, the cheapest preorder on x = (i, j), y = (j, k) and z = (k, i).

    These places of k make up the 29 preorders on three classes:

        place   meaning                                        goes with these relations of x
        loose   one of y and z is x reversed, the other free   all but indifferent
        level   indifferent to i and j                         indifferent
        apart   incomparable with i and j                      all
        end     above i and j, or below them                   incomparable and indifferent
    """
    loose = minimum(_reversed(y) + _least(z), _reversed(z) + _least(y))
    alike = y + _reversed(z)  # Apart, level, below both and above both.
    alike = minimum(alike, _reversed(alike))
    return x + minimum(_loose_or_level(loose, alike), minimum(_end_or_apart(alike), _apart(alike)))


@inlined
def _hand_back(
    reduced: np.ndarray,
    pair: int,
    triples: np.ndarray,
    held: np.int64,
    pooled: CostVector,
    cheapest: CostVector,
    gain: CostVector,
    room: CostVector,
) -> None:
    # Vectors of integers have no division. Up to a third is safe, and these shifts give 85/256.
    share = (cheapest - gain) >> splat(2)
    share = share + (share >> splat(2))
    share = share + (share >> splat(4))
    store(reduced, pair, if_above(cheapest, room, splat(RULED_OUT), share))
    store(triples, held, if_above(cheapest, room, splat(0), pooled - share))


@helper
def read_off(reduced: np.ndarray, bound: int, limit: int, table: np.ndarray) -> int:
    """Put each pair's cheapest relation into `table`, and return the bound with its cost added."""
    pair = 0
    for first in range(len(table)):
        table[first, first] = INDIFFERENT
        for second in range(first + 1, len(table)):
            cheapest, least = 0, reduced[pair, 0]
            for relation in range(1, 4):
                if reduced[pair, relation] < least:
                    cheapest, least = relation, reduced[pair, relation]
            bound += least
            if bound > limit:
                return bound
            for relation in range(4):
                cost = reduced[pair, relation] - least
                reduced[pair, relation] = cost if cost <= limit - bound else RULED_OUT
            table[first, second] = cheapest
            table[second, first] = mirrored(cheapest)
            pair += 1
    return bound

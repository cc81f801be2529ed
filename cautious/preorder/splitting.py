"""Cut a row's classes into parts that can be solved apart with no loss.

If every pair between two groups favours "the first group is above", or every one favours
"incomparable", then any two preorders on the groups join into one at no cost. So the optimum of the
whole, tie rule included, is made of the optima of the groups.
"""

import numpy as np

from .._native.jit import helper
from .costs import ABOVE, BELOW, INCOMPARABLE, at_least


@helper
def split(table: np.ndarray, top_only: bool, work: np.ndarray, masks: np.ndarray) -> int:
    """Find the parts whose favourite relations in `table` are no preorder; return their number.

    `work` is int64 (6, M). Afterwards part k is `work[0, work[1, k]:work[2, k]]`, in ascending
    order. With `top_only`, parts that lie below another are left out. `masks` is scratch, with a
    bit for each entry of `table`.
    """
    order, starts, stops, pending, keys = work[0], work[1], work[2], work[3], work[5]
    stop_of = work[4]
    for position in range(len(table)):
        order[position] = position
    pending[0], stop_of[0] = 0, len(table)
    n_pending, n_parts = 1, 0
    while n_pending:
        n_pending -= 1
        start = pending[n_pending]
        stop = stop_of[start]
        members = order[start:stop]
        if is_preorder(table, members, masks):
            continue
        layered = _label_layers(table, members, keys)
        if not layered and not _label_islands(table, members, keys):
            starts[n_parts], stops[n_parts] = start, stop
            n_parts += 1
            continue
        _sort_by_key(members, keys)
        for position in range(start + 1, stop + 1):
            if position == stop or keys[order[position]] != keys[order[start]]:
                if position - start > 2:
                    pending[n_pending], stop_of[start] = start, position
                    n_pending += 1
                if layered and top_only:
                    break
                start = position
    return n_parts


@helper
def is_preorder(table: np.ndarray, members: np.ndarray, masks: np.ndarray) -> bool:
    """Whether each class is at least as good as all that those under it are."""
    size = len(members)
    n_words = (size + 63) // 64
    for a in range(size):
        for word in range(n_words):
            mask = 0
            for b in range(64 * word, min(64 * word + 64, size)):
                mask |= at_least(table[members[a], members[b]]) << (b & 63)
            masks[a, word] = mask
    for a in range(size):
        missing = 0
        for b in range(size):
            if_a_over_b = -((masks[a, b >> 6] >> (b & 63)) & 1)
            for word in range(n_words):
                missing |= masks[b, word] & ~masks[a, word] & if_a_over_b
        if missing:
            return False
    return True


@helper
def _label_layers(table: np.ndarray, members: np.ndarray, keys: np.ndarray) -> bool:
    """Number the groups that lie wholly above one another, from the top; say if there are several.

    The k classes with the most wins less losses lie above all others exactly when those balances
    add up to k (size - k), since the pairs among them cancel.
    """
    size = len(members)
    for a in members:
        deficit = 0
        for b in members:
            deficit += int(table[a, b] == BELOW) - int(table[a, b] == ABOVE)
        keys[a] = deficit
    _sort_by_key(members, keys)
    layer, balance = 0, 0
    for position in range(size):
        balance -= keys[members[position]]
        keys[members[position]] = layer
        layer += balance == (position + 1) * (size - position - 1)
    _sort_by_key(members, keys)
    return layer > 1


@helper
def _label_islands(table: np.ndarray, members: np.ndarray, keys: np.ndarray) -> bool:
    """Label the groups that are incomparable with all others; say if there are several."""
    for a in members:
        keys[a] = a
    n_islands = len(members)
    for a in members:
        for b in members:
            if table[a, b] != INCOMPARABLE and keys[a] != keys[b]:
                n_islands -= 1
                merged = keys[b]
                for c in members:
                    if keys[c] == merged:
                        keys[c] = keys[a]
    return n_islands > 1


@helper
def _sort_by_key(members: np.ndarray, keys: np.ndarray) -> None:
    """Sort by key and then by class. An insertion sort, as numba is slow to compile NumPy's."""
    for filled in range(1, len(members)):
        member = members[filled]
        position = filled
        while position:
            before = members[position - 1]
            if keys[before] < keys[member] or (keys[before] == keys[member] and before < member):
                break
            members[position] = before
            position -= 1
        members[position] = member

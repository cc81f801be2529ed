"""The levels of one preorder, where `relation[i, j]` says that i is at least as good as j."""

import numpy as np
from numpy.typing import NDArray


def depths(relation: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each class, the length of the longest chain of classes that are preferred to it."""
    strict = relation & ~relation.T
    depth = np.zeros(len(relation), dtype=np.int64)
    # By transitivity a class has more classes above it than any of those have.
    for worse in np.argsort(strict.sum(axis=0)):
        depth[worse] = depth[strict[:, worse]].max(initial=-1) + 1
    return depth


def best_classes(
    relation: NDArray[np.bool_], probabilities: NDArray[np.float64], limit: int, levels: int
) -> NDArray[np.intp]:
    """At most `limit` classes from the top `levels`, best first.

    With each class come all that are preferred to it, so their drawing is a part of the full one.
    """
    candidates = np.flatnonzero((relation & ~relation.T).sum(axis=0) < limit)
    depth = depths(relation[np.ix_(candidates, candidates)])
    order = np.lexsort((-probabilities[candidates], depth))
    return candidates[order[depth[order] < levels][:limit]]

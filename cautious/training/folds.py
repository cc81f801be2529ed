"""Validation folds and samples that respect classes and groups."""

import numpy as np

NEVER_TESTED = -1


def assign_folds(
    codes: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: int
) -> np.ndarray:
    """Each row's fold, from 0. There are fewer than `n_folds` if rows or groups run out.

    Without groups each class is dealt out evenly, however few rows it has. With them, each group
    goes whole to the fold that has the least of its classes so far.
    """
    random = np.random.default_rng(seed)
    if groups is None:
        order = np.lexsort((random.random(len(codes)), codes))
        folds = np.empty(len(codes), dtype=np.int64)
        folds[order] = np.arange(len(codes)) % n_folds
        return folds
    groups = np.unique(groups, return_inverse=True)[1]
    n_groups = groups.max() + 1
    if n_groups > 100 * n_folds:  # Plenty: dealing them out by their first class balances well.
        first_codes = codes[np.unique(groups, return_index=True)[1]]
        return assign_folds(first_codes, None, n_folds, seed)[groups]
    counts = np.zeros((n_groups, codes.max() + 1))
    np.add.at(counts, (groups, codes), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    held, folds = np.zeros((n_folds, counts.shape[1])), np.empty(n_groups, dtype=np.int64)
    for group in np.lexsort((random.random(n_groups), -counts.sum(axis=1))):
        folds[group] = np.lexsort((held.sum(axis=1), held @ shares[group]))[0]
        held[folds[group]] += shares[group]
    return folds[groups]


def in_one_group(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each class, whether all its rows are in one group."""
    some_group = np.zeros(codes.max() + 1, dtype=groups.dtype)
    some_group[codes] = groups
    return np.bincount(codes, groups != some_group[codes]) == 0


def sample_rows(codes: np.ndarray, size: int, seed: int) -> np.ndarray:
    """The sorted positions of about `size` rows in the classes' proportions. A rare class gets
    more, up to a quarter of an even share."""
    if len(codes) <= size:
        return np.arange(len(codes))
    counts = np.bincount(codes)
    quotas = np.maximum(counts * size // len(codes), max(size // (4 * len(counts)), 2))
    order = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))
    ranks = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(order[ranks < quotas[codes[order]]])

"""Which rows to hold out. Groups stay whole, copies too, and with times they are the latest."""

import numpy as np

from ..sources.source import NEVER_TESTED
from .copies import copy_groups, joined_groups
from .examples import RARE_CLASS_ROWS, Examples, Limits, RemainderInMemory, draws_of
from .folds import assign_folds

CALIBRATION_SHARE, LARGEST_SHARE, MAX_CALIBRATION_ROWS = 0.2, 1 / 3, 50_000


def units_of(examples: Examples) -> np.ndarray:
    """For each row, a number from 0 that it shares with the rows that must stay beside it."""
    return joined_groups(copy_groups(examples.schema, examples.rows), examples.groups)


def folds_of(
    codes: np.ndarray, units: np.ndarray, times: np.ndarray | None, n_folds: int, seed: int
) -> np.ndarray:
    """Each row's fold. With times there is one, of the latest rows, and the rest are never
    tested."""
    if times is None:
        return assign_folds(codes, None if units.max() + 1 == len(units) else units, n_folds, seed)
    is_late = first_units(units, latest_first(units, times), len(units) / n_folds)
    return np.where(is_late, 0, NEVER_TESTED)


def latest_first(units: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The units by their first rows, so that all the rows of those in front are late."""
    starts = np.full(units.max() + 1, np.inf)
    np.minimum.at(starts, units, times)
    return np.argsort(starts, kind="stable")[::-1]


def first_units(units: np.ndarray, order: np.ndarray, n_rows: float) -> np.ndarray:
    """A mask of the first units in `order` that make up this many rows, but never of them all."""
    count = int(np.searchsorted(np.cumsum(np.bincount(units)[order]), n_rows)) + 1
    return np.isin(units, order[: min(count, max(len(order) - 1, 1))])


def calibration_rows(examples: Examples, needed: int, seed: int) -> np.ndarray:
    """A mask of the rows to keep out of the fit: at least `needed`, if the table can spare them."""
    codes, units = examples.codes, units_of(examples)
    wanted = min(CALIBRATION_SHARE * len(codes), MAX_CALIBRATION_ROWS)
    wanted = min(max(wanted, needed), LARGEST_SHARE * len(codes))
    if examples.times is None:
        order = np.random.default_rng(seed).permutation(units.max() + 1)
    else:
        order = latest_first(units, examples.times)
    kept_out = first_units(units, order, wanted)
    # The fit needs a row of every class.
    for code in np.setdiff1d(codes[kept_out], codes[~kept_out]):
        kept_out[units == units[np.argmax(codes == code)]] = False
    return kept_out


def held_part(examples: Examples, size: int) -> Examples:
    """About `size` rows of a large table, with some of every class, and the rest as a remainder."""
    keys = draws = draws_of(np.arange(len(examples.codes)))
    if examples.times is not None:
        keys = -examples.times
    elif examples.groups is not None:
        keys = draws_of(examples.groups)
    limits = Limits().tightened(keys, draws, size)
    held = limits.holds(keys, draws)
    counts = np.bincount(examples.codes[held], minlength=len(examples.classes))
    for code in np.flatnonzero(counts < RARE_CLASS_ROWS):
        held[np.flatnonzero(examples.codes == code)[:RARE_CLASS_ROWS]] = True
    return examples.take(
        held, RemainderInMemory(examples, np.flatnonzero(~held & (keys > limits.key)))
    )

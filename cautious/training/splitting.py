"""Which rows to hold out. Groups stay whole, copies too, and with times they are the latest."""

from dataclasses import replace

import numpy as np

from .copies import copy_groups, joined_groups
from .folds import NEVER_TESTED, assign_folds
from .sampling import RARE_CLASS_ROWS, Limits, RemainderInMemory, draws_of
from .training_set import TrainingSet

CALIBRATION_SHARE, LARGEST_SHARE, MAX_CALIBRATION_ROWS = 0.2, 1 / 3, 50_000


def units_of(table: TrainingSet) -> np.ndarray:
    """For each row, a number from 0 that it shares with the rows that must stay beside it."""
    return joined_groups(copy_groups(table.schema, table.rows), table.groups)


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


def calibration_rows(table: TrainingSet, needed: int, seed: int) -> np.ndarray:
    """A mask of the rows to keep out of the fit: at least `needed`, if the table can spare them."""
    codes, units = table.codes, units_of(table)
    wanted = min(CALIBRATION_SHARE * len(codes), MAX_CALIBRATION_ROWS)
    wanted = min(max(wanted, needed), LARGEST_SHARE * len(codes))
    if table.times is None:
        order = np.random.default_rng(seed).permutation(units.max() + 1)
    else:
        order = latest_first(units, table.times)
    kept_out = first_units(units, order, wanted)
    # The fit needs a row of every class.
    for code in np.setdiff1d(codes[kept_out], codes[~kept_out]):
        kept_out[units == units[np.argmax(codes == code)]] = False
    return kept_out


def held_part(table: TrainingSet, size: int) -> TrainingSet:
    """About `size` rows of a large table, with some of every class, and the rest as a remainder."""
    draws = draws_of(np.arange(len(table.codes)))
    keys = draws_of(table.groups) if table.times is None else -table.times
    limits = Limits().tightened(keys, draws, size)
    held = limits.holds(keys, draws)
    counts = np.bincount(table.codes[held], minlength=len(table.classes))
    for code in np.flatnonzero(counts < RARE_CLASS_ROWS):
        held[np.flatnonzero(table.codes == code)[:RARE_CLASS_ROWS]] = True
    remainder = RemainderInMemory(table, np.flatnonzero(~held & (keys > limits.key)))
    return replace(table.take(held), remainder=remainder)

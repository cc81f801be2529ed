"""Which rows to hold out. Groups stay whole, copies too, and with times they are the latest."""

import numpy as np

from .copies import copy_groups, joined_groups
from .folds import NEVER_TESTED, assign_folds
from .times import days_of
from .training_set import TrainingSet

CALIBRATION_SHARE, LARGEST_SHARE, MAX_CALIBRATION_ROWS = 0.2, 1 / 3, 50_000
# Neighbouring days are alike too, so many days count as this many periods.
MAX_PERIODS = 12


def units_of(table: TrainingSet) -> np.ndarray:
    """For each row, a number from 0 that it shares with the rows that must stay beside it."""
    return joined_groups(copy_groups(table.schema, table.rows), table.groups)


def evidence_units(table: TrainingSet) -> np.ndarray | None:
    """For each row, a number from 0 for its period of whole days, or else for its group and its
    copies. None if every row is a piece of evidence by itself."""
    units = units_of(table)
    if table.times is not None:
        days = days_of(_starts(units, table.times))[units]
        n_earlier = np.searchsorted(np.sort(days), days)
        units = np.unique(n_earlier * MAX_PERIODS // len(days), return_inverse=True)[1]
    return units.astype(np.int32) if units.max() + 1 < len(units) else None


def folds_of(
    codes: np.ndarray, units: np.ndarray, times: np.ndarray | None, n_folds: int, seed: int
) -> np.ndarray:
    """Each row's fold. With times there is one, of the latest rows, and the rest are never
    tested."""
    if times is None:
        return assign_folds(codes, None if units.max() + 1 == len(units) else units, n_folds, seed)
    return np.where(_latest_rows(units, times, latest_fold_size(len(units))), 0, NEVER_TESTED)


def latest_fold_size(n_rows: int) -> float:
    """An eighth of the rows, so that tuning sees recent ones. A small table must spare more."""
    return max(n_rows / 8, min(n_rows / 5, 1_000))


def calibration_rows(table: TrainingSet, needed: int, seed: int) -> np.ndarray:
    """A mask of the rows to keep out of a fit: at least `needed`, if the table can spare them."""
    codes, units = table.codes, units_of(table)
    wanted = min(CALIBRATION_SHARE * len(codes), MAX_CALIBRATION_ROWS)
    wanted = min(max(wanted, needed), LARGEST_SHARE * len(codes))
    if table.times is not None:
        return _latest_rows(units, table.times, wanted)
    kept_out = _first_units(units, np.random.default_rng(seed).permutation(units.max() + 1), wanted)
    # The fit needs a row of every class.
    for code in np.setdiff1d(codes[kept_out], codes[~kept_out]):
        kept_out[units == units[np.argmax(codes == code)]] = False
    return kept_out


def latest_first(units: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The units by their first rows, so that all the rows of those in front are late."""
    return np.argsort(_starts(units, times), kind="stable")[::-1]


def _latest_rows(units: np.ndarray, times: np.ndarray, n_rows: float) -> np.ndarray:
    """A mask of about this many: of whole days, unless those would be over half of all rows."""
    is_late = _first_units(units, latest_first(units, times), n_rows)
    days = days_of(_starts(units, times))[units]
    whole_days = days >= days[is_late].min()
    return whole_days if whole_days.mean() <= 0.5 else is_late


def _starts(units: np.ndarray, times: np.ndarray) -> np.ndarray:
    starts = np.full(units.max() + 1, np.inf)
    np.minimum.at(starts, units, times)
    return starts


def _first_units(units: np.ndarray, order: np.ndarray, n_rows: float) -> np.ndarray:
    """A mask of the first units in `order` that make up this many rows, but never of them all."""
    count = int(np.searchsorted(np.cumsum(np.bincount(units)[order]), n_rows)) + 1
    return np.isin(units, order[: min(count, max(len(order) - 1, 1))])

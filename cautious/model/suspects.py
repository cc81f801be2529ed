"""The training rows whose labels are likely wrong, by their held-out probabilities (Northcutt et
al. 2021)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.executor import Executor
from .._native.threads import one_thread
from ..engines.registry import ENGINES
from ..engines.settings import Settings
from ..training.copies import copy_groups
from ..training.training_set import TrainingSet

# A row is listed if another class is this many times as probable as its label.
MIN_ODDS = 2.0


class Suspects(NamedTuple):
    """k rows, the worst first."""

    positions: np.ndarray  # (k,), in the table
    suggested: np.ndarray  # (k,): the code of the most probable class
    scores: np.ndarray  # (k,): the probability of all classes but the label


def find_suspects(table: TrainingSet, settings: Settings, executor: Executor) -> Suspects:
    """By a fit of the default preset, whose folds ignore any times so that they test every row."""
    settings = replace(settings, preset=Settings.preset)
    table = replace(table, times=None, remainder=None)
    with one_thread():
        held_out = ENGINES[settings.traits.engine].fit(table, settings, executor, None).held_out
    assert held_out is not None
    tested, log_probabilities = held_out
    own = log_probabilities[np.arange(len(tested)), table.codes[tested]]
    listed = np.flatnonzero(log_probabilities.max(axis=1) - own >= np.log(MIN_ODDS))
    listed = listed[np.argsort(own[listed], kind="stable")]

    # The fit saw one of each set of copies with one label, and it speaks for them all.
    keys = copy_groups(table.schema, table.rows) * table.n_classes + table.codes
    alike = np.unique(keys, return_inverse=True)[1]
    ranks = np.full(alike.max() + 1, len(listed))
    ranks[alike[tested[listed]]] = np.arange(len(listed))
    positions = np.flatnonzero(ranks[alike] < len(listed))
    positions = positions[np.argsort(ranks[alike[positions]], kind="stable")]
    judged = listed[ranks[alike[positions]]]
    return Suspects(positions, log_probabilities[judged].argmax(axis=1), -np.expm1(own[judged]))

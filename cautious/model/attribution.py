"""How much each input column moved a row toward its prediction, for any model.

These are sampled Shapley values of the prediction's log odds (Štrumbelj and Kononenko 2014). A path
starts at a baseline, which is a training row that the model puts in another class, and takes over
the row's values column by column. Each column gets the change that its turn makes. Unlike leaving
one column out, this credits causes that stand in for each other, and those that only act together.

The model is not asked at every turn. A stretch of a path is halved while its change is large, so
the work for a row is bounded however many columns there are.
"""

from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns.cells import flags
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..decisions.correction import NO_CORRECTION
from ..novelty.importance import mixed
from .fitted import Model

N_PATHS = 8
# The first splits are made however small the change, since effects may cancel in a stretch.
MIN_SPLITS, MAX_SPLITS = 8, 24

# A stretch with less than this share of its path's movement is divided evenly among its columns.
_NEGLIGIBLE = 0.02
# Keeps the log odds finite, and rounding noise in the tails from counting as evidence.
_MIN_PROBABILITY = 1e-9
_MAX_CANDIDATES = 2_000
_BLOCK_CELLS, _BLOCK_ROWS = 1_000_000, 1_024


def attribute(model: Model, rows: Rows, prediction: np.ndarray) -> np.ndarray:
    """float (n, columns of the schema), in log odds of each row's class code in `prediction`.

    A row's values add up to its log odds less the mean of its baselines'. They do not depend on
    the other rows.
    """
    effects = np.empty((len(rows), len(model.schema.columns)))
    if model.correction != NO_CORRECTION:  # It moves all rows alike, and is no column's doing.
        model = model.corrected(NO_CORRECTION)
    widest = max(model.schema.width, len(model.classes))
    size = min(max(_BLOCK_CELLS // (N_PATHS * widest), 1), _BLOCK_ROWS)
    for start in range(0, len(rows), size):
        block = slice(start, start + size)
        effects[block] = _Paths(model, rows[block], np.asarray(prediction)[block]).effects()
    return effects


def log_odds(probabilities: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Of one class for each row. The rest is summed, since 1 - p rounds to 0 for a sure row."""
    is_own = np.arange(probabilities.shape[1]) == codes[:, None]
    own, rest = probabilities[is_own], np.where(is_own, 0.0, probabilities).sum(axis=1)
    return np.log(own + _MIN_PROBABILITY) - np.log(rest + _MIN_PROBABILITY)


class _Baselines:
    """For each class, training rows to set against it."""

    def __init__(self, model: Model) -> None:
        sample = model.framed_rows or _as_rows(model.schema, model.profile.values)
        size = min(len(sample), _MAX_CANDIDATES)
        drawn = np.random.default_rng(0).choice(len(sample), size, replace=False)
        candidates = sample[drawn]
        probabilities = model.fitted_probabilities(candidates)
        likeliest = probabilities.argmax(axis=1)
        self.candidates = candidates
        self.chosen = np.array(
            [_contrasts(own, likeliest != code) for code, own in enumerate(probabilities.T)]
        )  # (M, N_PATHS)
        self.log_odds = np.array(
            [
                log_odds(probabilities[chosen], np.full(N_PATHS, code))
                for code, chosen in enumerate(self.chosen)
            ]
        )


def _as_rows(schema: Schema, values: np.ndarray) -> Rows:
    """A model keeps no texts, so they are null. A category's words are those of its name."""
    values = np.where(schema.kinds == "text", np.nan, values)
    texts = []
    for column, place in zip(schema.columns, schema.slices, strict=True):
        if column in schema.text_columns:
            codes = np.nan_to_num(values[:, place.start], nan=-1).astype(np.int64)
            texts.append(column.levels.take(pa.array(codes, mask=codes < 0)))
    return Rows(values, tuple(text.cast(pa.large_string()) for text in texts))


def _contrasts(probability: np.ndarray, is_elsewhere: np.ndarray) -> np.ndarray:
    """Rows of other classes, from the least like this class to the most. If none, any rows."""
    rows = np.flatnonzero(is_elsewhere) if is_elsewhere.any() else np.arange(len(probability))
    rows = rows[np.argsort(probability[rows].round(9), kind="stable")]
    return rows[((np.arange(N_PATHS) + 0.5) / N_PATHS * len(rows)).astype(int)]


_baselines: WeakKeyDictionary[Model, _Baselines] = WeakKeyDictionary()


@cache
def _column_orders(n_columns: int) -> np.ndarray:
    """Each column's place on each path. An order and its reverse together favour no column."""
    rng = np.random.default_rng(0)
    orders = [rng.permutation(n_columns) for _ in range(N_PATHS // 2)]
    return np.array([way for order in orders for way in (order, n_columns - 1 - order)])


class _Paths:
    """`N_PATHS` paths for each row of a block. After t turns, a path has t of the row's columns."""

    def __init__(self, model: Model, rows: Rows, prediction: np.ndarray) -> None:
        if model not in _baselines:
            _baselines[model] = _Baselines(model)
        baselines, schema = _baselines[model], model.schema
        self._model, self._n_rows = model, len(rows)
        row_of = np.repeat(np.arange(len(rows)), N_PATHS)
        self._code = prediction[row_of]
        self._start = baselines.candidates[baselines.chosen[prediction].ravel()]
        self._end = rows[row_of]
        n_columns = len(schema.columns)
        self._text_columns = [schema.columns.index(column) for column in schema.text_columns]

        # A column in which row and baseline agree takes no turn, and so comes after all that do.
        self._differs = self._differing_columns()
        orders = np.tile(_column_orders(n_columns), (len(rows), 1))
        self._turn = np.where(self._differs, orders, n_columns).argsort(axis=1).argsort(axis=1)
        self._n_turns = self._differs.sum(axis=1)
        self._first = baselines.log_odds[prediction].ravel()
        probabilities = model.probabilities(rows)
        self._last = log_odds(probabilities, prediction)[row_of]
        # The rows along a path are made up. Their novelty counts only if the row itself is novel.
        self._is_novel = (probabilities != model.fitted_probabilities(rows)).any(axis=1)[row_of]
        if rows.frame is not None:  # Its columns that are no features stay the row's own.
            self._first = self._log_odds_after(np.arange(len(row_of)), 0 * self._n_turns)

    def effects(self) -> np.ndarray:
        turns, scores = self._measure()
        slopes = np.diff(scores) / np.maximum(np.diff(turns), 1)
        effects = np.zeros(self._turn.shape)
        for start, slope in zip(turns.T, slopes.T, strict=False):
            effects = np.where(
                self._differs & (self._turn >= start[:, None]), slope[:, None], effects
            )
        return effects.reshape(self._n_rows, N_PATHS, -1).mean(axis=1)

    def _measure(self) -> tuple[np.ndarray, np.ndarray]:
        """For each path, ascending numbers of turns and the log odds after them."""
        turns = np.column_stack([np.zeros_like(self._n_turns), self._n_turns])
        scores = np.column_stack([self._first, self._last])
        for n_splits in range(MAX_SPLITS):
            # Rounded, since the last bits may depend on the block, and must not break a tie.
            changes = np.abs(np.diff(scores)).round(6)
            least = _NEGLIGIBLE * changes.sum(axis=1) if n_splits >= MIN_SPLITS else 0.0
            divisible = np.where(np.diff(turns) > 1, changes, -1.0)
            paths = np.flatnonzero(divisible.max(axis=1) >= least)
            if not len(paths):
                break
            stretch = divisible[paths].argmax(axis=1)
            # A finished path repeats its end, which adds a stretch of no length.
            turn, score = self._n_turns.copy(), self._last.copy()
            turn[paths] = (turns[paths, stretch] + turns[paths, stretch + 1]) // 2
            score[paths] = self._log_odds_after(paths, turn[paths])
            turns, scores = np.column_stack([turns, turn]), np.column_stack([scores, score])
            order = turns.argsort(axis=1, kind="stable")
            turns, scores = (np.take_along_axis(part, order, axis=1) for part in (turns, scores))
        return turns, scores

    def _log_odds_after(self, paths: np.ndarray, turns: np.ndarray) -> np.ndarray:
        is_left = self._turn[paths] >= turns[:, None]
        rows = mixed(
            self._model.schema, self._end[paths], self._start[paths], is_left & self._differs[paths]
        )
        is_novel = self._is_novel[paths]
        probabilities = self._model.fitted_probabilities(rows)
        if is_novel.any():
            probabilities[is_novel] = self._model.probabilities(rows[is_novel])
        return log_odds(probabilities, self._code[paths])

    def _differing_columns(self) -> np.ndarray:
        start, end = self._start, self._end
        cells = (end.values != start.values) & ~(np.isnan(end.values) & np.isnan(start.values))
        differs = np.logical_or.reduceat(
            cells, [s.start for s in self._model.schema.slices], axis=1
        )
        for column, own, other in zip(self._text_columns, end.texts, start.texts, strict=True):
            differs[:, column] |= flags(pc.not_equal(own.fill_null(""), other.fill_null("")))
        return differs

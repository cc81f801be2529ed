"""How much each input column moved a row toward its prediction, for any model.

These are sampled Shapley values of the prediction's log odds (Štrumbelj and Kononenko 2014). A path
starts at a baseline, which is a training row that the model puts in another class, and takes over
the row's values column by column. Each column gets the change that its turn makes. Unlike leaving
one column out, this credits causes that stand in for each other, and those that only act together.

The model is not asked at every turn. A stretch of a path is halved while its change is large, so
the work for a row is bounded however many columns there are.
"""

from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from ..columns.rows import Rows
from ..model.fitted import Model

N_PATHS = 8
MAX_SPLITS = 24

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
    """For each class, training rows to set against it. Their texts are null."""

    def __init__(self, model: Model) -> None:
        schema, sample = model.schema, model.profile.values
        size = min(len(sample), _MAX_CANDIDATES)
        values = sample[np.random.default_rng(0).choice(len(sample), size, replace=False)]
        for column, place in zip(schema.columns, schema.slices, strict=True):
            if column.kind == "text":
                values[:, place] = np.nan
        texts = tuple(pa.nulls(size, text.type) for text in schema.no_rows().texts)
        probabilities = model.probabilities(Rows(values, texts))
        likeliest = probabilities.argmax(axis=1)
        self.values = values
        self.chosen = np.array(
            [_contrasts(own, likeliest != code) for code, own in enumerate(probabilities.T)]
        )  # (M, N_PATHS)
        self.log_odds = np.array(
            [
                log_odds(probabilities[chosen], np.full(N_PATHS, code))
                for code, chosen in enumerate(self.chosen)
            ]
        )


def _contrasts(probability: np.ndarray, is_elsewhere: np.ndarray) -> np.ndarray:
    """Rows of other classes, from the least like this class to the most. If none, any rows."""
    rows = np.flatnonzero(is_elsewhere) if is_elsewhere.any() else np.arange(len(probability))
    rows = rows[np.argsort(probability[rows].round(9), kind="stable")]
    return rows[((np.arange(N_PATHS) + 0.5) / N_PATHS * len(rows)).astype(int)]


_baselines: WeakKeyDictionary[Model, _Baselines] = WeakKeyDictionary()


@cache
def _column_orders(n_columns: int) -> np.ndarray:
    """(N_PATHS, columns). Each order is followed by its reverse, so no column is favoured."""
    rng = np.random.default_rng(0)
    orders = [rng.permutation(n_columns) for _ in range(N_PATHS // 2)]
    return np.array([way for order in orders for way in (order, order[::-1])])


class _Paths:
    """`N_PATHS` paths for each row of a block. After t turns, a path has t of the row's columns."""

    def __init__(self, model: Model, rows: Rows, prediction: np.ndarray) -> None:
        if model not in _baselines:
            _baselines[model] = _Baselines(model)
        baselines, columns = _baselines[model], model.schema.columns
        self._model, self._rows = model, rows
        self._row = np.repeat(np.arange(len(rows)), N_PATHS)
        self._code = prediction[self._row]
        self._start = baselines.values[baselines.chosen[prediction].ravel()]
        self._column_of = np.repeat(np.arange(len(columns)), [column.width for column in columns])
        self._text_columns = [at for at, column in enumerate(columns) if column.kind == "text"]

        # A column in which row and baseline agree takes no turn, and so comes after all that do.
        self._differs = self._differing_columns()
        orders = np.tile(_column_orders(len(columns)), (len(rows), 1))
        self._turn = np.where(self._differs, orders, len(columns)).argsort(axis=1).argsort(axis=1)
        self._n_turns = self._differs.sum(axis=1)
        self._first = baselines.log_odds[prediction].ravel()
        self._last = log_odds(model.probabilities(rows), prediction)[self._row]

    def effects(self) -> np.ndarray:
        turns, scores = self._measure()
        slopes = np.diff(scores) / np.maximum(np.diff(turns), 1)
        effects = np.zeros(self._turn.shape)
        for start, slope in zip(turns.T, slopes.T, strict=False):
            effects = np.where(
                self._differs & (self._turn >= start[:, None]), slope[:, None], effects
            )
        return effects.reshape(len(self._rows), N_PATHS, -1).mean(axis=1)

    def _measure(self) -> tuple[np.ndarray, np.ndarray]:
        """For each path, ascending numbers of turns and the log odds after them."""
        turns = np.column_stack([np.zeros_like(self._n_turns), self._n_turns])
        scores = np.column_stack([self._first, self._last])
        for _ in range(MAX_SPLITS):
            changes = np.abs(np.diff(scores))
            divisible = np.where(np.diff(turns) > 1, changes, -1.0)
            paths = np.flatnonzero(divisible.max(axis=1) >= _NEGLIGIBLE * changes.sum(axis=1))
            if not len(paths):
                break
            stretch = divisible[paths].argmax(axis=1)
            # A finished path repeats its end, which adds a stretch of no length.
            turn, score = self._n_turns.copy(), self._last.copy()
            turn[paths] = (turns[paths, stretch] + turns[paths, stretch + 1]) // 2
            score[paths] = self._log_odds_after(paths, turn[paths])
            turns, scores = np.column_stack([turns, turn]), np.column_stack([scores, score])
            ascending = partial(np.take_along_axis, indices=turns.argsort(kind="stable"), axis=1)
            turns, scores = ascending(turns), ascending(scores)
        return turns, scores

    def _log_odds_after(self, paths: np.ndarray, turns: np.ndarray) -> np.ndarray:
        is_taken, rows = self._turn[paths] < turns[:, None], self._row[paths]
        values = np.where(is_taken[:, self._column_of], self._rows.values[rows], self._start[paths])
        texts = tuple(
            text.take(pa.array(rows, mask=~is_taken[:, column]))
            for text, column in zip(self._rows.texts, self._text_columns, strict=True)
        )
        return log_odds(self._model.probabilities(Rows(values, texts)), self._code[paths])

    def _differing_columns(self) -> np.ndarray:
        own = self._rows.values[self._row]
        differs = (own != self._start) & ~(np.isnan(own) & np.isnan(self._start))
        starts = [place.start for place in self._model.schema.slices]
        return np.logical_or.reduceat(differs, starts, axis=1)

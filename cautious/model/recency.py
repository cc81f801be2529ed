"""How much more recent rows count, chosen by validation in time.

The latest fold counts in full, and before it a row's weight halves with every so many rows. So the
fits that tuning makes without that fold favour their own latest rows too. Quick models of the
earlier rows try ever shorter half-lives on it, and one must clearly gain to be taken.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from ..sources.blend import Blend
from ..sources.text.fitting import texts_only
from ..sources.text.ngram_vocabulary import Vocabulary
from ..sources.trees.boosting import plain_probabilities
from ..training.folds import sample_rows
from ..training.splitting import folds_of, latest_fold_size, units_of
from ..training.training_set import Remainder, TrainingSet

HALF_LIVES = (0.25, 0.08, 0.02)  # as shares of the rows
FLOOR = 0.02  # However old, a row still shows what a rare class or level looks like.
MIN_ROWS, MAX_ROWS = 400, 20_000
_STANDARD_ERRORS = 1.0
_MAX_NGRAMS, _SMOOTHING = 30_000, 0.01


def choose_half_life(table: TrainingSet) -> float | None:
    """As a share of the rows of a table with times. None if old rows are as good as new ones."""
    if len(table.codes) < MIN_ROWS:
        return None
    table = table.take(sample_rows(table.codes, MAX_ROWS, table.seed))
    folds = folds_of(table.codes, units_of(table), table.times, 1, table.seed)
    table = replace(table, folds=folds, remainder=None)
    ngrams = _ngrams(table)
    best, best_fit = None, _log_likelihoods(table, ngrams, None)
    for half_life in HALF_LIVES:
        fit = _log_likelihoods(table, ngrams, half_life)
        gains = fit - best_fit
        chance = _STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))
        if gains.sum() > chance:
            best, best_fit = half_life, fit
        elif gains.sum() < -chance:
            break
    return best


def favouring_recent(table: TrainingSet, half_life: float | None) -> TrainingSet:
    """The table with each weight multiplied by what the row's age leaves of it."""
    if half_life is None or table.times is None:
        return table
    n_rows = len(table.times)
    ages = (n_rows - latest_fold_size(n_rows) - rankdata(table.times)).clip(min=0) / n_rows
    factors = FLOOR + 0.5 ** (ages / half_life)
    remainder: Remainder | None = table.remainder
    if remainder is not None:
        times, first = np.unique(table.times, return_index=True)
        remainder = _AgedRemainder(remainder, times, factors[first])
    return replace(table, weights=table.weights * factors, remainder=remainder)


@dataclass(frozen=True)
class _AgedRemainder:
    rows: Remainder
    times: np.ndarray  # of the held rows, ascending
    factors: np.ndarray

    @property
    def n_rows(self) -> int:
        return self.rows.n_rows

    def is_readable(self) -> bool:
        return self.rows.is_readable()

    def read(self, shard: int, n_shards: int) -> Iterator[TrainingSet]:
        for batch in self.rows.read(shard, n_shards):
            places = np.searchsorted(self.times, np.asarray(batch.times))
            yield replace(batch, weights=batch.weights * self.factors.take(places, mode="clip"))


def _log_likelihoods(
    table: TrainingSet, ngrams: sparse.csr_array | None, half_life: float | None
) -> np.ndarray:
    """Of each tested row, by trees on the columns and naive Bayes on the texts. Their blend follows
    the classes' shares by itself, as the model's will."""
    tested, weights = table.tested, table.weights.copy()
    earlier = favouring_recent(table.take(~tested), half_life).weights
    weights[~tested] = earlier * weights[~tested].mean() / earlier.mean()
    table = replace(table, weights=weights / table.weights.mean())
    scores = {}
    if (probabilities := plain_probabilities(table, table.rows[tested])) is not None:
        scores["trees"] = np.log(probabilities)[:, :, None]
    if ngrams is not None:
        rows = np.flatnonzero(~tested)
        shape = len(tested), table.n_classes
        labels = sparse.csr_array((table.weights[rows], (rows, table.codes[rows])), shape)
        counts = (ngrams.T @ labels).toarray() + _SMOOTHING
        scores["text"] = (ngrams[tested] @ np.log(counts / counts.sum(axis=0)))[:, :, None]
    if not scores:
        return np.zeros(tested.sum())
    latest = table.take(tested)
    return Blend.fit(scores, latest).log_likelihoods(scores, latest)


def _ngrams(table: TrainingSet) -> sparse.csr_array | None:
    if not table.rows.texts:
        return None
    texts = texts_only(table.rows)
    vocabulary = Vocabulary.fit(texts[~table.tested], _MAX_NGRAMS)
    return vocabulary.vectors(texts).matrix if len(vocabulary.hashes) else None

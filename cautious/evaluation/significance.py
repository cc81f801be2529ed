"""Whether methods differ over many data sets: mean ranks, Friedman's test and Nemenyi's."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

SIGNIFICANCE = 0.05
# Scores that differ only by the order of a sum are tied.
_DECIMALS = 12


@dataclass(frozen=True)
class Ranking:
    """The ranks of k methods. Rank 1 is the best, and tied methods share their mean rank."""

    mean_ranks: np.ndarray  # (k,)
    friedman_p: float  # that all methods are alike
    nemenyi_p: np.ndarray  # (k, k): that two are alike, allowing for the number of pairs
    critical_difference: float  # between mean ranks, for a Nemenyi p under SIGNIFICANCE


def rank_methods(scores: ArrayLike) -> Ranking:
    """Rank the scores (data sets, methods) of three methods or more; higher is better."""
    ranks = stats.rankdata(-np.round(np.asarray(scores, dtype=float), _DECIMALS), axis=1)
    n_sets, n_methods = ranks.shape
    mean_ranks = ranks.mean(axis=0)
    all_tied = not np.ptp(ranks)
    friedman_p = 1.0 if all_tied else stats.friedmanchisquare(*ranks.T).pvalue
    # In this unit, the spread of mean ranks follows the range of k standard normal values.
    unit = math.sqrt(n_methods * (n_methods + 1) / (12 * n_sets))
    spread = stats.studentized_range(n_methods, np.inf)
    nemenyi_p = spread.sf(np.abs(mean_ranks[:, None] - mean_ranks) / unit)
    return Ranking(mean_ranks, float(friedman_p), nemenyi_p, float(spread.isf(SIGNIFICANCE) * unit))

"""The upper tail of an outlier score."""

from dataclasses import dataclass

import numpy as np

from .significance import Share

# A few very strange rows show at the top quantiles, and many mildly strange ones at the lower.
_QUANTILES = (0.9, 0.95, 0.99, 1.0)
# A score this many times the largest is taken to be as many times rarer.
_REMOTE = 4


@dataclass(frozen=True)
class UpperTail:
    """High thresholds of a score, and how many ordinary rows lie above each."""

    thresholds: np.ndarray
    shares: list[Share]

    @classmethod
    def learn(cls, scores: np.ndarray, floor: float = 0.0, slack: float = 0.0) -> "UpperTail":
        scores = scores[np.isfinite(scores)]
        if not len(scores):
            return cls(np.empty(0), [])
        thresholds = np.maximum(np.quantile(scores, _QUANTILES, method="higher"), floor) + slack
        return cls(thresholds, [Share(int((scores > at).sum()), len(scores)) for at in thresholds])

    def extended(self) -> "UpperTail":
        """With one more threshold, far above all scores, and the farther the heavier the tail.

        Ranks alone cannot tell five very remote rows from bad luck when training had only fifty.
        """
        if not self.shares:
            return self
        lowest, highest = self.thresholds[[0, -1]]
        top = highest * max(_REMOTE, highest / lowest)
        never = Share(0, _REMOTE * self.shares[0].rows)
        return UpperTail(np.append(self.thresholds, top), [*self.shares, never])

    def count(self, scores: np.ndarray) -> list[int]:
        return [int(np.count_nonzero(scores > at)) for at in self.thresholds]

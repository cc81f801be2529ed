"""What a backtest found under each policy, and which one to choose."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from ..nights.standing import TOLERANCE

BACKTEST_FILE = "backtest.parquet"
FROZEN, FOLLOWED, RETRAINED = POLICIES = "frozen", "followed", "retrained"  # the simplest first
# A policy that takes more work must gain one of these.
_WORTH_U65, _WORTH_ACCEPTED = 0.005, 0.02


class ReplayedNight(BaseModel, frozen=True):
    """A row of `backtest.parquet`. Its figures are by the labels of all the night's rows."""

    night: int
    policy: str
    n_rows: int
    n_labels_used: int  # that came in since the night before, and that the policy learns from
    u65: float | None
    accuracy: float | None
    predicted_accuracy: float | None
    n_accepted: int | None
    accepted_accuracy: float | None
    conformal_coverage: float | None
    n_for_people: int  # the rows that people label: those not accepted, and the audit
    first_time: str
    last_time: str
    model_id: str

    @property
    def accepted_share(self) -> float | None:
        return None if self.n_accepted is None else self.n_accepted / max(self.n_rows, 1)


@dataclass(frozen=True)
class Policy:
    """One policy over all the nights."""

    name: str
    nights: list[ReplayedNight]
    promise: float | None

    def total(self, field: str) -> int:
        return sum(getattr(night, field) or 0 for night in self.nights)

    def mean(self, field: str, per: str = "n_rows") -> float | None:
        known = [night for night in self.nights if getattr(night, field) is not None]
        n_rows = sum(getattr(night, per) for night in known)
        total = sum(getattr(night, field) * getattr(night, per) for night in known)
        return total / n_rows if n_rows else None

    @property
    def accepted_share(self) -> float:
        return self.total("n_accepted") / max(self.total("n_rows"), 1)

    @property
    def accepted_accuracy(self) -> float | None:
        return self.mean("accepted_accuracy", per="n_accepted")

    @property
    def shortfall(self) -> float:
        """How far the accepted rows are under the promise, beyond the tolerance."""
        if self.promise is None or self.accepted_accuracy is None:
            return 0.0
        return max(self.promise - TOLERANCE - self.accepted_accuracy, 0.0)

    def beats(self, simpler: Self) -> bool:
        if self.shortfall or simpler.shortfall:
            return self.shortfall < simpler.shortfall
        gain = (self.mean("u65") or 0) - (simpler.mean("u65") or 0)
        more = self.accepted_share - simpler.accepted_share
        return more >= _WORTH_ACCEPTED or (gain >= _WORTH_U65 and more > -_WORTH_ACCEPTED)


@dataclass(frozen=True)
class Backtest:
    source: str
    nights: list[ReplayedNight]
    promise: float | None
    coverage: float | None  # that of --conformal
    label_delay: int
    retrain_every: int

    @property
    def policies(self) -> list[Policy]:
        return [
            Policy(name, [night for night in self.nights if night.policy == name], self.promise)
            for name in POLICIES
        ]

    @property
    def choice(self) -> Policy:
        """The simplest policy that keeps the promise and that no other clearly beats."""
        best, *others = self.policies
        for policy in others:
            best = policy if policy.beats(best) else best
        return best

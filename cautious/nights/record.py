"""One night in a series of nights: its figures, or why it has none."""

import datetime
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from .accepted_classes import CheckedClass
from .measures import NightMeasures
from .new_classes import NewClass


class NightRecord(NightMeasures, frozen=True):
    """A row of `history.parquet`. Late labels count, and ignored drift does not."""

    day: datetime.date | None
    folder: str  # from the folder of all results
    model_id: str
    run_id: str
    model_changed: bool = False  # since the night before
    n_rows: int
    n_rejected: int
    n_labelled: int
    accuracy: float | None
    u65: float | None
    u80: float | None
    coverage: float | None
    single_share: float | None
    single_accuracy: float | None
    epistemic_share: float | None
    drift: bool
    drift_columns: list[str]
    passed: bool | None  # None if the result is from before gates were recorded
    failed_gates: list[str]
    n_followed_labels: int = 0
    # The rest is not stored.
    began: datetime.datetime
    new_classes: list[NewClass] = []
    checked_classes: list[CheckedClass] = []

    @property
    def name(self) -> str:
        return self.day.isoformat() if self.day else self.folder

    @property
    def through_share(self) -> float | None:
        """Of the rows: those accepted or, with no promise, those that got one class."""
        return self.single_share if self.promised_accuracy is None else self.accepted_share


class Gap(BaseModel, frozen=True):
    """A row of `gaps.parquet`: a night with no result. An `unfinished` one was killed, or runs."""

    day: datetime.date | None
    folder: str | None = None
    state: Literal["refused", "crashed", "unfinished", "damaged", "missing"]
    cause: str | None = None

    @property
    def name(self) -> str:
        return self.day.isoformat() if self.day else self.folder or ""


def in_order(nights: Sequence[NightRecord]) -> list[NightRecord]:
    """By day, or where there is none by the time of the run; with `model_changed` filled in."""

    def key(night: NightRecord) -> tuple[datetime.date, datetime.datetime, str]:
        return night.day or night.began.date(), night.began, night.folder

    ordered = sorted(nights, key=key)
    return [
        night.model_copy(update={"model_changed": night.model_id != before.model_id})
        for before, night in zip([*ordered[:1], *ordered], ordered, strict=False)
    ]


def with_missing_days(nights: Sequence[NightRecord], gaps: Sequence[Gap]) -> list[Gap]:
    """The gaps in order, with the days that left no trace.

    Over two weeks, a weekday that never has a night is a day off. Nights that never come within a
    week of each other miss none.
    """
    days = sorted({night.day for night in nights if night.day} | {g.day for g in gaps if g.day})
    missing = []
    if any((after - day).days <= 7 for day, after in zip(days, days[1:], strict=False)):
        span = [days[0] + datetime.timedelta(n) for n in range((days[-1] - days[0]).days)]
        weekdays = {day.weekday() for day in days} if len(span) >= 13 else range(7)
        absent = (day for day in set(span).difference(days) if day.weekday() in weekdays)
        missing = [Gap(day=day, state="missing") for day in absent]
    return sorted([*gaps, *missing], key=lambda gap: (gap.day or datetime.date.min, gap.name))

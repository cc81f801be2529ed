"""Nights and the gaps between them, side by side, and the charts of them that pages share."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import groupby
from typing import NamedTuple, Self

from ..columns.wording import clip
from ..decisions.audit import Estimate
from ..nights.record import Gap, NightRecord
from ..nights.standing import estimate_of
from .charts import Chart, Line, Slot, chart

_GAP_WORDS = {"unfinished": "killed, or still running"}  # The other states speak for themselves.


class Absence(NamedTuple):
    """A gap, or a run of missing days."""

    name: str
    what: str
    cause: str | None


@dataclass(frozen=True)
class Timeline:
    entries: list[NightRecord | Absence]

    @classmethod
    def of(cls, nights: Sequence[NightRecord], gaps: Sequence[Gap] = ()) -> Self:
        """Both are in order. A gap with no day comes first."""

        def day(entry: NightRecord | Gap) -> datetime.date:
            return entry.day or (
                datetime.date.min if isinstance(entry, Gap) else entry.began.date()
            )

        def absence(gap: Gap) -> Absence:
            return Absence(gap.name, _GAP_WORDS.get(gap.state, gap.state), gap.cause)

        def is_missing(entry: NightRecord | Gap) -> bool:
            return isinstance(entry, Gap) and entry.state == "missing"

        entries: list[NightRecord | Absence] = []
        both: list[Sequence[NightRecord | Gap]] = [gaps, nights]
        for are_missing, group in groupby(merge(*both, key=day), is_missing):
            run = list(group)
            if are_missing:
                name = " to ".join(dict.fromkeys([run[0].name, run[-1].name]))
                entries.append(Absence(name, "missing", None))
            else:
                entries += [absence(entry) if isinstance(entry, Gap) else entry for entry in run]
        return cls(entries)

    @property
    def absences(self) -> list[Absence]:
        return [entry for entry in self.entries if isinstance(entry, Absence)]

    @property
    def slots(self) -> list[Slot]:
        return [
            Slot(clip(entry.name), gap=entry.what)
            if isinstance(entry, Absence)
            else Slot(clip(entry.name), entry.model_id if entry.model_changed else None)
            for entry in self.entries
        ]

    def each(
        self, figure: Callable[[NightRecord], Estimate | float | None]
    ) -> list[Estimate | float | None]:
        return [None if isinstance(entry, Absence) else figure(entry) for entry in self.entries]

    @property
    def promise_chart(self) -> Chart | None:
        lines = [
            Line("promised", "promised", self.each(lambda n: n.promised_accuracy), "level"),
            Line("measured", "measured", self.each(lambda n: estimate_of(n, "accepted"))),
        ]
        return chart("promise", "Accepted rows that were right", self.slots, lines)

    @property
    def accuracy_chart(self) -> Chart | None:
        lines = [
            Line("expected by the model", "predicted", self.each(lambda n: n.predicted_accuracy)),
            Line("measured", "measured", self.each(lambda n: estimate_of(n, "all"))),
        ]
        return chart("all-rows", "All rows that were right", self.slots, lines)

    @property
    def through_chart(self) -> Chart | None:
        def single(night: NightRecord) -> float | None:
            return night.single_share if night.promised_accuracy is None else None

        lines = [
            Line("accepted", "through", self.each(lambda night: night.accepted_share)),
            Line("got one class, with no promise", "single", self.each(single)),
        ]
        return chart("through", "Share of the rows that go through", self.slots, lines)

    @property
    def volume_chart(self) -> Chart | None:
        lines = [Line("rows", "volume", self.each(lambda night: night.n_rows), "bars")]
        return chart("volume", "Rows scored", self.slots, lines, counts=True)

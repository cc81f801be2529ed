"""What `history` shows: the page of many nights, and its closing table."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..columns.wording import clip, count, counted, listing, percent
from ..decisions.following import N_NIGHTS
from ..io.locations import Location
from ..nights.record import Gap, NightRecord
from ..nights.standing import Rows, estimate_of, measured, pooled, run_standing
from ..nights.trend import Training, Trend
from ..progress import Table
from .answers import (
    Answer,
    class_findings,
    interval_text,
    level_text,
    period_text,
    retraining,
    worsening,
)
from .page import render
from .timeline import Absence, Timeline

_STALE_NIGHTS = 7  # with no labels, after which a good record is no longer shown as good


@dataclass(frozen=True)
class History:
    source: str
    nights: Sequence[NightRecord]  # in order, and at least one
    gaps: Sequence[Gap] = ()
    training: Training | None = None

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(self.nights, self.training)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.nights, self.gaps)

    @property
    def record(self) -> Answer:
        """How the answers did over the run of nights that a promise is on."""
        promise = self.nights[-1].promised_accuracy
        rows: Rows = "all" if promise is None else "accepted"
        alike = [n for n in self.nights if promise is None or n.promised_accuracy == promise]
        if not (found := pooled(measured(alike, rows)[-N_NIGHTS:], rows)):
            headline = "Not measured. No night has labels that are a fair sample of its rows."
            return Answer("notice", headline, ["Score with --audit, and label the audit rows."])
        value, low, high = map(percent, found.estimate)
        details = [f"That is on {period_text(found.nights, 'measured night')}."]
        if low != high:
            details[0] += f" The true figure is likely from {low} to {high}."
        if n_since := self.nights[::-1].index(found.nights[-1]):
            since = f"{n_since:,} nights since are" if n_since > 1 else "night since is"
            details[0] += f" The {since} not measured."
        own = [night for night in found.nights if night.model_id == self.nights[-1].model_id]
        if len(own) < len(found.nights):
            latest = pooled(own, rows)
            details.append(f"With the latest model: {interval_text(latest and latest.estimate)}.")
        if promise is None:
            headline = f"Measured: the likeliest class was right for {value} of the rows."
            return Answer("notice", headline, details)
        right = (
            f"{value} of the accepted rows were right, where {level_text(promise)} was promised."
        )
        state = run_standing(found.estimate, promise)
        if state == "broken":
            return Answer("alarm", f"The promise is broken: {right}", details)
        if n_since > _STALE_NIGHTS:
            return Answer("notice", f"Not measured lately. Earlier, {right}", details)
        if state == "kept":
            return Answer("good", f"The promise is kept: {right}", details)
        return Answer("caution", f"Not settled: {right}", details)

    @property
    def alarms(self) -> list[Answer]:
        """What is wrong right now. These come before the record."""
        latest, alarms = self.timeline.entries[-1], []
        name = clip(latest.name, 40)
        if isinstance(latest, Absence):
            headline = f"The latest night, {name}, has no result: {latest.what}."
            alarms.append(Answer("alarm", headline, [clip(latest.cause or "", 400)]))
        elif latest.promise_broken:
            alarms.append(Answer("alarm", f"The latest night, {name}, broke the promise."))
        elif latest.failed_gates:
            gates = listing(latest.failed_gates)
            alarms.append(Answer("alarm", f"The latest night, {name}, failed a gate: {gates}."))
        if not isinstance(latest, Absence) and (silence := self._days_of_silence()):
            alarms.append(Answer("alarm", f"No night has been scored for {silence} days."))
        return alarms

    @property
    def findings(self) -> list[Answer]:
        return class_findings(self.trend.new_classes, self.trend.weak_classes, " on recent nights")

    def _days_of_silence(self) -> int:
        """Since the latest run, if that is longer than the recent nights were ever apart."""
        days = [night.day for night in self.nights[-N_NIGHTS:] if night.day]
        pauses = [(after - day).days for day, after in zip(days, days[1:], strict=False)]
        last_run = max(night.began for night in self.nights)
        silence = (datetime.datetime.now(datetime.UTC) - last_run).days
        return silence if pauses and silence > max(*pauses, 1) else 0


def history_page(history: History) -> str:
    return render(
        "history.html",
        history=history,
        nights=history.nights,
        timeline=history.timeline,
        worsening=worsening(history.trend),
        retraining=retraining(history.trend),
        estimate_of=estimate_of,
    )


def history_overview(history: History, table: Location, page: Location) -> Table:
    nights = history.nights

    def names(chosen: list[NightRecord]) -> str:
        return listing([night.name for night in chosen]) or "none"

    absences = [f"{each.name} ({each.what})" for each in history.timeline.absences]
    rows = [
        *(("Alarm", alarm.text) for alarm in history.alarms),
        ("Verdict", history.record.text),
        *(("Look at", finding.text) for finding in history.findings),
        ("Getting worse?", worsening(history.trend).text),
        ("Train again?", retraining(history.trend).text),
        ("Nights", f"{nights[0].name} to {nights[-1].name}"),
        ("Rows", count(sum(night.n_rows for night in nights))),
        ("No result for", listing(absences) or "none"),
        ("Failed a gate", names([night for night in nights if night.failed_gates])),
        ("Drifted", names([night for night in nights if night.drift])),
        ("New model", names([night for night in nights if night.model_changed])),
        ("Table", str(table)),
        ("Report", str(page)),
    ]
    return Table(f"History of {counted(len(nights), 'night')}", rows)

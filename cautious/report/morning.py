"""What an operator must know of one night. Its page and its closing table both show this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..columns.wording import count, counted, listing, named, percent
from ..decisions.audit import FULLY_LABELLED
from ..drift.night import Night
from ..nights.accepted_classes import weak_classes
from ..nights.record import NightRecord, in_order
from ..nights.segments import shortfalls
from ..nights.standing import MARGIN, estimate_of, labels_to_settle, run_standing, standing
from ..nights.trend import Training, Trend
from ..nights.verdict import Verdict
from ..storage.history import record_of
from ..storage.manifest import Followed
from ..storage.night_tables import NightTables
from .answers import (
    NOT_MEASURED,
    Answer,
    Tone,
    class_findings,
    interval_text,
    level_text,
    period_text,
    retraining,
    worsening,
)

_TO_SETTLE = f"to settle it to within {100 * MARGIN:g} points"
_NOTABLE_ODDS, _NOTABLE_TEMPERATURE = 1.5, 1.1


class Workload(NamedTuple):
    """The three add up to the scored rows."""

    unchecked: int  # accepted or, with no promise, of one class; and not in the audit
    audited: int  # likewise, but in the audit
    doubtful: int

    @property
    def for_people(self) -> int:
        return self.audited + self.doubtful


@dataclass(frozen=True)
class Morning:
    night: Night  # without the drift to ignore
    tables: NightTables  # with late labels, those of `labelled/`
    verdict: Verdict
    followed: Followed | None = None
    earlier: Sequence[NightRecord] = ()

    @cached_property
    def record(self) -> NightRecord:
        return record_of(self.tables, self.verdict, self.night.drift, self.followed)

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(in_order([*self.earlier, self.record]), training_of(self.night))

    @property
    def is_fully_labelled(self) -> bool:
        return 0 < FULLY_LABELLED * self.record.n_rows <= self.record.n_labelled

    @property
    def workload(self) -> Workload:
        record = self.record
        through = round(record.n_rows * (record.through_share or 0))
        audited = round(record.n_audit_through or 0)
        return Workload(through - audited, audited, record.n_rows - through)

    @cached_property
    def usability(self) -> Answer:
        """Can I use these answers? What was measured outranks what was promised."""
        state, promise = standing(self.record), self.record.promised_accuracy
        if state == "broken" and promise:
            return Answer("alarm", *self._broken(promise))
        if state == "failed":
            n_failed = len(self.verdict.failed)
            gates = "a gate" if n_failed == 1 else f"{n_failed} gates"
            return Answer("alarm", f"No. This night failed {gates}.", self._gate_lines)
        if state == "empty":
            return Answer("notice", "No rows were scored.")
        if promise is None:
            return self._unpromised()
        if state == "none accepted":
            detail = f"None is sure enough for the promised accuracy of {level_text(promise)}."
            return Answer("caution", "No row is accepted. All go to people.", [detail])
        return self._unmeasured(promise) if state == "not measured" else self._measured(promise)

    @property
    def findings(self) -> list[Answer]:
        """New and weak classes, of this night or else of recent ones; and short segments."""
        record, trend = self.record, self.trend
        weak = weak_classes([record.checked_classes], record.promised_accuracy or 0)
        recent = [] if record.new_classes else trend.new_classes, [] if weak else trend.weak_classes
        own = class_findings(record.new_classes, weak, "")
        short = [
            Answer("caution", sentence, ["Have people check the answers there."])
            for sentence in shortfalls(self.tables.segments_table)
        ]
        return own + class_findings(*recent, " on recent nights") + short

    @property
    def group_text(self) -> str | None:
        """Of the rows that are not accepted, those that `accept_group` takes."""
        record = self.record
        if not record.accepted_group_share:
            return None
        right = f"Whether those are right is {NOT_MEASURED}."
        if record.accepted_group_accuracy is not None:
            right = f"Of those with a label, {percent(record.accepted_group_accuracy)} were right."
        rows = counted(round(record.accepted_group_share * record.n_rows), "row")
        return f"{rows} of those not accepted can go straight to a group of classes. {right}"

    @property
    def lesson(self) -> str | None:
        """What the night learnt from the labels of earlier ones."""
        if self.followed is None:
            return None
        lesson, changes = self.followed.lesson, []
        biases = lesson.correction.biases(len(self.night.facts.classes))
        biases -= np.average(biases, weights=self.night.facts.training_rows)
        for sign, word in ((1, "more"), (-1, "less")):
            moved = [
                at
                for at in np.argsort(-sign * biases)[:3]
                if sign * biases[at] > math.log(_NOTABLE_ODDS)
            ]
            if names := [named(self.night.facts.classes[at]) for at in moved]:
                changes.append(f"It expects {word} of {listing(names)} than training had.")
        if lesson.correction.temperature > _NOTABLE_TEMPERATURE:
            changes.append("It is less sure of itself than at training.")
        if lesson.threshold is not None and lesson.threshold > 1:
            changes.append("It accepts no row, since none would keep the promise.")
        elif lesson.threshold is not None:
            changes.append(f"It accepts rows from a probability of {percent(lesson.threshold, 0)}.")
        labels = counted(self.record.n_followed_labels, "label")
        nights = counted(len(self.followed.nights), "earlier night")
        return " ".join([f"The model learnt from {labels} of {nights}.", *changes])

    @property
    def duty(self) -> str:
        """What must my people do today?"""
        record, n_people = self.record, self.workload.for_people
        if self.is_fully_labelled:
            return f"Nothing more: {counted(record.n_labelled, 'row has', 'rows have')} a label."
        duty = f"Label {n_people:,} of the {counted(record.n_rows, 'row')}."
        if not n_people:
            duty = "No row is set aside for them."
        elif record.n_labelled >= n_people and record.estimated_accuracy is not None:
            duty = f"The {counted(n_people, 'row')} for people are labelled."
        elif record.n_labelled:
            duty += f" So far {counted(record.n_labelled, 'has', 'have')} a label."
        is_held = self.verdict.failed and self.workload.unchecked
        return duty + " Let no other row through unchecked." * bool(is_held)

    @property
    def answers(self) -> list[tuple[str, str]]:
        """The top of the page, as rows of a table."""
        rows = [("Can I use it?", self.usability.text)]
        rows += [("Look at", finding.text) for finding in self.findings]
        if self.record.n_rows:
            audited = self.workload.audited
            audit = (
                f" The audit adds {audited:,} to the {self.workload.doubtful:,} in doubt."
                * bool(audited)
            )
            rows.append(("For people", self.duty + audit))
        if self.group_text:
            rows.append(("To a group", self.group_text))
        if self.earlier:
            rows.append(("Getting worse?", worsening(self.trend).text))
        if any(self.trend.signs):
            rows.append(("Train again?", retraining(self.trend).text))
        return rows + ([("Learnt", self.lesson)] if self.lesson else [])

    @property
    def accuracies(self) -> list[tuple[str, str]]:
        """Likewise: the measured accuracies with their intervals."""
        record, rows = self.record, []
        if record.promised_accuracy is not None and record.n_rows:
            rows.append(
                ("Accepted", f"{count(record.n_accepted)} ({percent(record.accepted_share)})")
            )
            if record.n_accepted:
                found = interval_text(estimate_of(record, "accepted"))
                rows.append(
                    ("Right of those", f"{found}; {level_text(record.promised_accuracy)} promised")
                )
        return [*rows, ("Right of all rows", interval_text(estimate_of(record, "all")))]

    @property
    def _gate_lines(self) -> list[str]:
        lines = []
        for gate in self.verdict.failed:
            cause = gate.cause or f"the gate {gate.gate} failed"
            said = "" if gate.gate == "promise" else f"{cause[0].upper()}{cause[1:]}. "
            lines.append(f"{said}What to do: {gate.declaration.remedy}")
        return lines

    def _broken(self, promise: float) -> tuple[str, list[str]]:
        record, own = self.record, estimate_of(self.record, "accepted")
        checked = counted(record.n_checked or 0, "accepted row")
        if own and record.n_checked_nights == 1:
            share, when = own.value, ""
            basis = f"People checked {checked}."
            if own.low < own.high:
                basis = f"People checked {checked}, which gives {interval_text(own)}."
        else:
            share, when = record.checked_accuracy or 0, " on recent nights"
            nights = counted(record.n_checked_nights or 0, "night")
            basis = f"People checked {checked} of {nights}. This night alone: {interval_text(own)}."
        headline = (
            f"No. The promise is broken: {percent(share)} of the accepted rows were right{when}, "
            f"not {level_text(promise)}."
        )
        passed = [] if self.verdict.failed else ["The gate is lifted, so the night has passed."]
        return headline, [basis, *passed, *self._gate_lines]

    def _measured(self, promise: float) -> Answer:
        record, own = self.record, estimate_of(self.record, "accepted")
        assert own is not None
        right, level = f"{percent(own.value)} of the accepted rows were right", level_text(promise)
        n_accepted, is_exact = round(record.n_accepted or 0), own.low == own.high
        basis = (
            f"People checked {count(record.n_checked)} of the {n_accepted:,}, so the true figure "
            f"is likely from {percent(own.low)} to {percent(own.high)}."
        )
        details = [f"All {n_accepted:,} have a label." if is_exact else basis]
        if standing(record) == "kept":
            return Answer("good", f"Yes. {right}, and {level} was promised.", details)
        if own.value < promise:
            opening = "Under the promise" if own.high < promise else "Not settled"
            headline = f"{opening}. {right}, where {level} was promised."
            details.append("One night can fall this short by chance, so the gate does not fail.")
        else:
            headline = f"Not settled. {right}, but too few were checked to confirm {level}."
        if (needed := labels_to_settle(n_accepted, promise)) > (record.n_checked or 0):
            details.append(f"It takes {needed:,} {_TO_SETTLE}.")
        tone: Tone = "caution" if own.value < promise else "notice"
        return Answer(tone, headline, [*details, *self._recently])

    def _unmeasured(self, promise: float) -> Answer:
        record, audited = self.record, self.workload.audited
        n_accepted = round(record.n_accepted or 0)
        needed = labels_to_settle(n_accepted, promise)
        advice = f"It takes {counted(needed, 'audit row')} among the accepted {_TO_SETTLE}. "
        if audited >= needed:
            advice += f"This night has {audited:,}, which wait for their labels."
        else:
            more = f"score with --audit {math.ceil(100 * needed / n_accepted) / 100:g}."
            pool = f"{audited:,}, so judge by several nights, or"
            advice += f"This night has {pool if audited else 'none, so'} {more}"
        details = [*self._recently, advice]
        if record.accepted_accuracy is not None:
            details.append(
                f"Of the accepted rows with a label, {percent(record.accepted_accuracy)} were "
                "right, but they are no fair sample."
            )
        headline = (
            f"Not measured. {level_text(promise)} is promised for the "
            f"{counted(n_accepted, 'accepted row')}, but "
        )
        if (recent := self.trend.recent_accepted_accuracy) and (
            recent.nights[-1].promise_broken or run_standing(recent.estimate, promise) == "broken"
        ):
            return Answer("caution", headline + "recent nights fell short of that.", details)
        return Answer("notice", headline + "that is not checked yet.", details)

    @property
    def _recently(self) -> list[str]:
        recent = self.trend.recent_accepted_accuracy
        if recent is None or [night.run_id for night in recent.nights] == [self.record.run_id]:
            return []
        text = (
            f"On {period_text(recent.nights, 'measured night')}, "
            f"{interval_text(recent.estimate)} of the accepted rows were right."
        )
        if (last := recent.nights[-1]).promise_broken and len(recent.nights) > 1:
            text += f" On the last it was {interval_text(estimate_of(last, 'accepted'))}."
        return [text]

    def _unpromised(self) -> Answer:
        record, facts = self.record, self.night.facts
        advice = (
            "Nothing is promised. For rows that can go unchecked, train with --accept-accuracy."
        )
        if own := estimate_of(record, "all"):
            details = [advice]
            if self.is_fully_labelled and record.single_accuracy is not None:
                single = percent(record.single_accuracy)
                details.insert(0, f"Of the rows that got one class, {single} were right.")
            headline = (
                f"Measured: the likeliest class was right for {interval_text(own)} of the rows."
            )
            return Answer("notice", headline, details)
        details = []
        if recent := self.trend.recent_accuracy:
            period = period_text(recent.nights, "measured night")
            right = interval_text(recent.estimate)
            details.append(f"On {period}, the likeliest class was right for {right} of the rows.")
        guesses = [
            facts.held_out["single_accuracy"] if facts.held_out else None,
            record.predicted_single_accuracy if facts.calibrated else None,
        ]
        guess = min((each for each in guesses if each is not None), default=None)
        if guess is not None and record.single_share and not recent:
            details.append(
                f"The model expects {percent(guess, 0)} of its answers with one class to be right."
            )
        needed = labels_to_settle(record.n_rows, min(record.predicted_accuracy or 0.5, 0.95))
        has = (
            f"This night has {count(record.n_audit)}." if record.n_audit else "Score with --audit."
        )
        details.append(f"It takes {counted(needed, 'audit row')} {_TO_SETTLE}. {has}")
        headline = "Not measured. No labels show yet how many answers are right."
        return Answer("notice", headline, [*details, advice])


def training_of(night: Night) -> Training:
    facts = night.facts
    held_out = facts.held_out["accuracy"] if facts.held_out else None
    return Training(sum(facts.training_rows), held_out, facts.classes, facts.class_table)

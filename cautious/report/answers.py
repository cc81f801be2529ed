"""An operator's questions, answered in the words that the pages and the terminal share."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..columns.wording import clip, count, counted, listing, named, percent
from ..decisions.audit import Estimate
from ..nights.accepted_classes import CheckedClass
from ..nights.new_classes import NewClass, rename_hints
from ..nights.record import NightRecord
from ..nights.trend import Change, Trend

# Only what labels measured is ever "good".
Tone = Literal["good", "alarm", "caution", "notice"]
NOT_MEASURED = "not measured"


class Answer(NamedTuple):
    tone: Tone
    headline: str
    details: Sequence[str] = ()

    @property
    def text(self) -> str:
        return " ".join([self.headline, *self.details])


def level_text(level: float) -> str:
    return f"{100 * level:g}%"


def interval_text(estimate: Estimate | None) -> str:
    """Such as "91.2% (88.0% to 93.5%)". With every label there is no interval."""
    if estimate is None:
        return NOT_MEASURED
    value, low, high = map(percent, estimate)
    return value if low == high else f"{value} ({low} to {high})"


def period_text(nights: Sequence[NightRecord], kind: str = "night") -> str:
    last = clip(nights[-1].name, 40) or "this night"
    return last if len(nights) == 1 else f"the {counted(len(nights), kind)} up to {last}"


def class_findings(
    new_classes: Sequence[NewClass], weak_classes: Sequence[CheckedClass], when: str
) -> list[Answer]:
    """`when` ends a sentence, and may be empty."""
    findings = []
    if new_classes:
        each = [f"{named(new.label)} ({counted(new.n_rows, 'row')})" for new in new_classes]
        headline = f"{'New classes' if each[1:] else 'New class'}{when}: {listing(each, 4)}."
        share = percent(sum(new.share for new in new_classes))
        detail = (
            f"That makes about {share} of all rows, labelled or not. The model gets them wrong "
            "until it is retrained."
        )
        findings.append(Answer("caution", headline, [detail, *rename_hints(new_classes)]))
    if weak_classes:
        each = [
            f"{named(own.label)} was right {counted(own.n_right, 'time')} in {own.n_checked:,}"
            for own in weak_classes
        ]
        headline = f"{'Weak classes' if each[1:] else 'Weak class'}{when}: {listing(each, 4)}."
        which = "these answers" if each[1:] else "this answer"
        detail = f"Have people check the accepted rows with {which}."
        findings.append(Answer("caution", headline, [detail]))
    return findings


def worsening(trend: Trend) -> Answer:
    """Is it getting worse?"""
    accuracy, share = trend.accuracy, trend.through_share
    has_promise = trend.nights[-1].promised_accuracy is not None
    details = []
    if accuracy:
        details.append(_change_text("Accuracy on all rows", accuracy, "measured night"))
    elif len(trend.nights) > 1:
        details.append("It takes two nights with labels to tell whether the accuracy has changed.")
    if share:
        what = "The accepted share" if has_promise else "The share of rows with one class"
        details.append(_change_text(what, share, "night"))
    if accuracy and accuracy.direction < 0:
        return Answer("alarm", "Yes. Fewer answers are right than before.", details)
    if share and share.direction < 0:
        return Answer("caution", "Yes. More rows go to people than before.", details)
    if accuracy:
        better = "No. More answers are right than before."
        return Answer("notice", better if accuracy.direction else "No clear change.", details)
    alone = ["There is no earlier night to compare with."]
    return Answer("notice", "Not measured.", details or alone)


def retraining(trend: Trend) -> Answer:
    """Would training again pay?"""
    signs, recent, reasons = trend.signs, trend.recent_accuracy, []
    if signs.has_new_classes:
        names = listing([named(new.label) for new in trend.new_classes], 3)
        reasons.append(f"The labels have classes that the model lacks: {names}.")
    if signs.broke_promise:
        reasons.append(f"The promise was broken on {period_text([signs.broke_promise])}.")
    if lost := signs.lost_accuracy:
        reasons.append(f"This model's accuracy fell from {_span(lost)}.")
    elif recent and signs.held_out_accuracy is not None:
        reasons.append(
            f"Its accuracy is {percent(recent.estimate.value)}, against "
            f"{percent(signs.held_out_accuracy)} at training."
        )
    if lost := signs.lost_share:
        reasons.append(f"The share of rows that it lets through fell from {_span(lost)}.")
    if signs.outgrown_rows:
        reasons.append(
            f"It was trained on {counted(signs.outgrown_rows, 'row')}, and "
            f"{count(trend.n_labels)} labels have come since."
        )
    if reasons and trend.n_labels:
        return Answer("caution", "Training again would probably pay.", reasons)
    if reasons:
        return Answer("caution", "Training again may pay, once labels have come.", reasons)
    if recent:
        return Answer("notice", "Nothing shows that training again would pay.")
    return Answer("notice", "Only labels can tell whether training again would pay.")


def _span(change: Change) -> str:
    return f"{percent(change.before)} to {percent(change.now)}"


def _change_text(what: str, change: Change, kind: str) -> str:
    verb = ("fell to", "was", "rose to")[change.direction + 1]
    before = "the one" if change.n_before == 1 else f"the {change.n_before:,}"
    return (
        f"{what} {verb} {percent(change.now)} on {period_text(change.recent, kind)}, against "
        f"{percent(change.before)} on {before} before."
    )

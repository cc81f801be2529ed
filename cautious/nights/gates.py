"""The gates that a night must pass. Each is declared here, once.

From `GATES` come the options of `score` and `report`, the rows of `gates.parquet` and the messages.
`--help` reads this module, so it imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..columns.wording import clip, counted, listing, percent

if TYPE_CHECKING:
    from .measures import NightMeasures
    from .summaries import Summary


@dataclass(frozen=True)
class Figures:
    """What gates know of a night. Labels count, whether they came with it or later."""

    summary: Summary  # its drift is what remains without the columns to ignore
    measures: NightMeasures
    incomplete: Sequence[str] | None  # signs that the input is not whole; None if none were sought
    column_faults: Sequence[str]

    @property
    def n_input_rows(self) -> int:
        return self.summary["n_rows"] + self.summary["n_rejected"]


class Finding(NamedTuple):
    """A `value` of None could not be measured. `failure` is a clause with no cell's value in it."""

    value: float | None
    failure: str | None = None
    limit: float | None = None  # if it is the night's own


@dataclass(frozen=True)
class Gate:
    """`check` takes the night's figures and the limit. A gate with no limit in force is off."""

    name: str  # as in `gates.parquet`, and that of its option if it has one
    check: Callable[[Figures, float], Finding]
    remedy: str  # what an operator should do when it fails
    default: float | None = None
    option: Literal["share", "count", "switch"] | None = None  # a switch sets the limit 0
    help: str = ""
    rests_on_labels: bool = False  # then `report` takes its option, and exits with 3 for it


def _max_rejected(night: Figures, limit: float) -> Finding:
    share = night.summary["n_rejected"] / max(night.n_input_rows, 1)
    failure = f"{percent(share, 2)} of the rows were rejected, more than --max-rejected {limit:g}"
    return Finding(share, failure if share > limit else None)


def _min_rows(night: Figures, limit: float) -> Finding:
    failure = (
        f"the input has {counted(night.n_input_rows, 'row')}, fewer than --min-rows {limit:.0f}"
    )
    return Finding(night.n_input_rows, failure if night.n_input_rows < limit else None)


def _complete(night: Figures, _: float) -> Finding:
    if night.incomplete is None or not night.n_input_rows:  # an empty night is for `min_rows`
        return Finding(None)
    return _none_of(night.incomplete, "the input is not whole")


def _columns(night: Figures, _: float) -> Finding:
    return _none_of(night.column_faults, "the answers rest on columns that cannot be trusted")


def _promise(night: Figures, _: float) -> Finding:
    found, promise = night.measures, night.measures.promised_accuracy
    if not found.promise_broken:
        return Finding(found.estimated_accepted_accuracy, limit=promise)
    n_nights = int(found.n_checked_nights or 0)
    is_pooled = n_nights > 1 or found.estimated_accepted_accuracy is None
    failure = (
        f"the promise is broken: {percent(found.checked_accuracy)} of "
        f"{counted(int(found.n_checked or 0), 'accepted row')} that people checked"
        + f" over {counted(n_nights, 'recent night')}" * is_pooled
        + f" were right, where {percent(promise)} was promised"
    )
    return Finding(found.checked_accuracy, failure, promise)


def _min_accepted_share(night: Figures, limit: float) -> Finding:
    share = night.measures.accepted_share or 0.0 if night.summary["n_rows"] else None
    return _at_least(share, limit, "of the rows are accepted", "--min-accepted-share")


def _min_single_share(night: Figures, limit: float) -> Finding:
    share = night.summary["single_share"]
    return _at_least(share, limit, "of the rows got a single class", "--min-single-share")


def _fail_on_drift(night: Figures, _: float) -> Finding:
    if not night.summary["drift"]:
        return Finding(0)
    moved = [clip(column) for column in night.summary["drift_columns"]]
    return Finding(len(moved) or 1, "the input has drifted" + f" in {listing(moved)}" * bool(moved))


def _min_accuracy(night: Figures, limit: float) -> Finding:
    if (estimate := night.measures.estimated_accuracy) is not None:
        return _at_least(estimate, limit, "of the rows are right", "--min-accuracy")
    # Labels that are no fair sample can still prove that too many rows are wrong.
    summary = night.summary
    n_wrong = (1 - (summary["accuracy"] or 0)) * summary["n_labelled"]
    at_most = 1 - n_wrong / max(summary["n_rows"], 1)
    finding = _at_least(at_most, limit, "of the rows are right at most", "--min-accuracy")
    return finding if finding.failure else Finding(None)


def _at_least(share: float | None, limit: float, of_what: str, flag: str) -> Finding:
    if share is None or share >= limit:
        return Finding(share)
    return Finding(share, f"{percent(share, 2)} {of_what}, less than {flag} {limit:.12g}")


def _none_of(signs: Sequence[str], meaning: str) -> Finding:
    return Finding(len(signs), f"{meaning}: {listing(signs, 4)}" if signs else None)


GATES = [
    Gate(
        "max_rejected",
        _max_rejected,
        "Read the causes in rejected/, mend the input, and score it again with --overwrite.",
        default=0.05,
        option="share",
        help="Fail if more of the rows cannot be scored.",
    ),
    Gate(
        "min_rows",
        _min_rows,
        "Check the job that delivers the input.",
        default=1,
        option="count",
        help="Refuse an input with fewer rows.",
    ),
    Gate(
        "complete",
        _complete,
        "Have the input delivered again, whole and once, and score it with --overwrite.",
        default=0,
    ),
    Gate(
        "columns",
        _columns,
        "Mend those columns and score again with --overwrite. If they have changed for good, "
        "train again.",
        default=0,
    ),
    Gate(
        "promise",
        _promise,
        "Have people check the accepted rows, keep labelling the audit rows so that later nights "
        "can follow, and train again on recent labels.",
        default=0,
        rests_on_labels=True,
    ),
    Gate(
        "min_accepted_share",
        _min_accepted_share,
        "See whether your people can take the extra rows. Training again may win them back.",
        option="share",
        help="Exit with 3 if fewer rows are accepted.",
    ),
    Gate(
        "min_single_share",
        _min_single_share,
        "See whether the input has changed, and whether your people can take the extra rows.",
        option="share",
        help="Exit with 3 if fewer rows get a single class.",
    ),
    Gate(
        "fail_on_drift",
        _fail_on_drift,
        "Ask the input's owner what changed. If it is meant, train again or give --ignore-drift.",
        option="switch",
        help="Exit with 3 if the input has drifted.",
    ),
    Gate(
        "min_accuracy",
        _min_accuracy,
        "Have people check this night's answers, and train again on recent labels.",
        option="share",
        help="Exit with 3 if a smaller share of the predictions is right.",
        rests_on_labels=True,
    ),
]

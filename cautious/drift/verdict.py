"""The verdict on drift as a result stores it, and in words."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import BaseModel

from ..columns.wording import listing, named, percent
from ..errors import quote
from .significance import cohens_h

MISSING = "missing values"
UNSEEN_CATEGORIES = "categories that training never saw"
UNKNOWN_LABELS = "labels that training never saw"

Reliance = Literal["high", "some", "low"]

_RELIANCE_TEXT: dict[Reliance, str] = {
    "high": "The model leans on this column.",
    "some": "The model makes some use of this column.",
    "low": "The model hardly uses this column.",
}
# A new class moves a part of a column's values, and seldom more than this share.
_WHOLE_COLUMN = 0.3
_MAX_NAMED = 3


def reliance_of(importance: float) -> Reliance:
    return "high" if importance >= 0.1 else "some" if importance >= 0.02 else "low"


Concerned = Literal["all", "empty", "unseen", "zero", "outside"]

# A night fails if its faulty columns together are estimated to cost this much accuracy.
MAX_HARM = 0.07
# A column with less than this share of the worst one's harm is no fault beside it.
_MIN_SHARE_OF_WORST = 0.1


class ColumnFault(BaseModel, frozen=True):
    column: str
    harm: float  # the accuracy that it is estimated to cost the whole night, from 0 to 1
    clause: str  # follows the column's name, and holds no cell's value
    concerns: Concerned = "all"

    @property
    def text(self) -> str:
        cost = f"about {max(round(100 * self.harm), 1)} in 100 answers"
        return f"column {quote(self.column)} {self.clause}, which may spoil {cost}"


class Check(BaseModel, frozen=True):
    """The share of rows with some trait, at training and in the night."""

    trait: str
    expected: float
    seen: float
    changed: bool
    column: str | None = None
    remark: str = ""
    reliance: Reliance | None = None  # of the model on `column`
    harm: float = 0.0  # the accuracy that damage to `column` is estimated to cost the night
    # For a check of whole rows: it also holds without the columns that moved.
    beyond_columns: bool = False

    @property
    def size(self) -> float:
        return cohens_h(self.expected, self.seen)

    @property
    def comment(self) -> str:
        reliance = _RELIANCE_TEXT[self.reliance] if self.reliance else ""
        spoilt = round(100 * self.harm)
        harm = f"This may spoil about {spoilt} in 100 answers." if spoilt else ""
        return " ".join(filter(None, (self.remark, reliance, harm)))

    @property
    def change_text(self) -> str:
        before, after = percent(self.expected), percent(self.seen)
        return f"share of {self.trait} went from {before} at training to {after}."


class Drift(BaseModel, frozen=True):
    """`row_checks` holds every check of whole rows, `column_changes` only what changed.

    The properties leave out the `ignored` columns, and what only they cause in whole rows.
    """

    row_checks: list[Check]
    column_changes: list[Check]
    n_columns: int
    ignored: list[str] = []

    def ignoring(self, columns: Iterable[str]) -> Self:
        return self.model_copy(update={"ignored": list(columns)})

    def with_harms(self, harms: Mapping[str, float]) -> Self:
        """With the estimated harm of the damaged columns, which then come first."""
        changes = [
            check.model_copy(update={"harm": harms.get(str(check.column), 0.0)})
            for check in self.column_changes
        ]
        changes.sort(key=lambda check: -round(check.harm, 2))
        return self.model_copy(update={"column_changes": changes})

    @property
    def counted_changes(self) -> list[Check]:
        return [check for check in self.column_changes if check.column not in self.ignored]

    @property
    def counted_row_checks(self) -> list[Check]:
        if self.counted_changes or not self.column_changes:
            return self.row_checks
        return [
            check
            for check in self.row_checks
            if not check.changed or check.beyond_columns or check.trait == UNKNOWN_LABELS
        ]

    @property
    def drifted(self) -> bool:
        return any(check.changed for check in (*self.counted_changes, *self.counted_row_checks))

    @property
    def columns(self) -> list[str]:
        """The columns that moved, the likeliest to do harm first."""
        return list(dict.fromkeys(str(check.column) for check in self.counted_changes))

    @property
    def ignored_columns_that_moved(self) -> list[str]:
        moved = {check.column for check in self.column_changes}
        return [column for column in self.ignored if column in moved]

    @property
    def findings(self) -> list[str]:
        """What changed, in a few sentences each. Empty on a quiet night."""
        findings = []
        for column in self.columns[:_MAX_NAMED]:
            check = next(check for check in self.column_changes if check.column == column)
            findings.append(
                f"In {named(column, 80)}, the {check.change_text} {check.comment}".strip()
            )
        if rest := [named(column, 80) for column in self.columns[_MAX_NAMED:]]:
            findings.append(f"Also moved: {listing(rest)}.")
        if changed := [check for check in self.counted_row_checks if check.changed]:
            check = max(changed, key=lambda check: (check.trait == UNKNOWN_LABELS, check.size))
            findings.append(f"The {check.change_text} {self._cause(check)}")
        return findings

    def _cause(self, check: Check) -> str:
        if check.trait == UNKNOWN_LABELS:
            return "There is a new class, or a new spelling of one."
        for change in self.counted_changes:
            moved = abs(change.seen - change.expected)
            if moved >= _WHOLE_COLUMN or change.trait in (MISSING, UNSEEN_CATEGORIES):
                return "The columns that moved may be the cause."
        return check.remark or "These rows may be of a new class, or from a new source."


def failing(faults: list[ColumnFault]) -> list[ColumnFault]:
    """Of damaged columns, the worst first, those that fail the night."""
    if sum(fault.harm for fault in faults) < MAX_HARM:
        return []
    return [fault for fault in faults if fault.harm >= _MIN_SHARE_OF_WORST * faults[0].harm]

"""Is the night like the training data? If not, what moved?"""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ..columns.wording import clip, listing, percent
from ..metrics import EPISTEMIC
from ..model.fitted import Model
from .density import check_crowding
from .histograms import MISSING, UNSEEN_CATEGORIES, compare_counts
from .reference import Reference, Tail, reference_of
from .significance import LEAST_RISE, Check, Share, Weight, share_differs
from .space import nearest_distance
from .tally import Tally, sampled_points

# The chance of a false alarm: from all columns together, and from each test of whole rows.
_COLUMNS_RISK = 0.01
_ROWS_RISK = 0.0025
_HINT_RISK = 0.03
_RISE_IN_DOUBT_ALONE = 0.2
# A tenth of the rows from a new class lifts these shares only a little, since most such rows lie
# near some known class. So they count sooner than a column's: from 1% to 3.5%, or 10% to 15%.
_LEAST_RISE_SIZE = 0.15
_WHOLE_COLUMN = 0.3
_MAX_NAMED = 3
_FAR = "rows far from every training row"
_UNKNOWN_LABEL = "labels that training never saw"


@dataclass(frozen=True)
class Drift:
    """`row_checks` holds every check of whole rows, `column_changes` only what changed."""

    row_checks: list[Check]
    column_changes: list[Check]
    n_columns: int

    @property
    def drifted(self) -> bool:
        return bool(self.column_changes) or any(check.changed for check in self.row_checks)

    @property
    def columns(self) -> list[str]:
        """The columns that moved, the largest change first."""
        return list(dict.fromkeys(str(check.column) for check in self.column_changes))

    @property
    def findings(self) -> list[str]:
        """What changed, in a sentence or two each. Empty on a quiet night."""
        findings = []
        for column in self.columns[:_MAX_NAMED]:
            check = next(check for check in self.column_changes if check.column == column)
            findings.append(
                f"In “{clip(column)}”, the share of {_from_to(check)}. {check.remark}".strip()
            )
        if rest := [f"“{clip(column)}”" for column in self.columns[_MAX_NAMED:]]:
            findings.append(f"Also moved: {listing(rest)}.")
        if changed := [check for check in self.row_checks if check.changed]:
            check = max(changed, key=lambda check: (check.trait == _UNKNOWN_LABEL, check.size))
            findings.append(f"The share of {_from_to(check)}. {self._cause(check)}")
        return findings

    def _cause(self, check: Check) -> str:
        if check.trait == _UNKNOWN_LABEL:
            return "There is a new class, or a new spelling of one."
        # A new class moves a part of a column's values, and seldom does more to it.
        for change in self.column_changes:
            moved = abs(change.seen - change.expected)
            if moved >= _WHOLE_COLUMN or change.trait in (MISSING, UNSEEN_CATEGORIES):
                return "The columns that moved may be the cause."
        return "These rows may be of a new class, or from a new source."

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Drift":
        rows, columns = ([Check(**c) for c in stored[k]] for k in ("row_checks", "column_changes"))
        return cls(rows, columns, stored["n_columns"])


def _from_to(check: Check) -> str:
    before, after = percent(check.expected), percent(check.seen)
    return f"{check.trait} went from {before} at training to {after}"


def judge_drift(model: Model, tally: Tally, n_labelled: int = 0, n_unknown: int = 0) -> Drift:
    """`n_unknown` of the night's `n_labelled` labels are no class of the model."""
    reference = reference_of(model)
    columns = _changed_columns(reference, tally)
    points = sampled_points(reference, tally)
    far = reference.distance.count(nearest_distance(points, reference.anchors))
    night = [Share(hits, len(points)) for hits in far]
    checks = _check_tail(_FAR, reference.distance, night, reference.weight)
    if model.profile.groups is None:  # each new group is a crowd of its own
        crowd = check_crowding(reference.anchors, points, reference.near_copy, _ROWS_RISK)
        checks += [crowd] if crowd else []

    # The held-out figures come from other fits, whose tuning may have made them surer than this
    # one. So a moderate rise in doubt needs some sign in the features as well.
    hint = _check_tail(_FAR, reference.distance, night, reference.weight, _HINT_RISK)
    has_sign = any(check.changed for check in (*columns, *checks, *hint))
    for check in _check_doubt(model, reference, tally):
        counts = has_sign or check.seen - check.expected >= _RISE_IN_DOUBT_ALONE
        checks.append(replace(check, changed=check.changed and counts))

    if n_unknown:
        never, unknown = Share(0, model.profile.n_rows), Share(n_unknown, n_labelled)
        checks.append(_check_rise(_UNKNOWN_LABEL, never, unknown, Weight()))
    return Drift(checks, columns, len(model.schema.columns))


def _changed_columns(reference: Reference, tally: Tally) -> list[Check]:
    sizes = [len(feature.counts) for feature in reference.features]
    nights = np.split(np.array(tally["sums"]["features"]), np.cumsum(sizes)[:-1])
    spans = zip(tally["lows"], tally["highs"], strict=True)
    risk = _COLUMNS_RISK / len(sizes)
    changes: dict[tuple[str, int], Check] = {}
    for feature, night, span in zip(reference.features, nights, spans, strict=True):
        checks = compare_counts(feature.watch, feature.counts, night, span, feature.weight, risk)
        for kind, check in enumerate(checks):
            # Of a vector's entries, the one that moved most speaks for all.
            key = (feature.column.name, kind)
            if check.changed and (key not in changes or check.size > changes[key].size):
                changes[key] = replace(check, column=feature.column.name)
    return sorted(changes.values(), key=lambda check: -check.size)


def _check_doubt(model: Model, reference: Reference, tally: Tally) -> list[Check]:
    sums, figures = tally["sums"], model.held_out_figures
    n_rows = sum(sums["reasons"])
    if not figures or not n_rows:
        return []
    high = [Share(hits, n_rows) for hits in sums["doubt_tail"]]
    expected = Share((figures["epistemic_share"] or 0.0) * figures["n_rows"], figures["n_rows"])
    seen = Share(sums["reasons"][EPISTEMIC], n_rows)
    return [
        *_check_tail("rows with a high epistemic degree", reference.doubt, high, reference.weight),
        _check_rise("rows in doubt for lack of data", expected, seen, reference.weight),
    ]


def _check_tail(
    trait: str, tail: Tail, night: list[Share], weight: Weight, risk: float = _ROWS_RISK
) -> list[Check]:
    """The level that changed most, or on a quiet night the second, which 5% should pass."""
    checks = [
        _check_rise(trait, expected, seen, weight, risk)
        for expected, seen in zip(tail.shares, night, strict=True)
    ]
    changed = [check for check in checks if check.changed]
    return sorted(changed, key=lambda check: check.expected - check.seen)[:1] or checks[1:2]


def _check_rise(
    trait: str, expected: Share, seen: Share, weight: Weight, risk: float = _ROWS_RISK
) -> Check:
    rose = seen.value - expected.value >= LEAST_RISE
    changed = rose and share_differs(expected, seen, weight, risk, _LEAST_RISE_SIZE)
    return Check(trait, expected.value, seen.value, changed)

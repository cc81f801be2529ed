"""Is the night like the training data? If not, what moved?"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..columns.rows import Rows
from ..columns.wording import listing, named
from ..metrics import EPISTEMIC
from ..model.fitted import Model
from ..novelty.search import nearest
from .density import check_new_cluster
from .histograms import ColumnCounts, column_changes
from .night_sample import NightSample
from .reference import distinct_rows, reference_of
from .significance import MIN_RISE, DesignEffect, Share, share_differs
from .tails import UpperTail
from .tally import NightTally
from .verdict import UNKNOWN_LABELS, Check, Drift, reliance_of

# The chance of a false alarm: from all columns together, and from each test of whole rows.
_COLUMNS_ALPHA = 0.01
_ROWS_ALPHA = 0.0025
# A tenth of the rows from a new class lifts these shares only a little, since most such rows lie
# near some known class. So they count sooner than a column's: from 1% to 3.5%, or 10% to 15%.
_MIN_RISE_SIZE = 0.15
_FAR = "rows far from every training row"
_HIGH_DOUBT = "rows with a high epistemic degree"
# The share of those rows that must be rich in unseen words, for a text to be named
_MIN_WITH_NEW_WORDS = 0.3
# An ordinary text has a smaller share of unseen words.
_MIN_NEW_WORDS = 0.15
_NAMED_WORDS = 3
_NEW_TOPIC = "These rows may be about a new topic, of a new class, or from a new source."


class _Rise(NamedTuple):
    """What it takes for a rise in the share of outliers to count."""

    points: float = MIN_RISE
    ratio: float = 1.0
    alpha: float = _ROWS_ALPHA


_ANY_RISE = _Rise()
# Neighbours' distances are not independent, so among few anchors the test alone is too eager.
_FAR_RISE = _Rise(ratio=2.0)
_HINT = _Rise(alpha=0.03)
# Held-out rows share a few fits, whose own differences add about as much noise as the rows do.
_OTHER_FITS = 2.0
# In doubt, with no sign in the features. Text can give no such sign, so it needs less.
_DOUBT_ALONE = _Rise(points=0.2)
_DOUBT_ALONE_WITH_TEXT = _Rise(points=0.05, ratio=2.0)


def judge_drift(model: Model, tally: NightTally, n_labelled: int = 0, n_unknown: int = 0) -> Drift:
    """`n_unknown` of the night's `n_labelled` labels are no class of the model."""
    rows = tally.sample.rows(model.schema)
    distinct = distinct_rows(model.schema, rows)
    night_copies = max(len(rows), 1) / max(len(distinct), 1)
    changes = _changed_columns(model, rows, tally.sample, night_copies)
    checks, has_hint, effect = _check_distances(model, rows, distinct, without=[])
    if changes and any(check.changed for check in checks):
        # What is left without those columns still counts if the user ignores them. The model's
        # doubt cannot be parted by column, so it is put down to them.
        names = [column.name for column in model.schema.columns]
        moved = sorted({names.index(str(check.column)) for check in changes})
        rest = _check_distances(model, rows, distinct, without=moved)[0]
        left = {check.trait for check in rest if check.changed}
        checks = [c.model_copy(update={"beyond_columns": c.trait in left}) for c in checks]

    effect = effect.at_least(reference_of(model).copies, night_copies)
    checks += _check_doubt(model, tally, effect, has_sign=has_hint or bool(changes))
    changes = _changed_texts(model, rows, tally.sample.doubts, checks) + changes

    if n_unknown:
        never, unknown = Share(0, model.profile.n_rows), Share(n_unknown, n_labelled)
        checks.append(_check_rise(UNKNOWN_LABELS, never, unknown, DesignEffect(), _ANY_RISE))
    return Drift(row_checks=checks, column_changes=changes, n_columns=len(model.schema.columns))


def _changed_columns(
    model: Model, rows: Rows, sample: NightSample, night_copies: float
) -> list[Check]:
    reference, columns = reference_of(model), model.schema.columns
    alpha = _COLUMNS_ALPHA / len(reference.features)
    changes: dict[tuple[int, int], Check] = {}
    for feature in reference.features:
        cells = rows.values[:, feature.position]
        night = ColumnCounts(
            before=np.empty(0, dtype=np.int64),
            after=feature.bins.count(cells),
            effect=reference.design_effect(feature).at_least(1.0, night_copies),
            alpha=alpha,
            span=(np.fmin.reduce(cells, initial=np.inf), np.fmax.reduce(cells, initial=-np.inf)),
            new_levels=list(sample.new_levels.get(columns[feature.column].name, {}).values()),
        )
        found = [
            column_changes(feature.bins, night._replace(before=counts))
            for counts in reference.training_counts(feature)
        ]
        for kind, checks in enumerate(zip(*found, strict=True)):
            # Of a vector's entries, the one that moved most speaks for all.
            key = feature.column, kind
            if all(checks) and (key not in changes or checks[0].size > changes[key].size):
                changes[key] = checks[0]

    def at_stake(item: tuple[tuple[int, int], Check]) -> float:
        (column, _), check = item
        return model.importances[column] * abs(check.seen - check.expected)

    ordered = sorted(changes.items(), key=at_stake, reverse=True)
    return [_of_column(model, at, check) for (at, _), check in ordered]


def _of_column(model: Model, at: int, check: Check) -> Check:
    name, reliance = model.schema.columns[at].name, reliance_of(model.importances[at])
    return check.model_copy(update={"column": name, "reliance": reliance})


def _changed_texts(
    model: Model, rows: Rows, doubts: np.ndarray, row_checks: list[Check]
) -> list[Check]:
    """A rise in doubt, as a change of each text in which the doubted rows have unseen words."""
    rise = next((c for c in row_checks if c.changed and c.trait == _HIGH_DOUBT), None)
    if rise is None or not rows.texts:
        return []
    doubted = rows[doubts > reference_of(model).doubt.thresholds[1]]
    unknown, changes = model.unknown_words(doubted), []
    for column, texts in zip(model.schema.text_columns, doubted.texts, strict=True):
        found = zip((row.get(column.name, []) for row in unknown), texts.to_pylist(), strict=True)
        rich = [
            new for new, text in found if new and len(new) >= _MIN_NEW_WORDS * len(text.split())
        ]
        if rich and len(rich) >= _MIN_WITH_NEW_WORDS * len(doubted):
            commonest = Counter(word for new in rich for word in new).most_common(_NAMED_WORDS)
            words = listing([named(word) for word, _ in commonest])
            remark = f"Many of them hold words that training never saw, such as {words}."
            at = model.schema.columns.index(column)
            changes.append(_of_column(model, at, rise.model_copy(update={"remark": remark})))
    return changes


def _check_distances(
    model: Model, rows: Rows, distinct: np.ndarray, without: list[int]
) -> tuple[list[Check], bool, DesignEffect]:
    """The checks without some columns, whether they at least hint at a change, and the design
    effect of whole rows."""
    reference = reference_of(model)
    if not len(reference.space.features) or not len(rows):
        return [], False, DesignEffect()
    anchors, points = reference.beside(rows.values, without)
    effect = anchors.effect.at_least(1.0, len(rows) / len(distinct))
    distances = nearest(points, anchors.points)[0]
    # A few far rows must not count more for being repeated.
    shares = [
        np.divide(anchors.distance.count(d), len(d)) for d in (distances, distances[distinct])
    ]
    night = [Share(share * len(rows), len(rows)) for share in np.minimum(*shares)]
    checks = _check_tail(_FAR, anchors.distance, night, effect, _FAR_RISE)
    if model.profile.groups is None:  # each new group is a cluster of its own
        # Where training has copies of only some rows, those would claim too many near copies.
        rest = points, anchors.near_copy, _ROWS_ALPHA
        cluster = check_new_cluster(anchors.points, *rest)
        originals = anchors.points[reference.distinct_anchors]
        if cluster and (reference.copies == 1 or check_new_cluster(originals, *rest)):
            checks.append(cluster)
    hints = _check_tail(_FAR, anchors.distance, night, effect, _HINT)
    return checks, any(check.changed for check in (*checks, *hints)), effect


def _check_doubt(
    model: Model, tally: NightTally, effect: DesignEffect, has_sign: bool
) -> list[Check]:
    """The held-out figures come from other fits, whose tuning may have made them surer than this
    one. So a moderate rise in doubt needs some sign in the features as well."""
    n_rows, figures = tally.answers.n_rows, model.held_out_figures
    if not n_rows:
        return []
    has_text = any(column.kind == "text" for column in model.schema.columns)
    rise = _ANY_RISE if has_sign else _DOUBT_ALONE
    effect = effect._replace(training=_OTHER_FITS * effect.training)
    tail, doubts = reference_of(model).doubt, tally.sample.doubts
    checks = _check_tail(
        _HIGH_DOUBT,
        tail,
        [Share(hits, len(doubts)) for hits in tail.count(doubts)],
        effect,
        _DOUBT_ALONE_WITH_TEXT if has_text and not has_sign else rise,
    )
    if figures:
        n_held_out = figures["n_rows"]
        expected = Share((figures["epistemic_share"] or 0.0) * n_held_out, n_held_out)
        seen = Share(tally.answers.reasons[EPISTEMIC], n_rows)
        trait = "rows in doubt for lack of data"
        checks.append(_check_rise(trait, expected, seen, effect, rise))
    remark = {"remark": _NEW_TOPIC}
    return [c.model_copy(update=remark) if c.changed and has_text else c for c in checks]


def _check_tail(
    trait: str, tail: UpperTail, night: list[Share], effect: DesignEffect, rise: _Rise
) -> list[Check]:
    """The threshold that changed most, or on a quiet night the second, which 5% should pass."""
    checks = [
        _check_rise(trait, expected, seen, effect, rise)
        for expected, seen in zip(tail.shares, night, strict=True)
    ]
    changed = [check for check in checks if check.changed]
    return sorted(changed, key=lambda check: check.expected - check.seen)[:1] or checks[1:2]


def _check_rise(
    trait: str, expected: Share, seen: Share, effect: DesignEffect, rise: _Rise
) -> Check:
    rose = seen.value >= max(expected.value + rise.points, expected.value * rise.ratio)
    changed = rose and share_differs(expected, seen, effect, rise.alpha, _MIN_RISE_SIZE)
    return Check(trait=trait, expected=expected.value, seen=seen.value, changed=changed)

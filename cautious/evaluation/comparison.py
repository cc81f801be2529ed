"""Two models on the same labelled rows that neither was trained on: what each scores, accepts and
costs, and the paired differences with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import ndtri
from typing_extensions import TypedDict

from ..columns import cells
from ..columns.encoding import encode, find_features
from ..columns.labels import class_codes
from ..columns.names import locate
from ..columns.rows import Rows
from ..decisions.acceptance import chance_of_so_few
from ..decisions.costs import CostTable
from ..io.locations import Location
from ..labels.labelled_input import LabelledBatch
from ..metrics import UNLABELLED, row_utility
from ..model.fitted import Model
from ..nights.input.request import Request
from ..training.copies import equal_by_chance
from ..training.signatures import Signature, signed_rows
from ..training.weights import read_weights
from .promotion import lost_columns

CONFIDENCE = 0.95
_BLOCK_ROWS = 8_192
# A candidate accepts clearly less if it is under this part of the current share, beyond chance.
_MIN_ACCEPTED_PART = 0.9
# Of a huge table a model remembers only a sample. So many rows may be among the others.
_MAX_UNTOLD_SHARE = 0.01


class Difference(TypedDict):
    """Weighted means, and the candidate's less the current model's, from `low` to `high`."""

    n_rows: int
    current: float
    candidate: float
    difference: float
    low: float
    high: float


class ClassDifference(Difference):
    label: str | None  # None for the labels that neither model knows


class Operation(TypedDict):
    """What one model would mean for the daily work. None where it makes no promise, accepts no
    row, or no costs were given."""

    promise: float | None
    accepted_share: float | None
    accepted_accuracy: float | None
    promise_broken: bool  # beyond chance
    mean_cost: float | None


class Comparison(Difference):
    utility: str
    current_id: str
    candidate_id: str
    better: bool
    promoted: bool
    by_class: list[ClassDifference]
    current_operation: Operation
    candidate_operation: Operation
    n_trained_on: int  # rows that were left out, since a model was trained on them


N_SUMS = 7


def paired_terms(current: np.ndarray, candidate: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n, `N_SUMS`), from each row's value from 0 to 1 under both models."""
    lead = weights * (candidate - current)
    terms = weights, weights**2, weights * current, weights * candidate, weights * lead, lead**2
    return np.column_stack([np.ones(len(weights)), *terms])


def paired_difference(sums: np.ndarray) -> Difference:
    """From the sum of `paired_terms`.

    The normal interval counts one more row won by each model (Bonett and Price 2012). Without
    them, a handful of rows that all go one way would look like proof.
    """
    n_rows, total, squares, current, candidate, mixed, lead_squares = sums.tolist()
    mean, n = (candidate - current) / total, total**2 / squares
    variance = (lead_squares - 2 * mean * mixed + mean**2 * squares) / squares
    centre = n * mean / (n + 2)
    padded = (n * (variance + mean**2) + 2) / (n + 2) - centre**2
    margin = ndtri((1 + CONFIDENCE) / 2) * np.sqrt(padded / (n + 2))
    return {
        "n_rows": int(n_rows),
        "current": current / total,
        "candidate": candidate / total,
        "difference": mean,
        "low": max(float(centre - margin), -1.0),
        "high": min(float(centre + margin), 1.0),
    }


class _Answers(NamedTuple):
    """Of one model on the n rows of a batch; zeros where it could not read one."""

    is_read: np.ndarray
    is_seen: np.ndarray
    utility: np.ndarray
    accept: np.ndarray
    is_right: np.ndarray
    action: np.ndarray


@dataclass
class Contender:
    """One of the two models, and what it made of the rows so far."""

    model: Model
    classes: pa.Array  # in the label's own type
    costs: CostTable | None
    n_untold: float = 0.0  # an estimate of the training rows that it could not point out
    n_unreadable: int = 0  # rows that only the other could read
    nulled: set[str] = field(default_factory=set)  # optional columns, absent or unreadable
    # Over the accepted rows: the weights, their squares, and the weights of the right ones
    accepted: np.ndarray = field(default_factory=lambda: np.zeros(3))
    cost: float = 0.0
    n_signed: int = 0  # how many rows from the start of the present file were a training file

    def seen(self, rows: Rows, source_rows: np.ndarray) -> np.ndarray:
        """bool (n,): the rows that it was trained on, but not those that are equal by chance."""
        profile, is_signed = self.model.profile, source_rows < self.n_signed
        is_seen = profile.contains(rows)
        if len(unsure := np.flatnonzero(is_seen & ~is_signed)):
            both = Rows(np.concatenate([rows.values[unsure], profile.values]))
            is_seen[unsure] = ~equal_by_chance(self.model.schema, both, profile.n_rows)[
                : len(unsure)
            ]
        if profile.remembered_share == 1:
            return is_seen
        self.n_untold += (is_seen & ~is_signed).sum() * (1 / profile.remembered_share - 1)
        return is_seen | is_signed


class PairedTally:
    """Sums for each class, so memory does not grow with the rows.

    Both models are judged by the current one's utility, and rows weigh by its --weight too. A model
    scores 0 on a row whose class it does not know, and on one that it cannot read.
    """

    def __init__(self, current: Model, candidate: Model, costs: Location | None = None) -> None:
        self.utility = current.settings.utility
        self.weight = current.roles.get("weight") if current.roles else None
        self.contenders = []
        for model in (current, candidate):
            classes = Request.for_model(model).classes
            table = None if costs is None else CostTable.read(costs, classes, model.class_table)
            self.contenders.append(Contender(model, classes, table))
        self.n_unusable = 0  # labelled rows that neither could read
        self.n_trained_on = 0
        self.first_error: str | None = None
        # The current model's classes, those of the candidate that it lacks, and all other labels.
        self._labels: list[str | None] = [
            *(name for one in self.contenders for name in cells.as_text(one.classes).to_pylist()),
            None,
        ]
        self._sums, self._accepted = np.zeros((len(self._labels), N_SUMS)), np.zeros(N_SUMS)
        self._costed = 0.0  # the weight of the rows that have a cost under both

    @property
    def n_rows(self) -> int:
        return int(self._sums[:, 0].sum())

    @property
    def n_unknown(self) -> int:
        """Rows whose label neither model knows."""
        return int(self._sums[-1, 0])

    def add(self, batch: LabelledBatch) -> None:
        truths = [
            class_codes(batch.labels, one.classes, batch.decimal, one.model.class_table)
            for one in self.contenders
        ]
        labelled = (truths[0] != UNLABELLED) | (truths[1] != UNLABELLED)
        weights = self._weights(batch, labelled)
        labelled &= weights > 0
        sides = zip(self.contenders, truths, strict=True)
        first, second = both = [self._answer(one, batch, truth, labelled) for one, truth in sides]
        is_seen, is_read = first.is_seen | second.is_seen, first.is_read | second.is_read
        self.n_trained_on += int(is_seen.sum())
        self.n_unusable += int((labelled & ~is_read).sum())
        counted = is_read & ~is_seen
        terms = paired_terms(first.utility, second.utility, weights)
        np.add.at(self._sums, self._positions(truths)[counted], terms[counted])
        self._accepted += paired_terms(first.accept, second.accept, weights)[counted].sum(axis=0)
        costed = counted & first.is_read & second.is_read & (np.maximum(*truths) >= 0)
        self._costed += weights[costed].sum()
        for contender, own in zip(self.contenders, both, strict=True):
            contender.n_unreadable += int((counted & ~own.is_read).sum())
            taken = weights * own.accept * counted
            contender.accepted += [taken.sum(), taken @ taken, taken @ own.is_right]
            contender.cost += weights[costed] @ self._costs(truths, own.action)[costed]

    def overall(self) -> Difference:
        return paired_difference(self._sums.sum(axis=0))

    def by_class(self) -> list[ClassDifference]:
        """For each true class that has rows."""
        return [
            {"label": label, **paired_difference(sums)}
            for label, sums in zip(self._labels, self._sums, strict=True)
            if sums[0]
        ]

    def operation(self, contender: Contender) -> Operation:
        promise, (taken, squares, right) = contender.model.promise, contender.accepted.tolist()
        is_broken = False
        if promise is not None and taken:
            chance = chance_of_so_few(right / taken, taken**2 / squares, promise)
            is_broken = bool(chance < 1 - CONFIDENCE)
        return {
            "promise": promise,
            "accepted_share": None if promise is None else taken / float(self._accepted[1]),
            "accepted_accuracy": right / taken if taken else None,
            "promise_broken": is_broken,
            "mean_cost": float(contender.cost / self._costed)
            if contender.costs and self._costed
            else None,
        }

    def objections(self) -> list[str]:
        """Why the candidate should not take over, however well it scores."""
        current, candidate = self.contenders
        found = lost_columns(current.model, candidate.model)
        if max(current.n_untold, candidate.n_untold) > _MAX_UNTOLD_SHARE * self.n_rows:
            found.append("some rows are from a training table too large to tell them all by")
        before, after = self.operation(current), self.operation(candidate)
        if after["promise"] is None:
            return found
        accuracies = before["accepted_accuracy"] or 0.0, after["accepted_accuracy"] or 0.0
        if after["promise_broken"] and not (
            before["promise_broken"] and accuracies[1] >= accuracies[0]
        ):
            found.append(
                f"it breaks its promise of {after['promise']:g}, as {accuracies[1]:.1%} of its "
                "accepted rows are right"
            )
        if before["promise"] is None or before["promise_broken"]:
            return found
        if after["promise"] < before["promise"]:
            found.append(f"it promises {after['promise']:g} in place of {before['promise']:g}")
        shares = paired_difference(self._accepted)
        if shares["high"] < 0 and shares["candidate"] < _MIN_ACCEPTED_PART * shares["current"]:
            found.append(
                f"it accepts {shares['candidate']:.0%} of the rows, and the current model "
                f"{shares['current']:.0%}"
            )
        return found

    def _weights(self, batch: LabelledBatch, labelled: np.ndarray) -> np.ndarray:
        table = batch.table
        weights = np.ones(len(table)) if batch.weights is None else batch.weights
        at = locate(table.column_names, [self.weight], batch.file)[0] if self.weight else None
        if at is None:
            return weights
        return weights * read_weights(
            table, at, labelled, batch.first_row, lambda row: f"{batch.file}, source_row {row}"
        )

    def _answer(
        self, contender: Contender, batch: LabelledBatch, truth: np.ndarray, labelled: np.ndarray
    ) -> _Answers:
        model, schema = contender.model, contender.model.schema
        encoded = encode(schema, batch.table, batch.file)
        if batch.first_row == 0 and model.roles:
            signatures = [Signature(*stored) for stored in model.roles["signatures"]]
            contender.n_signed = signed_rows(signatures, encoded.rows.values)
        positions = find_features(schema, batch.table.column_names, batch.file)
        absent = (c.input for c, at in zip(schema.columns, positions, strict=True) if at is None)
        contender.nulled.update(absent, encoded.unreadable)
        errors = {row: why for row, why in (encoded.errors | batch.errors).items() if labelled[row]}
        if errors and self.first_error is None:
            row = min(errors)
            self.first_error = f"{batch.file}, source_row {batch.first_row + row}: {errors[row]}"
        usable = np.setdiff1d(np.flatnonzero(labelled), np.array(list(errors), dtype=np.int64))
        kinds = bool, bool, float, float, float, int
        found = _Answers(*(np.zeros(len(truth), kind) for kind in kinds))
        found.is_read[usable] = True
        for start in range(0, len(usable), _BLOCK_ROWS):
            block = usable[start : start + _BLOCK_ROWS]
            rows = encoded.rows[block]
            found.is_seen[block] = contender.seen(rows, batch.first_row + block)
            decisions = model.decide(rows, "sets")
            found.utility[block] = row_utility(truth[block], decisions.sets, self.utility)
            found.is_right[block] = decisions.prediction == truth[block]
            if decisions.accept is not None:
                found.accept[block] = decisions.accept
            if contender.costs:
                found.action[block] = contender.costs.choose(decisions.probabilities)[0]
        return found

    def _costs(self, truths: Sequence[np.ndarray], actions: np.ndarray) -> np.ndarray:
        """(n,), by the table of whichever model knows the row's class."""
        tables = zip(self.contenders, truths, strict=True)
        found = [one.costs.realised(truth, actions) for one, truth in tables if one.costs]
        return np.fmax(*found) if found else np.zeros(len(actions))

    def _positions(self, truths: Sequence[np.ndarray]) -> np.ndarray:
        first, second = truths
        offset = len(self.contenders[0].classes)
        return np.select([first >= 0, second >= 0], [first, offset + second], len(self._labels) - 1)

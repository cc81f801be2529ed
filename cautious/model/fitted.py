"""A fitted model, as the estimator and the jobs share it."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ..columns.cells import flat
from ..columns.class_table import NO_TABLE, ClassTable, Groups
from ..columns.roles import Roles
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..decisions.acceptance import CONFIDENCE, Acceptance, check_level
from ..decisions.conformal import Calibration
from ..decisions.correction import NO_CORRECTION, Correction
from ..decisions.decisions import Decisions, most_probable_member
from ..decisions.groups import GroupCalibration, best_groups
from ..engines.class_rules import ClassRules, RuledEvidence
from ..engines.predictor import Choice, Evidence, Predictor, Weights
from ..engines.settings import Settings
from ..errors import CautiousWarning, InputError
from ..metrics import HeldOut, Measures
from ..novelty.importance import column_importances
from ..pairs.design import class_pairs
from .profile import TrainingProfile


@dataclass(eq=False)
class Model:
    schema: Schema
    classes: np.ndarray
    settings: Settings
    predictor: Predictor
    weights: Weights  # before `caution`
    choice: Choice
    profile: TrainingProfile
    held_out: list[HeldOut] = field(default_factory=list)
    held_out_doubt: np.ndarray = field(default_factory=lambda: np.empty(0))
    calibration: Calibration | None = None
    conformal: tuple[float, bool] | None = None  # the coverage of `decide`, and whether per class
    roles: Roles | None = None
    acceptance: Acceptance | None = None
    baselines: dict[str, Measures] = field(default_factory=dict)  # on the held-out rows
    threshold: float | None = None  # of one night, for `accept`, in place of the calibrated one
    correction: Correction = NO_CORRECTION  # of one night, and not stored with the model
    # With `estimator=`, some training rows with their DataFrame, for `explain` to set against a row
    framed_rows: Rows | None = None
    class_table: ClassTable = NO_TABLE
    group_calibration: GroupCalibration | None = None

    @property
    def pairs(self) -> np.ndarray:
        return class_pairs(len(self.classes))

    @property
    def held_out_figures(self) -> HeldOut | None:
        """The measures on rows held out at training, at the caution in use."""
        return next((row for row in self.held_out if row["caution"] == self.settings.caution), None)

    @property
    def promise(self) -> float | None:
        """The accuracy that the column `accept` promises, if results have it."""
        return self.acceptance.accuracy if self.acceptance else None

    @cached_property
    def importances(self) -> np.ndarray:
        """For each column of the schema, its share of what the answers rest on."""
        if self.profile.importances is not None:
            return self.profile.importances
        sample = Rows(np.asarray(self.profile.values, np.float64))
        return column_importances(self.schema, sample, self.fitted_probabilities, seed=0)

    @cached_property
    def typed_classes(self) -> pa.Array:
        return flat(pa.array(self.classes))

    @cached_property
    def groups(self) -> Groups | None:
        return self.class_table.groups(self.typed_classes) if self.class_table.rows else None

    def with_class_table(self, newer: ClassTable) -> Self:
        """The same fit under a newer table of classes. A renamed class keeps its position."""
        if not newer.rows:
            return self
        table = self.class_table.updated(newer)
        classes = table.renamed(self.typed_classes).to_numpy(zero_copy_only=False)
        return replace(self, classes=classes, class_table=table)

    def corrected(self, correction: Correction) -> Self:
        """The same fit, with all its answers under this correction in place of any other."""
        return replace(self, correction=correction)

    def with_promise(self, accuracy: float) -> Self:
        """The same fit, accepting the rows that are right at least this often. It warns if its
        calibration rows allow none."""
        check_level(accuracy, "accuracy")
        if self.acceptance is None:
            raise InputError(
                f"This model holds no calibration rows, so it cannot promise {accuracy:g}. Train "
                "it again with --accept-accuracy."
            )
        if shortfall := self.acceptance.shortfall(accuracy):
            warnings.warn(shortfall, CautiousWarning, stacklevel=3)
        return replace(self, acceptance=replace(self.acceptance, accuracy=float(accuracy)))

    def with_coverage(self, coverage: float, per_class: bool) -> Self:
        """The same fit, with conformal sets. It must have a `calibration`."""
        assert self.calibration is not None
        self.calibration.warn_if_short(self.classes, coverage, per_class)
        return replace(self, conformal=(float(coverage), bool(per_class)))

    def with_settings(self, **changes: Any) -> Self:
        """The same fit under settings that need no refit."""
        settings = replace(self.settings, **changes)
        return self if settings == self.settings else replace(self, settings=settings)

    def margins(self, rows: Rows) -> np.ndarray:
        """x·β̂ (n, P)."""
        return np.concatenate([block.margins for block in self._evidence(rows, every_pair=True)])

    def probabilities(self, rows: Rows) -> np.ndarray:
        """(n, M). Those of a novel row are as even as its epistemic degree asks."""
        return np.concatenate([block.capped.probabilities for block in self._evidence(rows)])

    def fitted_probabilities(self, rows: Rows) -> np.ndarray:
        """(n, M): how the fit leans, however novel the row. For rows made up to probe it."""
        own = np.concatenate([self.predictor.fitted_probabilities(b) for b in self._blocks(rows)])
        return self._rules.merged(own) if self._rules else own

    def conformal_sets(self, rows: Rows, coverage: float, per_class: bool) -> np.ndarray:
        """bool (n, M), for a model with a `calibration`."""
        blocks = self._evidence(rows)
        return np.concatenate([self._conformal_sets(b, coverage, per_class) for b in blocks])

    def supports(self, rows: Rows) -> np.ndarray:
        return np.concatenate([block.supports() for block in self._evidence(rows, every_pair=True)])

    def sets(self, rows: Rows) -> np.ndarray:
        rule = self._weights(), self.settings.prove_optimal
        return np.concatenate([block.sets(*rule) for block in self._evidence(rows)])

    def predictions(self, rows: Rows) -> np.ndarray:
        """The code of each set's most probable member."""
        rule = self._weights(), self.settings.prove_optimal
        blocks = self._evidence(rows)
        return np.concatenate(
            [most_probable_member(b.sets(*rule), b.capped.probabilities) for b in blocks]
        )

    def decide(
        self, rows: Rows, detail: str = "preorder", prove_optimal: bool | None = None
    ) -> Decisions:
        """Everything that a result holds at this level of detail: "sets", "preorder" or "pairs"."""
        prove = self.settings.prove_optimal if prove_optimal is None else prove_optimal
        blocks = self._evidence(rows, every_pair=detail != "sets")
        return Decisions.concatenate([self._decide(block, detail, prove) for block in blocks])

    def decide_by_caution(self, rows: Rows, cautions: Sequence[float]) -> list[Decisions]:
        """`decide(rows, "sets")` under each caution, scoring each row only once."""
        models = [self.with_settings(caution=caution) for caution in cautions]
        prove = self.settings.prove_optimal
        blocks = [
            [model._decide(block, "sets", prove) for model in models]
            for block in self._evidence(rows)
        ]
        return [Decisions.concatenate(list(parts)) for parts in zip(*blocks, strict=True)]

    def accepts(self, rows: Rows, accuracy: float, confidence: float) -> np.ndarray:
        """bool (n,), for a model with an `acceptance`."""
        rule = self._weights(), "sets", self.settings.prove_optimal
        blocks = self._evidence(rows)
        return np.concatenate(
            [self._accepts(b, b.decide(*rule), accuracy, confidence) for b in blocks]
        )

    def accepts_groups(self, rows: Rows, accuracy: float, confidence: float) -> np.ndarray:
        """bool (n,), for a model with `groups` and a `group_calibration`."""
        decisions = self.decide(rows, "sets")
        decisions = replace(decisions, accept=self.accepts(rows, accuracy, confidence))
        return decisions.group_reaches(self._group_threshold(accuracy, confidence))

    def unknown_words(self, rows: Rows) -> list[dict[str, list[str]]]:
        """For each row, the words of each text column that training never saw."""
        if (found := self.predictor.unknown_words(rows)) is None:
            return [{} for _ in range(len(rows))]
        names = [column.name for column in self.schema.text_columns]
        return [
            {name: words for name, words in zip(names, row, strict=True) if words} for row in found
        ]

    def _decide(self, evidence: Evidence, detail: str, prove_optimal: bool) -> Decisions:
        decisions = evidence.decide(self._weights(), detail, prove_optimal)
        if self.calibration and self.conformal:
            sets = self._conformal_sets(evidence, *self.conformal)
            decisions = replace(decisions, conformal_sets=sets)
        if self.promise is not None:
            accept = self._accepts(evidence, decisions, self.promise, CONFIDENCE)
            decisions = replace(decisions, accept=accept)
        if self.groups:
            group, probability = best_groups(decisions.probabilities, self.groups)
            decisions = replace(decisions, group=group, group_probability=probability)
        if self.groups and self.promise is not None:
            accept = decisions.group_reaches(self._promised_group_threshold)
            decisions = replace(decisions, accept_group=accept)
        return decisions

    def _conformal_sets(self, evidence: Evidence, coverage: float, per_class: bool) -> np.ndarray:
        """A novel row is unlike the calibration rows, and its even probabilities may all miss the
        threshold. So it also gets the classes of its prediction set."""
        assert self.calibration is not None
        probabilities, is_novel = evidence.capped
        sets = self.calibration.sets(probabilities, coverage, per_class)
        if is_novel.any():
            sets[is_novel] |= evidence.sets(self._weights(), self.settings.prove_optimal)[is_novel]
        return self._rules.widened(sets) if self._rules else sets

    def _accepts(
        self, evidence: Evidence, decisions: Decisions, accuracy: float, confidence: float
    ) -> np.ndarray:
        """Less caution than at calibration must not let in rows that the promise never covered."""
        assert self.acceptance is not None
        threshold = self.threshold or self.acceptance.threshold(accuracy, confidence)
        accept = decisions.reaches(threshold)
        if self.acceptance.caution != self.settings.caution:
            weights = self.with_settings(caution=self.acceptance.caution)._weights()
            accept &= evidence.decide(weights, "sets", False).reaches(threshold)
        return accept

    def _group_threshold(self, accuracy: float, confidence: float) -> float:
        """Infinite for a model of an earlier release, which holds no rows to calibrate it on."""
        if not (self.groups and self.acceptance and self.group_calibration):
            return np.inf
        for_classes = self.threshold or self.acceptance.threshold(accuracy, confidence)
        left = self.group_calibration.acceptance(self.groups, for_classes)
        return left.threshold(accuracy, confidence)

    @cached_property
    def _promised_group_threshold(self) -> float:
        assert self.promise is not None
        return self._group_threshold(self.promise, CONFIDENCE)

    @cached_property
    def _rules(self) -> ClassRules | None:
        if not (table := self.class_table).rows:
            return None
        rules = ClassRules(table.heirs(self.typed_classes), table.grades(self.typed_classes))
        return rules if rules.change_answers else None

    def _weights(self) -> Weights:
        return self.weights[0] * self.settings.caution, self.weights[1] * self.settings.caution

    def _evidence(self, rows: Rows, every_pair: bool = False) -> Iterator[Evidence]:
        for block in self._blocks(rows, every_pair):
            own = self.predictor.evidence(block, self.settings, self.correction)
            yield RuledEvidence(own, self._rules, self.settings.utility) if self._rules else own

    def _blocks(self, rows: Rows, every_pair: bool = False) -> Iterator[Rows]:
        """At least one block, so that no rows give empty arrays of the right shape."""
        size = self.predictor.block_rows(every_pair)
        for start in range(0, max(len(rows), 1), size):
            yield rows[start : start + size]

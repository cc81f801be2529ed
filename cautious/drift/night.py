"""`_report.json`: what a result keeps of its tally, to draw its page without model or input.

Results of every release must keep opening, so a stored name never changes, and a new field has a
default.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, Field, field_validator

from ..columns.class_table import NO_TABLE, ClassTable
from ..metrics import HeldOut
from .answers import MAX_PAIRED_SIZE
from .samples import Rejection, SampleRow
from .verdict import ColumnFault, Drift, failing

if TYPE_CHECKING:
    from ..model.fitted import Model
    from .tally import NightTally

_MAX_PAIRS = 8

Pair = tuple[int, int, int]  # two classes and their rows


class NightFacts(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """All that the page shows besides drift and the tables of the result."""

    source: str
    warnings: list[str]
    label: str | None  # the name of its column
    classes: list[str]
    training_rows: list[int]  # for each class, as are the next two
    predicted: list[int]
    single: list[int] = Field(validation_alias="accepted", serialization_alias="accepted")
    reasons: list[int]
    sizes: list[int]
    grid: list[int]
    weights: list[float]
    held_out: HeldOut | None
    indifferent: list[Pair] = Field(validation_alias="overlap", serialization_alias="overlap")
    incomparable: list[Pair] = Field(validation_alias="thin", serialization_alias="thin")
    unsplit: tuple[int]
    samples: list[SampleRow]
    rejections: list[Rejection]
    n_tentative: int | None = None  # of the rows with one class
    n_too_long: int = 0  # lists that are left out of the pairs
    actions: list[tuple[str, int]] = []  # with their rows, the commonest first
    calibrated: bool = True  # the paper's recipe does not fit its probabilities to the data
    class_table: ClassTable = NO_TABLE

    @field_validator("held_out", mode="before")
    @classmethod
    def _empty_is_none(cls, stored: object) -> object:
        return stored or None


class Night(BaseModel):
    drift: Drift
    facts: NightFacts
    # The worst first. Any at all fail the gate `columns`.
    column_faults: list[ColumnFault] = []

    @classmethod
    def of(
        cls,
        model: Model,
        tally: NightTally,
        *,
        n_labelled: int,
        n_unknown_labels: int,
        source: str,
        warnings: list[str],
    ) -> Self:
        """`source` names the input, and `warnings` are those that the run gave about it."""
        # These load the model's code, which a reader of stored nights does without.
        from .detection import judge_drift
        from .faults import find_faults

        answers, n_classes = tally.answers, len(model.classes)
        facts = NightFacts(
            source=source,
            warnings=warnings,
            label=model.roles["label"] if model.roles else None,
            classes=[str(name) for name in model.classes.tolist()],
            training_rows=model.profile.class_counts.tolist(),
            predicted=answers.predicted.tolist(),
            single=answers.single.tolist(),
            reasons=answers.reasons.tolist(),
            sizes=answers.sizes.tolist(),
            grid=answers.grid.tolist(),
            weights=[weight * model.settings.caution for weight in model.weights],
            held_out=model.held_out_figures,
            indifferent=tally.pairs.indifferent.commonest(_MAX_PAIRS, n_classes),
            incomparable=tally.pairs.incomparable.commonest(_MAX_PAIRS, n_classes),
            unsplit=(tally.pairs.n_unsplit,),
            samples=tally.samples,
            rejections=tally.rejections,
            n_tentative=answers.n_tentative,
            n_too_long=int(answers.sizes[MAX_PAIRED_SIZE + 1 :].sum()),
            actions=sorted(tally.actions.items(), key=lambda item: (-item[1], item[0])),
            calibrated=model.settings.traits.is_calibrated,
            class_table=model.class_table,
        )
        drift = judge_drift(model, tally, n_labelled, n_unknown_labels)
        faults = find_faults(model, tally.sample.rows(model.schema), drift.columns)
        drift = drift.with_harms({fault.column: fault.harm for fault in faults})
        return cls(drift=drift, facts=facts, column_faults=failing(faults))

    def ignoring(self, columns: Collection[str]) -> Self:
        """With a verdict on drift and with faults that leave out these columns."""
        faults = failing([fault for fault in self.column_faults if fault.column not in columns])
        drift = self.drift.ignoring(columns)
        return self.model_copy(update={"drift": drift, "column_faults": faults})

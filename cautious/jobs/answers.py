"""What a scoring run is to do, and the columns of `predictions` that it makes of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..columns.rows import Rows
from ..decisions.audit import default_share, draws
from ..decisions.costs import CostTable
from ..decisions.decisions import Decisions
from ..drift.faults import ColumnFault, concerned_rows
from ..metrics import UNLABELLED, row_utility
from ..model.attribution import attribute
from ..model.fitted import Model
from ..nights.input.request import Request
from ..nights.summaries import Stamp
from ..storage.manifest import ScoringChoices
from ..storage.workspace import Workspace


@dataclass(frozen=True)
class Assignment:
    """What all pieces of a run share."""

    model: Model
    request: Request
    work: Workspace
    stamp: Stamp
    choices: ScoringChoices
    costs: CostTable | None
    n_rows: int = 0  # of the whole input, once it is planned
    faults: Sequence[ColumnFault] = ()  # the rows that they concern are not accepted

    def decide(self, rows: Rows) -> Decisions:
        found = self.model.decide(rows, self.choices.detail, self.choices.prove_optimal or None)
        if self.faults and found.accept is not None:
            trusted = ~concerned_rows(self.model, self.faults, rows)
            group = None if found.accept_group is None else found.accept_group & trusted
            return replace(found, accept=found.accept & trusted, accept_group=group)
        return found

    def columns(
        self,
        rows: Rows,
        decisions: Decisions,
        row_ids: np.ndarray,
        truth: np.ndarray,
        cost_scales: np.ndarray | None,
    ) -> dict[str, pa.Array]:
        """From `prediction` on, in their order. A new one goes at the end."""
        model, choices = self.model, self.choices
        columns = decisions.columns(self.request.classes)
        if self.costs:
            chosen, expected = self.costs.choose(decisions.probabilities, cost_scales)
            columns["action"] = pa.array(self.costs.actions, pa.string()).take(chosen)
            columns["expected_cost"] = pa.array(expected)
        if choices.because:
            columns["because"] = _because(model, rows, decisions, choices.because)
        if choices.probabilities:
            by_class = np.ascontiguousarray(decisions.probabilities.T)
            for name, values in zip(model.classes.tolist(), by_class, strict=True):
                columns[f"probability_{name}"] = pa.array(values)
        for name in ("u65", "u80"):
            scores = row_utility(truth, decisions.sets, name)
            columns[name] = pa.array(scores, mask=truth == UNLABELLED)
        columns |= self.stamp.columns(len(rows))
        if choices.audit is not None or model.promise:
            share = default_share(self.n_rows) if choices.audit is None else choices.audit
            columns["audit"] = pa.array(draws(row_ids, self.n_rows, self.stamp.day) < share)
        if model.groups:
            columns |= decisions.group_columns(model.groups.names)
        if cost_scales is not None:
            columns["cost_scale"] = pa.array(cost_scales)
        return columns

    def column_names(self) -> tuple[str, ...]:
        """An input column with one of these names comes out as input_<name>."""
        rows, none = self.model.schema.no_rows(), np.empty(0, np.int64)
        scales = np.empty(0) if self.choices.cost_scale else None
        return tuple(self.columns(rows, self.decide(rows), none, none, scales))


def _because(model: Model, rows: Rows, decisions: Decisions, n_named: int) -> pa.Array:
    """The names of the columns with each row's largest effects, in falling order."""
    effects = attribute(model, rows, decisions.prediction)
    names = pa.array([column.name for column in model.schema.columns], pa.string())
    largest = np.argsort(-effects, axis=1, kind="stable")[:, :n_named]
    offsets = np.arange(len(effects) + 1, dtype=np.int32) * largest.shape[1]
    return pa.ListArray.from_arrays(offsets, names.take(largest.ravel()))

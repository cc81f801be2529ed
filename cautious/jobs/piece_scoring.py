"""Scoring the pieces of the input. A worker reads and writes each by itself."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..decisions.audit import default_share, draws
from ..decisions.costs import CostTable
from ..decisions.past_nights import sample_rows, sample_share
from ..drift.faults import ColumnFault, concerned_rows
from ..drift.tally import Tally, merge_tallies, tally_piece
from ..io.locations import Location
from ..io.spreadsheet import write_csv
from ..model.attribution import attribute
from ..model.fitted import Model
from ..nights.input.pieces import PieceData, read_piece
from ..nights.input.plan import Piece, Plan
from ..nights.input.request import Request
from ..nights.repeats import RepeatCheck
from ..nights.summaries import Stamp
from ..nights.totals import Totals
from ..nights.verdict import Limits
from ..progress import progress, say
from ..storage.manifest import ScoringChoices
from ..storage.row_tables import (
    action_columns,
    because_column,
    predictions_table,
    probability_columns,
    write_predictions,
    write_relations,
)
from ..storage.workspace import Workspace

if TYPE_CHECKING:
    from ..cluster.connection import Cluster

CSV_NAME = "predictions.csv"
OUTCOMES = "outcomes"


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

    @property
    def audit_share(self) -> float | None:
        """None for no column `audit`."""
        if self.choices.audit is None and self.model.promise:
            return default_share(self.n_rows)
        return self.choices.audit

    @property
    def outcomes(self) -> Location:
        """The folder of the pieces' notes."""
        return self.work.note(f"{OUTCOMES}/withheld" if self.faults else OUTCOMES)


class Outcome(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """What scored pieces came to. Only `files` grows with their number."""

    files: dict[str, int]  # published name: size
    n_rows: int  # the rejected ones too
    totals: Totals
    n_rejected: int
    first_rejection: str | None
    n_unproven: int
    unreadable: set[str]  # optional features in which nonsense was taken for null
    id_keys: list[int]  # those of `RepeatCheck`
    sample: bytes  # records of `sample_type`
    tally: Tally

    def add(self, later: Self) -> None:
        self.files.update(later.files)
        self.n_rows += later.n_rows
        self.totals.add(later.totals)
        self.n_rejected += later.n_rejected
        self.first_rejection = self.first_rejection or later.first_rejection
        self.n_unproven += later.n_unproven
        self.unreadable |= later.unreadable
        self.id_keys += later.id_keys
        self.sample += later.sample
        self.tally = merge_tallies(self.tally, later.tally)


def score_pieces(
    cluster: "Cluster", assignment: Assignment, plan: Plan, limits: Limits
) -> tuple[Outcome, int]:
    """The outcome of all pieces, and how many of their rows no earlier attempt had scored."""
    digits = max(6, len(str(len(plan.pieces))))
    pieces = [(f"{index:0{digits}}", piece) for index, piece in enumerate(plan.pieces)]
    noted = {file.name for file in assignment.outcomes.files()}
    to_do = [piece for number, piece in pieces if f"{number}.json" not in noted]
    if len(to_do) < len(pieces):
        say(f"Reusing {len(pieces) - len(to_do):,} of {len(pieces):,} pieces")
    total: Outcome | None = None
    with progress("Scoring rows", plan.n_rows) as advance:
        for outcome in _in_order(cluster.as_completed(score_piece, assignment, pieces)):
            advance(outcome.n_rows)
            if total is None:
                total = outcome
            else:
                total.add(outcome)
            limits.refuse_rejected(total.n_rejected, plan.n_rows, total.first_rejection)
    assert total is not None  # a plan has at least one piece
    if total.n_rows != plan.n_rows:
        raise RuntimeError(f"{plan.n_rows} rows were planned, but {total.n_rows} came of them.")
    return total, sum(piece.n_rows for piece in to_do)


def score_piece(assignment: Assignment, numbered: tuple[str, Piece]) -> Outcome:
    """Score a piece, unless an earlier attempt did. Its note, written last, marks it as done."""
    number, piece = numbered
    note = assignment.outcomes / f"{number}.json"
    outcome = _earlier_outcome(note, assignment.work)
    if outcome is None:
        outcome = _score(assignment, number, piece)
        note.write_bytes(outcome.model_dump_json().encode())
    return outcome


def write_predictions_csv(work: Workspace, names: list[str]) -> None:
    with work.staged(CSV_NAME).writing() as sink:
        write_csv((work.staged(name).read_table() for name in names), sink)


def _in_order(outcomes: Iterable[tuple[int, Outcome]]) -> Iterator[Outcome]:
    """Sums of floats depend on their order, which must not depend on the cluster."""
    early: dict[int, Outcome] = {}
    due = 0
    for index, outcome in outcomes:
        early[index] = outcome
        while due in early:
            yield early.pop(due)
            due += 1


def _earlier_outcome(note: Location, work: Workspace) -> Outcome | None:
    with suppress(FileNotFoundError, ValueError):
        outcome = Outcome.model_validate_json(note.read_bytes())
        if all(work.staged(name).info().size == size for name, size in outcome.files.items()):
            return outcome
    return None


def _score(assignment: Assignment, number: str, piece: Piece) -> Outcome:
    model, choices, stamp = assignment.model, assignment.choices, assignment.stamp
    classes, costs = assignment.request.classes, assignment.costs
    read = read_piece(piece, assignment.request)
    decisions = model.decide(read.rows, choices.detail, choices.prove_optimal or None)
    if assignment.faults and decisions.accept is not None:
        concerned = concerned_rows(model, assignment.faults, read.rows)
        decisions = replace(decisions, accept=decisions.accept & ~concerned)
        if decisions.accept_group is not None:
            decisions = replace(decisions, accept_group=decisions.accept_group & ~concerned)
    optional: dict[str, pa.Array] = {}
    if costs:
        optional |= action_columns(costs, decisions.probabilities, read.cost_scales)
    if choices.because:
        effects = attribute(model, read.rows, decisions.prediction)
        names = [column.name for column in assignment.request.schema.columns]
        optional["because"] = because_column(effects, names, choices.because)
    if choices.probabilities:
        optional |= probability_columns(decisions.probabilities, model.classes)
    predictions = predictions_table(
        read.passthrough, read.codes, decisions, classes, optional, stamp
    )
    row_ids = predictions["row_id"].to_numpy()
    drawn = draws(row_ids, assignment.n_rows, stamp.day)
    audit = drawn < (assignment.audit_share or 0)
    if assignment.audit_share is not None:
        predictions = predictions.append_column("audit", pa.array(audit))
    for name, column in (
        decisions.group_columns(model.groups.names) if model.groups else {}
    ).items():
        predictions = predictions.append_column(name, column)
    if read.cost_scales is not None:
        predictions = predictions.append_column("cost_scale", pa.array(read.cost_scales))
    sampled = np.flatnonzero(drawn < sample_share(assignment.n_rows, len(classes)))
    label = assignment.request.label
    labels = predictions[assignment.request.output_name(label)] if label else None
    files: dict[str, Location] = {}

    def file_of(table: str) -> Location:
        name = f"{table}/part-{number}.parquet"
        return files.setdefault(name, assignment.work.staged(name))

    # The first piece writes even empty tables, so that every night has them all.
    is_first = int(number) == 0
    if is_first or len(predictions):
        write_predictions(file_of("predictions"), predictions)
        if choices.detail != "sets":
            write_relations(file_of("relations"), row_ids, decisions, classes, stamp.run_id)
    if is_first or len(read.rejected):
        file_of("rejected").write_table(read.rejected)

    causes = read.rejected.select(["source_file", "source_row", "error"]).slice(0, 1).to_pylist()
    return Outcome(
        files={name: file.info().size for name, file in files.items()},
        n_rows=len(predictions) + len(read.rejected),
        totals=Totals.of(predictions, read.codes, classes, costs, labels, model.groups),
        n_rejected=len(read.rejected),
        first_rejection="{source_file}, row {source_row}: {error}".format(**causes[0])
        if causes
        else None,
        n_unproven=int(np.count_nonzero(decisions.optimality_gap)),
        unreadable=set(read.unreadable),
        id_keys=_id_keys(assignment, read),
        sample=sample_rows(decisions, sampled, row_ids, read.codes, audit).tobytes(),
        tally=tally_piece(model, read.rows, decisions, predictions, read.rejected, read.new_levels),
    )


def _id_keys(assignment: Assignment, read: PieceData) -> list[int]:
    check, request = RepeatCheck.of(assignment.model), assignment.request
    if check is None or request.id is None:
        return []
    ids = read.passthrough[request.output_name(request.id)]
    return check.keys(ids, read.rows, assignment.n_rows)

"""Scoring the pieces of the input. A worker reads and writes each by itself."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..cluster.connection import Cluster, in_order
from ..decisions.audit import draws
from ..decisions.past_nights import sample_rows, sample_share
from ..drift.tally import NightTally, merge_tallies, tally_piece
from ..io.locations import Location
from ..io.spreadsheet import write_csv
from ..nights.input.pieces import PieceData, read_piece
from ..nights.input.plan import Piece, Plan
from ..nights.repeats import RepeatCheck
from ..nights.totals import Totals, strata_of
from ..nights.verdict import Limits
from ..progress import Advance, progress, say
from ..storage.row_tables import (
    write_predictions,
    write_relations,
)
from ..storage.workspace import Workspace
from .answers import Assignment

CSV_NAME = "predictions.csv"
OUTCOMES = "outcomes"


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
    tally: NightTally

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
    cluster: Cluster, assignment: Assignment, plan: Plan, limits: Limits
) -> tuple[Outcome, int]:
    """The outcome of all pieces, and how many of their rows no earlier attempt had scored."""
    digits = max(6, len(str(len(plan.pieces))))
    pieces = [(f"{index:0{digits}}", piece) for index, piece in enumerate(plan.pieces)]
    noted = {file.name for file in _notes(assignment).files()}
    to_do = [piece for number, piece in pieces if f"{number}.json" not in noted]
    if len(to_do) < len(pieces):
        say(f"Reusing {len(pieces) - len(to_do):,} of {len(pieces):,} pieces")
    total: Outcome | None = None
    with progress("Scoring rows", plan.n_rows) as advance:
        arrivals = _advancing(cluster.as_completed(score_piece, assignment, pieces), advance)
        for outcome in in_order(arrivals):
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
    note = _notes(assignment) / f"{number}.json"
    outcome = _earlier_outcome(note, assignment.work)
    if outcome is None:
        outcome = _score(assignment, number, piece)
        note.write_bytes(outcome.model_dump_json().encode())
    return outcome


def write_predictions_csv(work: Workspace, names: list[str]) -> None:
    with work.staged(CSV_NAME).writing() as sink:
        write_csv((work.staged(name).read_table() for name in names), sink)


def _notes(assignment: Assignment) -> Location:
    """A night that is scored again, for its faulty columns, must not find the first pass's."""
    return assignment.work.note(f"{OUTCOMES}/withheld" if assignment.faults else OUTCOMES)


def _advancing(
    outcomes: Iterable[tuple[int, Outcome]], advance: Advance
) -> Iterator[tuple[int, Outcome]]:
    """Rows count as they arrive, or one slow piece would hold the bar still."""
    for index, outcome in outcomes:
        advance(outcome.n_rows)
        yield index, outcome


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
    row_ids, decisions = read.passthrough["row_id"].to_numpy(), assignment.decide(read.rows)
    answers = assignment.columns(read.rows, decisions, row_ids, read.codes, read.cost_scales)
    predictions = pa.table(
        [*read.passthrough.columns, *answers.values()], [*read.passthrough.column_names, *answers]
    )
    _, audit = strata_of(predictions)
    drawn = draws(row_ids, assignment.n_rows, stamp.day)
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

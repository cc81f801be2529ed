"""Scoring one piece of the input on a worker, which reads and writes it by itself."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..drift.tally import merge_tallies, tally_piece
from ..io.locations import Location
from ..io.pieces import read_piece
from ..io.request import Request
from ..io.spreadsheet import write_csv
from ..model.fitted import Model
from ..storage.results import Workspace
from ..storage.row_tables import predictions_table, write_relations
from ..storage.summaries import Stamp, count_by_class

CSV_NAME = "predictions.csv"
OUTCOMES = "outcomes"


@dataclass(frozen=True)
class Assignment:
    """What all pieces of a run share."""

    model: Model
    request: Request
    work: Workspace
    stamp: Stamp
    detail: str
    prove_optimal: bool


@dataclass
class Outcome:
    """What scored pieces came to, as plain JSON. Only `files` grows with their number."""

    files: dict[str, int]  # published name: size
    counts: list[list[float]]  # of `count_by_class`
    n_rejected: int
    first_rejection: str | None
    n_unproven: int
    tally: dict[str, Any]

    def add(self, later: Outcome) -> None:
        self.files.update(later.files)
        self.counts = np.add(self.counts, later.counts).tolist()
        self.n_rejected += later.n_rejected
        self.first_rejection = self.first_rejection or later.first_rejection
        self.n_unproven += later.n_unproven
        self.tally = merge_tallies(self.tally, later.tally)


def score_piece(assignment: Assignment, numbered: tuple[str, dict[str, Any]]) -> Outcome:
    """Score a piece, unless an earlier attempt did. Its note, written last, marks it as done."""
    number, piece = numbered
    note = assignment.work.note(f"{OUTCOMES}/{number}.json")
    outcome = _earlier_outcome(note, assignment.work)
    if outcome is None:
        outcome = _score(assignment, number, piece)
        note.write_json(vars(outcome), compact=True)
    return outcome


def write_predictions_csv(work: Workspace, names: list[str]) -> None:
    with work.staged(CSV_NAME).writing() as sink:
        write_csv((work.staged(name).read_table() for name in names), sink)


def _earlier_outcome(note: Location, work: Workspace) -> Outcome | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        outcome = Outcome(**note.read_json())
        if all(work.staged(name).info().size == size for name, size in outcome.files.items()):
            return outcome
    return None


def _score(assignment: Assignment, number: str, piece: dict[str, Any]) -> Outcome:
    model, classes, stamp = assignment.model, assignment.request.classes, assignment.stamp
    read = read_piece(piece, assignment.request)
    decisions = model.decide(read.rows, assignment.detail, assignment.prove_optimal or None)
    predictions = predictions_table(read.carried, read.codes, decisions, classes, stamp)
    files: dict[str, Location] = {}

    def file_of(table: str) -> Location:
        name = f"{table}/part-{number}.parquet"
        return files.setdefault(name, assignment.work.staged(name))

    # The first piece writes even empty tables, so that every night has them all.
    is_first = int(number) == 0
    if is_first or len(predictions):
        file_of("predictions").write_table(predictions)
        if assignment.detail != "sets":
            row_ids = predictions["row_id"].to_numpy()
            write_relations(file_of("relations"), row_ids, decisions, classes, stamp.run_id)
    if is_first or len(read.rejected):
        file_of("rejected").write_table(read.rejected)

    counts = count_by_class(read.codes, decisions.prediction, decisions.sets, decisions.reason)
    causes = read.rejected.select(["source_file", "source_row", "error"]).slice(0, 1).to_pylist()
    return Outcome(
        files={name: file.info().size for name, file in files.items()},
        counts=counts.tolist(),
        n_rejected=len(read.rejected),
        first_rejection="{source_file}, row {source_row}: {error}".format(**causes[0])
        if causes
        else None,
        n_unproven=int(np.count_nonzero(decisions.optimality_gap)),
        tally=tally_piece(model, read.rows, decisions, predictions, read.rejected),
    )

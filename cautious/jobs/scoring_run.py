"""The steps of one scoring run: claim, plan, compute, summarise, publish."""

import datetime
import platform
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from ..cluster.connection import Cluster
from ..cluster.faults import ClusterSetupError
from ..cluster.progress import Arguments, Result, progress, say, step, warn
from ..errors import InputError
from ..io.files import SourceFile, describe_change, find_files, refuse_result_in_input
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.plan import Plan
from ..io.request import Request
from ..report.night import STORED_NIGHT, Night
from ..storage.formats import FORMAT
from ..storage.models import current_model_id, list_model_ids, load_model
from ..storage.results import REPORT, ResultFolder, make_run_id
from ..storage.row_tables import RESERVED_COLUMNS
from ..storage.summaries import Stamp, by_class_table, summary_row, summary_table
from .gates import Gates
from .piece_scoring import (
    CSV_NAME,
    OUTCOMES,
    Assignment,
    Outcome,
    score_piece,
    write_predictions_csv,
)
from .planning import make_plan

_TABLE_FOLDERS = ("predictions/", "relations/", "rejected/")
_SUMMARIES = ("summary.parquet", "by_class.parquet", REPORT, STORED_NIGHT)
_LIBRARIES = ("numpy", "numba", "pyarrow", "highspy", "distributed")


@dataclass(frozen=True)
class Order:
    """What to score, with what, and into where."""

    data: Location
    model: Location
    out: Location
    model_id: str | None
    keep: tuple[str, ...]
    detail: str
    prove_optimal: bool
    csv: bool
    day: datetime.date | None
    text: TextOptions

    def options(self) -> dict[str, Any]:
        """All that shapes the result, besides the input and the model."""
        return {
            "keep": list(self.keep),
            "detail": self.detail,
            "prove_optimal": self.prove_optimal,
            "csv": self.csv,
            "day": self.day and self.day.isoformat(),
            "text": asdict(self.text),
        }


class ScoringRun:
    def __init__(
        self,
        order: Order,
        gates: Gates,
        cluster: Cluster,
        folder: ResultFolder,
        marker: Location | None,
    ) -> None:
        self._order, self._gates, self._marker = order, gates, marker
        self._cluster, self._folder = cluster, folder
        self._began = datetime.datetime.now(datetime.UTC)
        self._seconds: dict[str, float] = {}
        self._rows_computed = 0

    def run(self) -> dict[str, Any]:
        """Return the manifest of the published result."""
        files = self._timed("find files", self._find_files)
        job_key = make_run_id([file.to_json() for file in files], self._order.options())
        stamp, manifest = self._timed("claim", self._claim, job_key)
        if manifest is not None:
            say(f"{self._order.out} already holds this result; there is nothing to do.")
            return manifest
        assignment = self._timed("load model", self._begin, stamp, job_key, files)
        try:
            plan = self._timed("plan", self._plan, assignment, files)
            outcome = self._timed("compute", self._compute, assignment, plan)
            findings = self._timed("summarise", self._summarise, assignment, plan, outcome)
            step("recheck input", self._refuse_changed_input, files)
        except InputError as error:
            # The remedy may be another model, so this run must not be resumed with its own.
            if not isinstance(error, ClusterSetupError):
                self._cluster.close()
                self._folder.discard()
            raise
        details = self._details(assignment, files, plan, outcome, findings)
        names = [*outcome.files, *self._single_files()]
        return step("publish", self._folder.publish, stamp.run_id, names, details)

    def _timed(
        self,
        name: str,
        function: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        started = time.monotonic()
        result = step(name, function, *args, **kwargs)
        self._seconds[name] = time.monotonic() - started
        return result

    def _single_files(self) -> list[str]:
        return [*_SUMMARIES, *[CSV_NAME] * self._order.csv]

    def _find_files(self) -> list[SourceFile]:
        data, out = self._order.data, self._order.out
        files = [file for file in find_files(data) if file.location != self._marker]
        refuse_result_in_input(data, files, out, [*_TABLE_FOLDERS, *_SUMMARIES, CSV_NAME])
        if not files:
            raise InputError(f"{data} holds no data beside its marker. Check the upstream job.")
        return files

    def _refuse_changed_input(self, files: list[SourceFile]) -> None:
        if change := describe_change(files, self._find_files()):
            raise InputError(
                f"The input changed during the run: {change}. Nothing was published. Run again "
                "when the input is complete; --wait-for can wait for that."
            )

    def _claim(self, job_key: str) -> tuple[Stamp, dict[str, Any] | None]:
        """Lock the folder and settle the model. The manifest comes too if the run is done."""
        order = self._order
        unfinished = self._folder.claim()
        model_id = order.model_id
        if model_id is None and unfinished.get("job") == job_key:
            began_with = unfinished["model_id"]
            if began_with in list_model_ids(order.model):
                say(f"Resuming an unfinished run, with the model that it began with: {began_with}")
                model_id = began_with
        model_id = model_id or current_model_id(order.model)
        stamp = Stamp(model_id, make_run_id(job_key, model_id), order.day)
        return stamp, self._folder.finished(stamp.run_id)

    def _begin(self, stamp: Stamp, job_key: str, files: list[SourceFile]) -> Assignment:
        order = self._order
        self._cluster.warm_up()
        model = load_model(order.model, stamp.model_id)
        request = Request.for_model(model, order.keep, order.text, RESERVED_COLUMNS)
        remember = {"job": job_key, "model_id": stamp.model_id}
        work = self._folder.begin(stamp.run_id, [*_TABLE_FOLDERS, *self._single_files()], remember)
        self._cluster.require_visible(files[0].location, files[-1].location, self._folder.probe)
        return Assignment(model, request, work, stamp, order.detail, order.prove_optimal)

    def _plan(self, assignment: Assignment, files: list[SourceFile]) -> Plan:
        plan = make_plan(self._cluster, assignment, files)
        self._gates.check_size(self._order.data, plan.n_rows)
        for message in plan.warnings:
            warn(message)
        return plan

    def _compute(self, assignment: Assignment, plan: Plan) -> Outcome:
        digits = max(6, len(str(len(plan.pieces))))
        pieces = [(f"{index:0{digits}}", piece) for index, piece in enumerate(plan.pieces)]
        noted = {file.name for file in assignment.work.note(OUTCOMES).files()}
        to_do = [piece for number, piece in pieces if f"{number}.json" not in noted]
        self._rows_computed = sum(piece["rows"] for piece in to_do)
        if len(to_do) < len(pieces):
            say(f"Reusing {len(pieces) - len(to_do):,} of {len(pieces):,} pieces")
        total: Outcome | None = None
        with progress("Scoring rows", plan.n_rows) as advance:
            outcomes = self._cluster.as_completed(score_piece, assignment, pieces)
            for index, outcome in _in_order(outcomes):
                if total is None:
                    total = outcome
                else:
                    total.add(outcome)
                self._gates.check_rejected(total.n_rejected, plan.n_rows, total.first_rejection)
                advance(plan.pieces[index]["rows"])
        assert total is not None  # a plan has at least one piece
        return total

    def _summarise(self, assignment: Assignment, plan: Plan, outcome: Outcome) -> dict[str, Any]:
        work, stamp, counts = assignment.work, assignment.stamp, np.array(outcome.counts)
        summary = summary_row(counts, outcome.n_rejected)
        if summary["n_rows"] + summary["n_rejected"] != plan.n_rows:
            raise RuntimeError(f"{plan.n_rows} rows were planned, but {summary} came of them.")
        night = Night.of(
            assignment.model,
            outcome.tally,
            n_labelled=summary["n_labelled"],
            n_unknown_labels=summary["n_unknown_labels"],
            source=str(self._order.data),
            warnings=plan.warnings,
        )
        summary |= {"drift": night.drift.drifted, "drift_columns": night.drift.columns}
        overall = summary_table(summary, stamp)
        by_class = by_class_table(counts, assignment.request.classes, stamp)
        work.staged("summary.parquet").write_table(overall)
        work.staged("by_class.parquet").write_table(by_class)
        work.staged(STORED_NIGHT).write_json({"format": FORMAT, **night.to_json()}, compact=True)
        page = night.page(overall.to_pylist()[0], by_class.to_pylist())
        work.staged(REPORT).write_bytes(page.encode())
        if self._order.csv:
            parts = sorted(name for name in outcome.files if name.startswith("predictions/"))
            self._cluster.map(write_predictions_csv, work, [parts], f"Writing {CSV_NAME}")
        return {"summary": summary, "drift_findings": night.drift.findings}

    def _details(
        self,
        assignment: Assignment,
        files: list[SourceFile],
        plan: Plan,
        outcome: Outcome,
        findings: dict[str, Any],
    ) -> dict[str, Any]:
        """The manifest, less the list of the result's own files."""
        seconds = (datetime.datetime.now(datetime.UTC) - self._began).total_seconds()
        return {
            "job": "score",
            "data": str(self._order.data),
            "model": str(self._order.model),
            "model_id": assignment.stamp.model_id,
            "options": self._order.options(),
            "settings": asdict(assignment.model.settings),
            "versions": {
                "python": platform.python_version(),
                **{name: version(name) for name in _LIBRARIES},
            },
            "timings": {
                "began": self._began.isoformat(timespec="seconds"),
                "total_seconds": round(seconds, 3),
                "step_seconds": {name: round(value, 3) for name, value in self._seconds.items()},
                "rows_per_second": round(self._rows_computed / self._seconds["compute"], 1),
            },
            **findings,
            "n_pieces": len(plan.pieces),
            "n_unproven": outcome.n_unproven,
            "warnings": plan.warnings,
            "inputs": [file.to_json() for file in files],
        }


def _in_order(results: Iterable[tuple[int, Result]]) -> Iterator[tuple[int, Result]]:
    """Sums of floats depend on their order, which must not depend on the cluster."""
    early: dict[int, Result] = {}
    due = 0
    for index, result in results:
        early[index] = result
        while due in early:
            yield due, early.pop(due)
            due += 1

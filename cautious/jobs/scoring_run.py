"""The steps of one scoring run: claim, plan, compute, summarise, publish."""

import platform
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np
from pydantic import TypeAdapter

from ..cluster.connection import Cluster
from ..cluster.faults import ClusterSetupError
from ..columns.cells import quote
from ..columns.class_table import ClassTable
from ..columns.names import locate
from ..decisions.costs import CostTable
from ..decisions.past_nights import PastNight, sample_type
from ..drift.faults import ColumnFault
from ..drift.night import Night
from ..errors import InputError
from ..io.files import SourceFile, describe_change, find_files, refuse_result_in_input
from ..io.locations import Location
from ..labels.earlier_nights import EarlierNights
from ..model.fitted import Model
from ..model.following import taught
from ..nights.input.plan import Plan
from ..nights.input.request import Request
from ..nights.repeats import RepeatCheck
from ..nights.segments import SEGMENTS_FILE
from ..nights.summaries import Stamp, Summary, summary_row
from ..nights.verdict import Limits
from ..progress import say, step, warn
from ..storage.amendments import PASSED
from ..storage.archived_input import input_digests
from ..storage.costs import COSTS_FILE, costs_digest, write_costs
from ..storage.manifest import (
    Followed,
    ScoringChoices,
    ScoringDetails,
    ScoringManifest,
    read_scoring_manifest,
)
from ..storage.models import current_model_id, list_model_ids, load_model
from ..storage.night_file import STORED_NIGHT, write_night
from ..storage.night_tables import TABLE_FILES, NightTables
from ..storage.past_nights import SAMPLE_FILE, write_sample
from ..storage.results import GATES_FILE, REPORT, ResultFolder, make_run_id
from ..storage.row_tables import relations_warning
from ..storage.verdicts import read_verdict
from .answers import Assignment
from .following import follow, tell
from .judging import judge, stage_verdict
from .options.score import ScoreOptions
from .piece_scoring import CSV_NAME, Outcome, score_pieces, write_predictions_csv
from .planning import make_plan
from .segmenting import segments_table
from .timing import TimedSteps

_TABLE_FOLDERS = ("predictions/", "relations/", "rejected/")
_SUMMARIES = (*TABLE_FILES, GATES_FILE, REPORT, STORED_NIGHT, SAMPLE_FILE)
_LARGE_BYTES = 16 << 20  # so much input is sure to repay a local cluster
_FAULTS = TypeAdapter(list[ColumnFault])
_LIBRARIES = ("numpy", "numba", "pyarrow", "highspy", "distributed")


class ScoringRun:
    def __init__(
        self,
        options: ScoreOptions,
        cluster: Cluster,
        folder: ResultFolder,
        marker: Location | None,
        files_at: Location,
    ) -> None:
        self._files_at = files_at  # the input itself, or the copy of a query
        self._options, self._cluster, self._folder, self._marker = options, cluster, folder, marker
        self._data, self._models, self._out = options.locations()
        self._steps = TimedSteps()
        self._model_id = ""  # settled by `_claim`

    def result(self) -> ScoringManifest:
        """Publish the result, unless the folder holds it already."""
        timed = self._steps.run
        files = timed("find files", self._find_files)
        job_key = make_run_id([file.to_json() for file in files], self._choices().stored())
        stamp, is_finished = timed("claim", self._claim, job_key)
        if is_finished:
            say(f"{self._out} already holds this result; there is nothing to do.")
            return read_scoring_manifest(self._out)
        assignment = timed("load model", self._begin, stamp, job_key, files)
        try:
            plan = timed("plan", self._plan, assignment, files)
            followed = timed("follow", self._follow, assignment)
            model = taught(assignment.model, followed.lesson) if followed else assignment.model
            assignment = replace(assignment, model=model, n_rows=plan.n_rows)
            outcome, night, n_computed = timed("compute", self._compute, assignment, plan)
            check = RepeatCheck.of(assignment.model)
            incomplete = plan.incomplete + (check.signs(outcome.id_keys) if check else [])
            found = assignment, outcome, night, incomplete, followed
            summary = timed("summarise", self._summarise, *found)
            digests = input_digests(files)
            step("recheck input", self._refuse_changed_input, files)
        except InputError as error:
            # The remedy may be another model, so this run must not be resumed with its own.
            if not isinstance(error, ClusterSetupError):
                self._cluster.close()
                self._folder.discard()
            raise
        details = ScoringDetails(
            job="score",
            data=str(self._data),
            model=str(self._models),
            model_id=stamp.model_id,
            options=assignment.choices,
            settings=asdict(assignment.model.settings),
            versions={"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
            timings=self._steps.timings(n_computed),
            summary=summary,
            drift_findings=night.drift.findings,
            n_pieces=len(plan.pieces),
            n_unproven=outcome.n_unproven,
            warnings=[*night.facts.warnings, *self._earlier.damaged.values()],
            incomplete=incomplete,
            followed=followed,
            inputs=[file.to_json() for file in files],
            input_digests=digests,
        )
        names = [*outcome.files, *self._single_files()]
        published = step("publish", self._folder.publish, stamp.run_id, names, details.stored())
        return ScoringManifest.model_validate(published)

    @cached_property
    def asked_limits(self) -> Limits:
        """With the columns to ignore as the model spells them."""
        ignored = []
        if names := self._options.ignore_drift:
            features = self._model.schema.columns
            columns = list(dict.fromkeys(name for c in features for name in (c.name, c.input)))
            for name, at in zip(names, locate(columns, names, "The model"), strict=True):
                if at is None:  # no error, since a retrained model may have dropped the column
                    warn(f"--ignore-drift {quote(name)} names no column that the model uses.")
                else:
                    ignored += [c.name for c in features if columns[at] in (c.name, c.input)]
        return Limits(self._options.gates.given, self._options.gates.no_gate, tuple(ignored))

    @cached_property
    def _limits(self) -> Limits:
        """A result that replaces another has that one's gates too."""
        return self.asked_limits.after(read_verdict(self._out), is_same_result=False)

    @cached_property
    def _model(self) -> Model:
        model = load_model(self._models, self._model_id).with_class_table(self._newer_classes)
        return self._choices().applied_to(model)

    @cached_property
    def _newer_classes(self) -> ClassTable:
        return ClassTable.read(
            self._options.classes and self._options.location(self._options.classes)
        )

    @cached_property
    def _earlier(self) -> EarlierNights:
        return EarlierNights.before(self._out, self._choices(), self._model.class_table)

    @cached_property
    def _costs(self) -> CostTable | None:
        if self._options.costs is None:
            return None
        source = self._options.location(self._options.costs)
        return CostTable.read(
            source, Request.for_model(self._model).classes, self._model.class_table
        )

    def _choices(self, costs: CostTable | None = None) -> ScoringChoices:
        options = self._options
        special = {
            "text": options.files.text.to_json(),
            "costs": costs and costs_digest(costs),
            "classes": options.classes and make_run_id([vars(r) for r in self._newer_classes.rows]),
            "follow": options.follow and str(options.location(options.follow)),
        }
        same = ScoringChoices.model_fields.keys() - special.keys()
        return ScoringChoices.model_validate(
            {name: getattr(options, name) for name in same} | special
        )

    def _single_files(self) -> list[str]:
        optional = {
            CSV_NAME: self._options.csv,
            COSTS_FILE: self._options.costs,
            SEGMENTS_FILE: self._options.by,
        }
        return [*_SUMMARIES, *(name for name, is_asked in optional.items() if is_asked)]

    def _find_files(self) -> list[SourceFile]:
        files = [file for file in find_files(self._files_at) if file.location != self._marker]
        names = [*_TABLE_FOLDERS, *_SUMMARIES, CSV_NAME]
        refuse_result_in_input(self._data, files, self._out, names)
        if not files:
            raise InputError(
                f"{self._data} holds no data beside its marker. Check the upstream job."
            )
        return files

    def _refuse_changed_input(self, files: list[SourceFile]) -> None:
        if change := describe_change(files, self._find_files()):
            raise InputError(
                f"The input changed during the run: {change}. Nothing was published. Run again "
                "when the input is complete; --wait-for can wait for that."
            )

    def _claim(self, job_key: str) -> tuple[Stamp, bool]:
        """Lock the folder, settle the model, and tell whether this run is done already."""
        unfinished = self._folder.claim()
        model_id = self._options.model_id
        if model_id is None and unfinished.get("job") == job_key:
            began_with = unfinished["model_id"]
            if began_with in list_model_ids(self._models):
                say(f"Resuming an unfinished run, with the model that it began with: {began_with}")
                model_id = began_with
        self._model_id = self._model_id or model_id or current_model_id(self._models)
        # The costs are read by the model's classes, so they could be no part of `job_key`.
        costs = [costs_digest(self._costs)] if self._costs else []
        run_id = make_run_id(job_key, self._model_id, *costs)
        stamp = Stamp(self._model_id, run_id, self._options.day)
        return stamp, self._folder.finished(run_id) is not None

    def _begin(self, stamp: Stamp, job_key: str, files: list[SourceFile]) -> Assignment:
        self._cluster.warm_up(is_large=sum(file.size for file in files) > _LARGE_BYTES)
        model, choices = self._model, self._choices(self._costs)
        request = Request.for_model(model, choices.kept, self._options.files.text)
        remember = {"job": job_key, "model_id": stamp.model_id, "day": str(stamp.day or "")}
        names = [*_TABLE_FOLDERS, *self._single_files(), PASSED]
        work = self._folder.begin(stamp.run_id, names, remember)
        self._cluster.require_visible(files[0].location, files[-1].location, self._folder.probe)
        assignment = Assignment(model, request, work, stamp, choices, self._costs)
        request = replace(
            request, reserved=assignment.column_names(), cost_scale=choices.cost_scale
        )
        return replace(assignment, request=request)

    def _plan(self, assignment: Assignment, files: list[SourceFile]) -> Plan:
        plan = make_plan(self._cluster, assignment, files)
        self._limits.refuse_small(str(self._data), plan.n_rows)
        for message in plan.warnings:
            warn(message)
        n_classes = len(assignment.model.classes)
        if too_large := relations_warning(plan.n_rows, n_classes, self._options.detail):
            warn(too_large)
        return plan

    def _follow(self, assignment: Assignment) -> Followed | None:
        """It is noted, so that a resumed run gives the same answers though more labels came."""
        if not self._options.day or self._options.no_follow:
            return None
        known = self._earlier, assignment.model, self._model_id, list_model_ids(self._models)
        if followed := assignment.work.once(
            "followed.json", Followed | None, lambda: follow(*known)
        ):
            tell(followed)
        return followed

    def _compute(self, assignment: Assignment, plan: Plan) -> tuple[Outcome, Night, int]:
        """Also gives the number of rows that no earlier attempt had scored.

        Only the whole night shows a faulty column. It is then scored again, to accept fewer rows.
        """
        noted = assignment.work.note("faults.json")
        if noted.exists():
            assignment = replace(assignment, faults=_FAULTS.validate_json(noted.read_bytes()))
        outcome, n_computed = score_pieces(self._cluster, assignment, plan, self._limits)
        null_warnings = plan.null_warnings(outcome.unreadable)
        counts = summary_row(outcome.totals.counts, outcome.n_rejected)
        night = Night.of(
            assignment.model,
            outcome.tally,
            n_labelled=counts["n_labelled"],
            n_unknown_labels=counts["n_unknown_labels"],
            source=str(self._data),
            warnings=plan.warnings + null_warnings,
        )
        faults = night.ignoring(self._limits.ignore_drift).column_faults
        if faults and outcome.totals.n_accepted and not assignment.faults:
            noted.write_bytes(_FAULTS.dump_json(faults))
            return self._compute(assignment, plan)
        for message in null_warnings:
            warn(message)
        return outcome, night, n_computed

    def _summarise(
        self,
        assignment: Assignment,
        outcome: Outcome,
        night: Night,
        incomplete: list[str],
        followed: Followed | None,
    ) -> Summary:
        model, work, stamp = assignment.model, assignment.work, assignment.stamp
        counts = summary_row(outcome.totals.counts, outcome.n_rejected)
        summary = Summary(**counts, drift=night.drift.drifted, drift_columns=night.drift.columns)
        measures = self._earlier.measure(outcome.totals, stamp.model_id, model.promise, followed)
        classes = assignment.request.classes
        parts = sorted(name for name in outcome.files if name.startswith("predictions/"))
        segments = segments_table(self._cluster, assignment, parts)
        tables = NightTables.of(summary, outcome.totals, classes, stamp, measures, segments)
        rows = np.frombuffer(outcome.sample, sample_type(len(classes)))
        write_sample(work.staged(SAMPLE_FILE), PastNight(rows, summary["n_rows"], model.promise))
        tables.write(work.staged)
        write_night(work.staged(STORED_NIGHT), night)
        judged = judge(night, tables, incomplete, self._limits)
        earlier = self._earlier.latest(str(self._models), stamp.model_id)
        stage_verdict(work, replace(judged, earlier=earlier, followed=followed), stamp)
        if assignment.costs:
            write_costs(work.staged(COSTS_FILE), assignment.costs)
        if self._options.csv:
            self._cluster.map(write_predictions_csv, work, [parts], f"Writing {CSV_NAME}")
        return summary

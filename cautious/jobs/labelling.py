"""The `report` job: score a finished night against labels that came later, and redraw its page."""

from ..columns.class_table import ClassTable
from ..io.files import output_location
from ..io.locations import Location
from ..labels.late_scores import NewLabels
from ..nights.summaries import Summary
from ..nights.verdict import Limits
from ..progress import show, step, warn
from ..report.overviews import labelling_overview
from ..storage.finished import FinishedResult
from ..storage.results import ResultFolder
from .alerts import alerting
from .databases import query_copied, update_tables
from .judging import enforce, judge_again
from .options.base import job
from .options.report import ReportOptions


@job
def report(options: ReportOptions) -> Summary:
    """Join late labels to a result, write them and their scores to labelled/, and judge it again.

    The options are those of `cautious report`. Returns the summary row that the page shows.
    """
    result = step("open result", FinishedResult, options.out)
    out = output_location(result.out, result.out, options.labels)
    classes = step("read classes", ClassTable.read, options.classes)
    asked = Limits(options.gates.given, options.gates.no_gate)
    day = result.manifest.options.day
    with ResultFolder(out) as folder, query_copied(options, out, day) as given:
        step("claim", folder.claim)
        labels = None
        if given.labels and given.on:
            data = Location.parse(given.labels)
            labels = NewLabels(data, given.on, given.files.text, given.replace)
        judged = step(
            "join and judge", judge_again, folder, asked, labels, by_report=True, classes=classes
        )
        with alerting(f"Updating the published rows of {out}"):
            update_tables(out, judged.verdict.passed)
    tables, failed = judged.tables, judged.verdict.failed
    show(labelling_overview(out, judged))
    if (labels or options.classes) and tables.late:
        for note in tables.late.notes:
            warn(note)
    with alerting(f"The night in {out}"):
        enforce(out, [gate for gate in failed if gate.declaration.rests_on_labels])
    return tables.summary

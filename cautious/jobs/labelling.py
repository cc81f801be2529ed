"""The `report` job: score a finished night against labels that came later, and redraw its page."""

from ..columns.class_table import ClassTable
from ..columns.wording import count, listing, number
from ..io.locations import Location
from ..labels.late_scores import NewLabels
from ..nights.summaries import Summary
from ..nights.verdict import GateResult, Limits
from ..progress import Table, show, step, warn
from ..report.overviews import score_text
from ..storage.finished import FinishedResult
from ..storage.labelled import LABELLED
from ..storage.night_tables import NightTables
from ..storage.results import REPORT, ResultFolder
from .alerts import alerting
from .judging import enforce, judge_again
from .options.base import job
from .options.report import ReportOptions


@job
def report(options: ReportOptions) -> Summary:
    """Join late labels to a result, write them and their scores to labelled/, and judge it again.

    The options are those of `cautious report`. Returns the summary row that the page shows.
    """
    out = step("open result", FinishedResult, options.out).out
    labels = None
    if options.labels and options.on:
        data = Location.parse(options.labels)
        labels = NewLabels(data, options.on, options.files.text, options.replace)
    classes = step("read classes", ClassTable.read, options.classes)
    asked = Limits(options.gates.given, options.gates.no_gate)
    with ResultFolder(out) as folder:
        step("claim", folder.claim)
        judged = step(
            "join and judge", judge_again, folder, asked, labels, by_report=True, classes=classes
        )
    tables, failed = judged.tables, judged.verdict.failed
    show(_overview(out, tables, failed))
    if (labels or options.classes) and tables.late:
        for note in tables.late.notes:
            warn(note)
    with alerting(f"The night in {out}"):
        enforce(out, [gate for gate in failed if gate.declaration.rests_on_labels])
    return tables.summary


def _overview(out: Location, tables: NightTables, failed: list[GateResult]) -> Table:
    summary, measures, rows = tables.summary, tables.measures, []
    if late := tables.late:
        scores = (
            f"u65 {score_text(summary['u65'])}, u80 {score_text(summary['u80'])}, "
            f"coverage {score_text(summary['coverage'])}, "
            f"single accuracy {score_text(summary['single_accuracy'])}"
        )
        rows += [
            ("Rows with a label", f"{summary['n_labelled']:,} of {summary['n_rows']:,}"),
            ("Rows with no label", count(late.n_missing)),
            ("Labels with no row", count(late.n_unmatched)),
            ("Unknown labels", count(summary["n_unknown_labels"])),
            ("Scores", scores),
            ("Accuracy", score_text(summary["accuracy"])),
        ]
        if measures.accepted_accuracy is not None:
            rows.append(("Accuracy of accepted rows", score_text(measures.accepted_accuracy)))
        if measures.mean_realised_cost is not None:
            rows.append(("Realised cost", f"{number(measures.mean_realised_cost)} a labelled row"))
        rows.append(("Tables", str(out / LABELLED)))
    if failed:
        rows.append(("Gates", f"failed: {listing([gate.gate for gate in failed])}"))
    return Table("Report refreshed", [*rows, ("Report", str(out / REPORT))])

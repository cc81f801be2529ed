"""The short tables that `evaluate` shows at its end."""

from ..columns.wording import percent
from ..evaluation.findings import SCORES, Findings, p_text, with_error
from ..progress import Table
from .overviews import score_text


def overviews(findings: Findings) -> list[Table]:
    tables = [_ranked_overview(findings)]
    if coverage := findings.options["conformal"]:
        rows = [
            [facts["name"], percent(found["coverage"]), f"{found['mean_set_size']:.2f}"]
            for facts in findings.datasets
            if (found := facts["conformal"])
        ]
        header = ["data set", "coverage", "mean size"]
        tables.append(Table(f"Conformal sets at {coverage:g}", rows, header))
    if accuracy := findings.options.get("accept_accuracy"):
        rows = [
            [facts["name"], percent(accepted["share"]), percent(accepted["accuracy"])]
            for facts in findings.datasets
            if (accepted := facts.get("accepted"))
        ]
        header = ["data set", "accepted", "right"]
        tables.append(Table(f"Rows accepted at an accuracy of {accuracy:g}", rows, header))
    if findings.rankings:
        tables += [_ranks_overview(findings), _tests_overview(findings)]
    return tables


def _ranked_overview(findings: Findings) -> Table:
    rows = [
        [
            facts["name"] if place == 0 else "",
            row["method"],
            *(with_error(row, score).replace(" ", "") for score in SCORES),
            *map(percent, (row["coverage"], row["single_share"], row["single_accuracy"])),
        ]
        for facts in findings.datasets
        for place, row in enumerate(findings.ranked(facts["name"]))
    ]
    # Short enough for a terminal of 80 columns.
    header = ["data set", "method", *SCORES, "coverage", "single", "right"]
    title = f"Best {findings.utility} first (± standard error; right: of the single answers)"
    return Table(title, rows, header)


def _ranks_overview(findings: Findings) -> Table:
    rows = [
        [
            row["method"],
            *(f"{row['ranks'][score]:.2f}" for score in SCORES),
            *(score_text(row["scores"][score]) for score in SCORES),
        ]
        for row in findings.overall()
    ]
    header = ["method", *(f"{score} rank" for score in SCORES), *SCORES]
    return Table(f"Means over {len(findings.datasets)} data sets", rows, header)


def _tests_overview(findings: Findings) -> Table:
    rows = [[title, *map(p_text, p_values)] for title, p_values in findings.tests()]
    return Table("p-values for 'no difference in rank'", rows, ["test", *SCORES])

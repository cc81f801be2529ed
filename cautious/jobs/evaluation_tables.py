"""From the sums of the folds to an evaluation's tables, as files and as printed."""

from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from ..cluster.progress import Table
from ..columns.wording import percent
from ..evaluation.findings import SCORES, Findings, p_text, with_error
from ..evaluation.tasks import FoldKey
from ..io.training import TrainingData
from ..metrics import measures
from ..storage.summaries import MEASURE_FIELDS
from .overviews import score_text

Row = dict[str, Any]
Notes = dict[FoldKey, dict[str, Any]]

_NAMES = [("dataset", pa.string()), ("method", pa.string())]
RESULTS = pa.schema([*_NAMES, *MEASURE_FIELDS, *((f"{s}_se", pa.float64()) for s in SCORES)])
FOLDS = pa.schema([*_NAMES, ("repeat", pa.int64()), ("fold", pa.int64()), *MEASURE_FIELDS])
TESTS = pa.schema(
    [*((name, pa.string()) for name in ("score", "test", "first", "second")), ("p_value", "double")]
)


def fold_rows(name: str, method: str, notes: Notes) -> list[Row]:
    return [
        {"dataset": name, "method": method, "repeat": key.repeat, "fold": key.fold}
        | measures(note["methods"][method])
        for key, note in notes.items()
    ]


def result_row(name: str, method: str, notes: Notes, n_folds: int) -> Row:
    """The measures over all test rows of all folds, and the standard errors of the scores."""
    pooled = _pooled([note["methods"][method] for note in notes.values()])
    folds = fold_rows(name, method, notes)
    errors = {f"{s}_se": _standard_error(folds, s, pooled[s], n_folds) for s in SCORES}
    return {"dataset": name, "method": method, **pooled, **errors}


def dataset_facts(name: str, rows: TrainingData, notes: Notes) -> Row:
    """What the report shows of one data set, besides its results."""
    folds = list(notes.values())
    curves = [note["curve"] for note in folds if note["curve"]]
    return {
        "name": name,
        "n_rows": len(rows.codes),
        "n_classes": len(rows.classes),
        "curve": [
            {"caution": float(caution), **_pooled([curve[caution] for curve in curves])}
            for caution in curves[0]
        ],
        "conformal": folds[0]["conformal"] and _pooled([note["conformal"] for note in folds]),
        "contrasts": {
            method: {key: sum(note["contrasts"][method][key] for note in folds) for key in sums}
            for method, sums in folds[0]["contrasts"].items()
        },
        "warnings": rows.warnings + next((n["warnings"] for n in folds if n["warnings"]), []),
    }


def rank_test_rows(findings: Findings) -> list[Row]:
    rows, methods = [], findings.methods
    for score, ranking in findings.rankings.items():
        rows.append({"score": score, "test": "friedman", "p_value": ranking.friedman_p})
        for i, j in combinations(range(len(methods)), 2):
            pair = {"first": methods[i], "second": methods[j]}
            rows.append(
                {"score": score, "test": "nemenyi", **pair, "p_value": ranking.nemenyi_p[i, j]}
            )
    return rows


def overviews(findings: Findings) -> list[Table]:
    tables = [_ranked_overview(findings)]
    if coverage := findings.options["conformal"]:
        rows = [
            [facts["name"], percent(found["coverage"]), f"{found['mean_set_size']:.2f}"]
            for facts in findings.datasets
            for found in [facts["conformal"]]
        ]
        header = ["data set", "coverage", "mean size"]
        tables.append(Table(f"Conformal sets at {coverage:g}", rows, header))
    if findings.rankings:
        tables += [_ranks_overview(findings), _tests_overview(findings)]
    return tables


def _pooled(counts: list[list[float]]) -> Row:
    return dict(measures(np.sum(counts, axis=0)))


def _standard_error(folds: list[Row], score: str, mean: float, n_folds: int) -> float:
    """The folds' standard deviation, weighted by their sizes, over the root of `n_folds`.

    Repeats test the same rows again, so they steady this estimate but do not shrink it.
    """
    sizes, scores = np.array([(fold["n_rows"], fold[score]) for fold in folds]).T
    deviations = (scores - mean) * sizes / sizes.mean()
    return float(np.sqrt((deviations**2).sum() / (len(folds) - 1) / n_folds))


def _ranked_overview(findings: Findings) -> Table:
    rows = [
        [
            facts["name"] if place == 0 else "",
            row["method"],
            *(with_error(row, score).replace(" ", "") for score in SCORES),
            *(percent(row[name]) for name in ("coverage", "single_share", "single_accuracy")),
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
            *(f"{row[f'{score}_rank']:.2f}" for score in SCORES),
            *(score_text(row[score]) for score in SCORES),
        ]
        for row in findings.overall()
    ]
    header = ["method", *(f"{score} rank" for score in SCORES), *SCORES]
    return Table(f"Means over {len(findings.datasets)} data sets", rows, header)


def _tests_overview(findings: Findings) -> Table:
    rows = [[title, *map(p_text, p_values)] for title, p_values in findings.tests()]
    return Table("p-values for 'no difference in rank'", rows, ["test", *SCORES])

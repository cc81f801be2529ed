"""From the sums of the folds to an evaluation's tables."""

from itertools import combinations

import numpy as np
import pyarrow as pa

from ..io.records import schema_of
from ..metrics import Measures, measures
from ..training.reading import TrainingData
from .findings import SCORES, DatasetFacts, Findings, ResultRow, Score, ShownOptions
from .tasks import Experiment, FoldKey, FoldNote

Notes = dict[FoldKey, FoldNote]

FILES = ("results.parquet", "folds.parquet", "tests.parquet")
_NAMES = [("dataset", pa.string()), ("method", pa.string())]
RESULTS = pa.schema([*_NAMES, *schema_of(Measures), *((f"{s}_se", pa.float64()) for s in SCORES)])
FOLDS = pa.schema([*_NAMES, ("repeat", pa.int64()), ("fold", pa.int64()), *schema_of(Measures)])
TESTS = pa.schema(
    [*((name, pa.string()) for name in ("score", "test", "first", "second")), ("p_value", "double")]
)


def write_tables(experiment: Experiment, options: ShownOptions) -> Findings:
    """Stage the `FILES` of an experiment whose folds are all done."""
    protocol = experiment.protocol
    datasets, results, folds = [], [], []
    for dataset, (name, rows) in enumerate(zip(experiment.names, experiment.datasets, strict=True)):
        notes = experiment.notes(dataset)
        datasets.append(dataset_facts(name, rows, notes))
        for method in protocol.methods:
            results.append(result_row(name, method, notes, protocol.folds))
            folds += [
                {
                    **key._asdict(),
                    "dataset": name,
                    "method": method,
                    **measures(note.methods[method]),
                }
                for key, note in notes.items()
            ]
    findings = Findings(options, datasets, results)
    contents = (results, RESULTS), (folds, FOLDS), (rank_test_rows(findings), TESTS)
    for file, (records, schema) in zip(FILES, contents, strict=True):
        experiment.work.staged(file).write_table(pa.Table.from_pylist(records, schema))
    return findings


def result_row(name: str, method: str, notes: Notes, n_folds: int) -> ResultRow:
    """The measures over all test rows of all folds, and the standard errors of the scores."""
    counts = [note.methods[method] for note in notes.values()]
    u65_se, u80_se = (_standard_error(counts, score, n_folds) for score in SCORES)
    return {
        "dataset": name,
        "method": method,
        **_pooled(counts),
        "u65_se": u65_se,
        "u80_se": u80_se,
    }


def dataset_facts(name: str, rows: TrainingData, notes: Notes) -> DatasetFacts:
    folds = list(notes.values())
    curves = [note.curve for note in folds if note.curve]
    conformal = [note.conformal for note in folds if note.conformal]
    facts: DatasetFacts = {
        "name": name,
        "n_rows": len(rows.codes),
        "n_classes": len(rows.classes),
        "time": rows.time,
        "curve": [
            {"caution": float(caution), **_pooled([curve[caution] for curve in curves])}
            for caution in curves[0]
        ],
        "conformal": _pooled(conformal) if conformal else None,
        "contrasts": {
            method: {key: sum(note.contrasts[method][key] for note in folds) for key in sums}
            for method, sums in folds[0].contrasts.items()
        },
        "warnings": rows.warnings + next((note.warnings for note in folds if note.warnings), []),
    }
    if accepted := [note.accepted for note in folds if note.accepted]:
        n_accepted, n_right = map(sum, zip(*accepted, strict=True))
        n_tested = _pooled([note.methods["preorder"] for note in folds])["n_rows"]
        accuracy = n_right / n_accepted if n_accepted else None
        facts["accepted"] = {"share": n_accepted / n_tested, "accuracy": accuracy}
    return facts


def rank_test_rows(findings: Findings) -> list[dict[str, str | float]]:
    rows: list[dict[str, str | float]] = []
    methods = findings.methods
    for score, ranking in findings.rankings.items():
        rows.append({"score": score, "test": "friedman", "p_value": ranking.friedman_p})
        for i, j in combinations(range(len(methods)), 2):
            pair = {"first": methods[i], "second": methods[j]}
            rows.append(
                {"score": score, "test": "nemenyi", **pair, "p_value": ranking.nemenyi_p[i, j]}
            )
    return rows


def _pooled(counts: list[list[float]]) -> Measures:
    return measures(np.sum(counts, axis=0))


def _standard_error(counts: list[list[float]], score: Score, n_folds: int) -> float:
    """The folds' standard deviation, weighted by their sizes, over the root of `n_folds`.

    Repeats test the same rows again, so they steady this estimate but do not shrink it.
    """
    sizes, scores = np.array([(fold["n_rows"], fold[score]) for fold in map(measures, counts)]).T
    deviations = (scores - _pooled(counts)[score]) * sizes / sizes.mean()
    return float(np.sqrt((deviations**2).sum() / (len(counts) - 1) / n_folds))

"""The paper's experiment, set beside its published scores.

    python -m benchmarks.paper FOLDER_OF_PARQUET OUT [--figure docs/paper.svg]

It runs `cautious evaluate --preset paper` on the 15 sets into OUT, or reads the result that is
there, and prints the tables of docs/paper.md.
"""

import resource
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import KFold

from cautious import VoteClassifier
from cautious.columns.rows import Rows
from cautious.estimators.baselines import fitted_strengths, vote_winners
from cautious.evaluation.findings import SCORES, Findings, p_text
from cautious.evaluation.significance import rank_methods
from cautious.io.locations import Location
from cautious.jobs.evaluation import evaluate, read_findings
from cautious.report import evaluation_plots as plots
from cautious.report.figures import figure_style
from cautious.storage.results import read_manifest

from .common import folder_parser, load, print_header, print_row
from .published import METHODS, TABLE, published_scores


def our_scores(findings: Findings, score: str) -> np.ndarray:
    """In the layout of `published_scores`."""
    return 100 * findings.scores(score)[:, [findings.methods.index(name) for name in METHODS]]


def print_scores(findings: Findings) -> None:
    columns = [("u65", 0), *((score, place) for place in (1, 2) for score in SCORES)]
    ours = np.column_stack([our_scores(findings, score)[:, at] for score, at in columns])
    theirs = np.column_stack([published_scores(score)[:, at] for score, at in columns])
    distance = np.abs(ours - theirs)

    def cells(found: np.ndarray, published: np.ndarray) -> list[str]:
        return [f"{a:.1f} ({b:.1f})" for a, b in zip(found, published, strict=True)]

    _print_table(
        ["data set", "VOTE", *(f"{METHODS[at].upper()} {score}" for score, at in columns[1:])],
        [
            *([f"{n + 1} {name}", *cells(ours[n], theirs[n])] for n, name in enumerate(TABLE)),
            ["mean", *cells(ours.mean(axis=0), theirs.mean(axis=0))],
            ["mean distance", *(f"{value:.2f}" for value in distance.mean(axis=0))],
            ["largest distance", *(f"{value:.2f}" for value in distance.max(axis=0))],
        ],
    )


def print_ranks(findings: Findings) -> None:
    rows = []
    for score in SCORES:
        sources = {"paper": published_scores(score), "here": our_scores(findings, score)}
        for source, scores in sources.items():
            ranking = rank_methods(scores)
            p_values = [ranking.friedman_p, *ranking.nemenyi_p[np.triu_indices(3, 1)]]
            ranks = (f"{rank:.2f}" for rank in ranking.mean_ranks)
            rows.append([f"{score}, {source}", *ranks, *map(p_text, p_values)])
    _print_table(["", *map(str.upper, METHODS), "Friedman", "V = P", "V = N", "P = N"], rows)


def print_contrasts(findings: Findings) -> None:
    rows = []
    for contrast in plots.CONTRASTS:
        x, y = np.array(list(plots.contrast_points(contrast, findings.datasets).values())).T
        rows.append([contrast.title, f"{x.mean():.1%}", f"{y.mean():.1%}", str((y > x).sum())])
    _print_table(["plot", "mean x", "mean y", "sets above the line"], rows)


def print_votes(folder: Path) -> None:
    """The two weightings that VOTE chooses between, each alone, in one 10-fold run."""
    rows = []
    for name in TABLE:
        values, labels = load(folder, name)
        n_right = np.zeros(2)
        for train, test in KFold(10, shuffle=True, random_state=0).split(values):
            model = VoteClassifier.paper().fit(values[train], labels[train])._model
            fitted = fitted_strengths(model)
            for place, strengths in enumerate([fitted, np.ones_like(fitted)]):
                winners = model.classes[vote_winners(model, strengths, Rows(values[test]))]
                n_right[place] += (winners == labels[test]).sum()
        rows.append([name, *(f"{100 * count / len(labels):.1f}" for count in n_right)])
    _print_table(["data set", "fitted strengths", "equal strengths"], rows)


def save_figure(findings: Findings, file: Path) -> None:
    with figure_style():
        figure = Figure(figsize=(9, 10.5), layout="constrained", facecolor="white")
        top, bottom = figure.subfigures(2, height_ratios=[1, 5])
        for axes, score in zip(top.subplots(1, 2), SCORES, strict=True):
            plots.draw_critical_difference(axes, findings.methods, findings.rankings[score])
            axes.set_title(score)
        for axes, contrast in zip(bottom.subplots(2, 2).flat, plots.CONTRASTS, strict=True):
            plots.draw_contrast(axes, contrast, findings.datasets)
            axes.set_title(contrast.title)
        figure.savefig(file, metadata={"Date": None})


def _print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print_header(*header)
    for cells in rows:
        print_row(*cells)


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--figure", type=Path, help="where to save the plots")
    arguments = parser.parse_args()
    files = [arguments.folder / f"{name}.parquet" for name in TABLE]
    wall, cpu = time.monotonic(), _cpu_seconds()
    evaluate(files, "label", arguments.out, preset="paper", workers=2)
    wall, cpu = time.monotonic() - wall, _cpu_seconds() - cpu
    print(f"This run: {wall:.0f} s on two workers, {cpu:.0f} s of CPU")
    out = Location.parse(arguments.out)
    findings = read_findings(out, read_manifest(out))
    print_scores(findings)
    print_ranks(findings)
    print_contrasts(findings)
    print_votes(arguments.folder)
    if arguments.figure:
        save_figure(findings, arguments.figure)


if __name__ == "__main__":
    main()

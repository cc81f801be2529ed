"""The default model against a forest, an SVM and logistic regression, and the time of its fit.

    python -m benchmarks.accuracy FOLDER_OF_PARQUET [--sets NAME...] [--workers N]

The folds are `KFold(5, shuffle=True, random_state=0)`, and a score is the mean over all rows. Times
are CPU time on one thread.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold

from cautious import PreorderClassifier, u65, u80
from cautious.evaluation.rivals import standard_rivals
from cautious.metrics import expected_utility_sets

from .common import (
    PAPER_SETS,
    Figure,
    folder_parser,
    load,
    print_figures,
    print_header,
    print_row,
    timed,
)

FOLDS = 5
SCORES = {"u65": u65, "u80": u80}
TARGETS = {"u65": 90.1, "u80": 91.4}
LARGEST_SHORTFALL = 2.5
METHODS = ("cautious", "forest", "svm", "logistic")


def run_fold(folder: Path, name: str, fold: int) -> list[dict[str, object]]:
    """One record for each method and score. Ours is tuned anew for each score."""
    X, y = load(folder, name)
    train, test = list(KFold(FOLDS, shuffle=True, random_state=0).split(X))[fold]
    records = []

    def record(method: str, score: str, sets: np.ndarray, classes: np.ndarray, fit: float) -> None:
        points = 100 * len(test) * SCORES[score](y[test], sets, classes)
        records.append(
            {"set": name, "method": method, "score": score, "points": points / len(y), "fit": fit}
        )

    for score in SCORES:
        model, seconds = timed(PreorderClassifier(utility=score).fit, X[train], y[train])
        record("cautious", score, model.predict_set(X[test]), model.classes_, seconds)
    filled = SimpleImputer(strategy="median").fit(X[train]).transform(X)
    for method, rival in standard_rivals().items():
        seconds = timed(rival.fit, filled[train], y[train])[1]
        for score in SCORES:
            sets = expected_utility_sets(rival.predict_proba(filled[test]), score)
            record(method, score, sets, rival.classes_, seconds)
    return records


def warm_up() -> None:
    X = np.random.default_rng(0).normal(size=(60, 2))
    PreorderClassifier().fit(X, np.arange(60) % 3).predict_set(X)


def figures_of(points: pd.DataFrame, seconds: pd.Series) -> list[Figure]:
    figures = []
    for score, target in TARGETS.items():
        ours, peers = points[score]["cautious"], points[score].drop(columns="cautious")
        lead = ours - peers.max(axis=1)
        best = f"{peers.mean().idxmax()}, {peers.mean().max():.2f}"
        worst = f"{lead.min():+.2f} ({lead.idxmin()})"
        figures += [
            Figure(f"mean {score}", best, f"{ours.mean():.2f}", f"{target}", ours.mean() >= target),
            Figure(
                f"{score}, the worst set",
                "its best peer",
                worst,
                f"-{LARGEST_SHORTFALL} or better",
                lead.min() >= -LARGEST_SHORTFALL,
            ),
        ]
    ratio = seconds["cautious"] / seconds["svm"]
    times = f"{ratio:.1f}× ({seconds['cautious']:.0f} s against {seconds['svm']:.0f} s)"
    return [*figures, Figure("fitting all sets once", "svm", times, "at most 10×", ratio <= 10)]


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=PAPER_SETS)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    tasks = [(options.folder, name, fold) for name in options.sets for fold in range(FOLDS)]
    with ProcessPoolExecutor(options.workers, initializer=warm_up) as pool:
        records = pd.DataFrame(sum(pool.map(run_fold, *zip(*tasks, strict=True)), []))
    points = records.pivot_table("points", "set", ["score", "method"], "sum").loc[
        list(options.sets)
    ]
    columns = [(score, method) for score in SCORES for method in METHODS]
    print_header("set", *(f"{score} {method}" for score, method in columns))
    for name, row in [*points.iterrows(), ("mean", points.mean())]:
        print_row(name, *(f"{row[column]:.1f}" for column in columns))
    seconds = records[records["score"] == "u65"].groupby("method")["fit"].sum() / FOLDS
    print_figures(figures_of(points, seconds))


if __name__ == "__main__":
    main()

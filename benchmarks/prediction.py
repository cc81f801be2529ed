"""Whole preorders against a forest's prediction, and the cost of a row as the classes multiply.

    python -m benchmarks.prediction FOLDER_OF_PARQUET

Times are CPU time on one thread: the best of three rounds, in which the two sides take turns.
"""

from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

from cautious import PreorderClassifier, most_probable_preorder

from .business import ROUNDS, best_times
from .common import Figure, batch_of, folder_parser, load, print_figures, split
from .jobs import gaussian_classes

FOREST_TIMES = {"pendigits": 5, "letter": 3}  # the targets
ROWS_A_CLASS, BATCH_ROWS = 20, 5_000


def whole_preorders(folder: Path, name: str) -> list[Figure]:
    X, y = load(folder, name)
    train, test = split(len(X), [0.8])
    model = PreorderClassifier().fit(X[train], y[train])
    forest = RandomForestClassifier(300, random_state=0).fit(X[train], y[train])
    batch = batch_of(X[test], BATCH_ROWS)
    calls = forest.predict_proba, model.predict_preorder, model.predict_frame
    theirs, ours, sets = 1e6 * best_times(calls, batch, ROUNDS) / len(batch)
    gaps = most_probable_preorder(model.predict_quadruples(batch), model.weights_).optimality_gap
    limit, proven = FOREST_TIMES[name], (gaps == 0).mean()
    return [
        Figure(
            f"`predict_preorder`, {name}",
            f"a 300-tree forest, {theirs:.0f} µs",
            f"{ours / theirs:.1f}× ({ours:.0f} µs; `predict_frame` {sets:.0f} µs), {proven:.2%} "
            "proven",
            f"at most {limit}×, 99% proven",
            ours <= limit * theirs and proven >= 0.99,
        )
    ]


def microseconds_a_row(n_classes: int) -> float:
    rows = gaussian_classes(max(ROWS_A_CLASS * n_classes, 4_000), 20, n_classes, 1.0, seed=1)
    model = PreorderClassifier().fit(rows.drop(columns="label"), rows["label"])
    night = gaussian_classes(BATCH_ROWS, 20, n_classes, 1.0, seed=2)
    return float(1e6 * best_times([model.predict_frame], night, ROUNDS)[0] / BATCH_ROWS)


def ten_times_the_classes(few: int) -> Figure:
    low, high = microseconds_a_row(few), microseconds_a_row(10 * few)
    return Figure(
        f"`predict_frame`, {10 * few:,} Gaussian classes",
        f"{few} classes, {low:.0f} µs",
        f"{high / low:.1f}× ({high:.0f} µs)",
        "at most 15×",
        high <= 15 * low,
    )


def figures(folder: Path) -> list[Figure]:
    found = [figure for name in FOREST_TIMES for figure in whole_preorders(folder, name)]
    return found + [ten_times_the_classes(few) for few in (20, 100)]


if __name__ == "__main__":
    print_figures(figures(folder_parser(__doc__).parse_args().folder))

"""The speed of the supports and of `predict_set`.

python -m benchmarks.supports FOLDER_OF_PARQUET
"""

from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from cautious import PreorderClassifier
from cautious.evaluation.rivals import standard_rivals

from .common import (
    BATCH_ROWS,
    PAPER_SETS,
    Figure,
    batch_of,
    folder_parser,
    load,
    print_figures,
    print_header,
    print_row,
    split,
    timed,
)

# The recipe takes rows, one at a time, until it has run this long.
RECIPE_SECONDS = 2.0
SET_WORKLOADS = ("segment", "wall_following", "pendigits", "letter")
WIDTH, CLASSES = 20, 4


def against_the_recipe(folder: Path) -> list[Figure]:
    print_header("set", "pairs", "µs a row", "µs a support", "recipe, s a row", "speed-up")
    ratios = []
    for name in PAPER_SETS:
        X, y = load(folder, name)
        train, test = split(len(X), [0.9])
        model, batch = PreorderClassifier.paper().fit(X[train], y[train]), batch_of(X[test])
        ours = seconds_a_row(model.predict_supports, batch)
        model.set_params(support_solver="grid")
        times: list[float] = []
        while sum(times) < RECIPE_SECONDS:
            times.append(timed(model.predict_supports, batch[len(times)][None])[1])
        recipe, pairs = float(np.mean(times)), len(model.pairs_)
        ratios.append(recipe / ours)
        each = f"{ours * 1e6:,.0f}", f"{ours * 1e6 / pairs / 2:.1f}"
        print_row(name, pairs, *each, f"{recipe:.2f}", f"{ratios[-1]:,.0f}×")
    mean, least = geometric_mean(ratios), min(ratios)
    return [
        Figure(
            "all supports, paper's settings, its 15 sets",
            'support_solver="grid"',
            f"{mean:,.0f}×; the least {least:,.0f}×",
            "5,000×; none under 1,000×",
            mean >= 5000 and least >= 1000,
        )
    ]


def sets_against_a_forest(folder: Path) -> list[Figure]:
    found = []
    for name in SET_WORKLOADS:
        X, y = load(folder, name)
        train, test = split(len(X), [0.8])
        batch = batch_of(X[test])
        ours = seconds_a_row(PreorderClassifier().fit(X[train], y[train]).predict_set, batch)
        forest = standard_rivals()["forest"].fit(X[train], y[train])
        theirs = seconds_a_row(forest.predict_proba, batch)
        measured = f"{ours / theirs:.1f}× its time ({ours * 1e6:.0f} µs a row)"
        work = f"predict_set, tuned, {name}"
        found.append(
            Figure(work, "a 300-tree forest", measured, "at most 10×", ours <= 10 * theirs)
        )
    return found


def large_training_sets() -> list[Figure]:
    """Classes that overlap, with Gaussian noise and with Student's t of 3 degrees of freedom."""
    random = np.random.default_rng(0)
    centres = random.normal(0, 0.4, (CLASSES, WIDTH))
    noises = {"Gaussian": random.standard_normal, "heavy-tailed": lambda n: random.standard_t(3, n)}
    found = []
    for name, noise in noises.items():
        y = random.integers(CLASSES, size=1_000_000 + BATCH_ROWS)
        X = centres[y] + noise((len(y), WIDTH))
        small, large = (
            seconds_a_row(PreorderClassifier.paper().fit(X[:n], y[:n]).predict_supports, batch)
            for n in (10_000, 1_000_000)
            for batch in [X[-BATCH_ROWS:]]
        )
        measured = f"{large / small:.2f}× the time ({large * 1e6:.1f} µs a row)"
        work = f"supports, 1,000,000 {name} training rows"
        found.append(Figure(work, "10,000 rows", measured, "at most 3×", large <= 3 * small))
    return found


def seconds_a_row(predict: Callable[[np.ndarray], np.ndarray], batch: np.ndarray) -> float:
    """After a warm-up on a tenth of the rows, which compiles the code and prepares the pairs."""
    predict(batch[::10])
    return timed(predict, batch)[1] / len(batch)


def figures(folder: Path) -> list[Figure]:
    return [*against_the_recipe(folder), *sets_against_a_forest(folder), *large_training_sets()]


if __name__ == "__main__":
    data = folder_parser(__doc__).parse_args().folder
    print_figures(figures(data))

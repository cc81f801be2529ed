"""The default model against a tuned SVM on small tables of categories or whole numbers.

    python -m benchmarks.categories

The tables are made from rules. The folds are `KFold(5, shuffle=True, random_state=0)`.
"""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from cautious import PreorderClassifier, u65
from cautious.evaluation.rivals import standard_rivals
from cautious.metrics import expected_utility_sets

from .common import Figure, print_figures, print_header, print_row

LARGEST_SHORTFALL = 0.7
_LINES = np.array(
    [*np.arange(9).reshape(3, 3), *np.arange(9).reshape(3, 3).T, [0, 4, 8], [2, 4, 6]]
)


def tables() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    random = np.random.default_rng(0)

    def grid(*sizes: int) -> np.ndarray:
        return np.array(list(product(*map(range, sizes))))

    scale, robots, cars = grid(5, 5, 5, 5) + 1, grid(3, 3, 2, 3, 4, 2), grid(4, 4, 4, 3, 3, 3)
    boards = random.integers(3, size=(900, 9))
    bases, effects = random.integers(4, size=(200, 40)), random.normal(size=(10, 4))
    merit = np.minimum(cars[:, :2].sum(axis=1), 4) + cars[:, 4] + 2 * cars[:, 5]
    kinds = random.integers(4, size=400)
    usual = random.integers(5, size=(4, 12))[kinds]
    return {
        "a balance": (scale, np.sign(scale[:, 0] * scale[:, 1] - scale[:, 2] * scale[:, 3])),
        "exactly two of six": (robots, (robots == 0).sum(axis=1) == 2),
        "two alike, or a third": (robots, (robots[:, 0] == robots[:, 1]) | (robots[:, 4] == 0)),
        "three in a row": (boards, (boards[:, _LINES] == 1).all(axis=2).any(axis=1)),
        "ten of forty add up": (
            bases,
            effects[np.arange(10), bases[:, :10]].sum(axis=1) + random.normal(size=200) > 0,
        ),
        "graded offers": (cars, np.where(cars[:, 3] * cars[:, 5], np.digitize(merit, [6, 8]), 3)),
        "a noisy survey": (
            np.where(random.random((400, 12)) < 0.3, usual, random.integers(5, size=(400, 12))),
            kinds,
        ),
    }


def whole_number_tables() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    random = np.random.default_rng(0)
    scale = np.array(list(product(range(1, 6), repeat=4)))
    cube, parts = random.integers(-6, 7, size=(600, 3)), random.integers(10, size=(500, 5))
    worth = parts[:, 0] * parts[:, 1] + 3 * parts[:, 2] - parts[:, 3] ** 2 / 2
    return {
        "a balance, in numbers": (
            scale,
            np.sign(scale[:, :2].prod(axis=1) - scale[:, 2:].prod(axis=1)),
        ),
        "shells": (cube, np.digitize((cube**2).sum(axis=1), [28, 52])),
        "a price": (parts, np.digitize(worth, [8, 28])),
        "a noisy price": (parts, np.digitize(worth + random.normal(0, 12, 500), [8, 28])),
    }


def scores(levels: np.ndarray, labels: np.ndarray, as_text: bool) -> np.ndarray:
    """The u65 of ours and of the SVM, in percent."""
    frame = pd.DataFrame(levels).add_prefix("column ")
    frame = frame.map("level {}".format) if as_text else frame
    one_hot, points = pd.get_dummies(frame).to_numpy(float), np.zeros(2)
    for train, test in KFold(5, shuffle=True, random_state=0).split(frame):
        ours = PreorderClassifier().fit(frame.iloc[train], labels[train])
        svm = standard_rivals()["svm"].fit(one_hot[train], labels[train])
        found = (
            ours.predict_set(frame.iloc[test]),
            expected_utility_sets(svm.predict_proba(one_hot[test])),
        )
        points += [len(test) * u65(labels[test], sets, ours.classes_) for sets in found]
    return 100 * points / len(labels)


def main() -> None:
    print_header("table", "rows", "u65 ours", "SVM")
    leads = {}
    for name, (levels, labels) in (tables() | whole_number_tables()).items():
        ours, svm = scores(levels, labels, as_text=name in tables())
        print_row(name, len(labels), f"{ours:.1f}", f"{svm:.1f}")
        leads[name] = ours - svm
    worst = min(leads, key=leads.__getitem__)
    measured, target = f"{leads[worst]:+.1f} ({worst})", f"-{LARGEST_SHORTFALL} or better"
    met = leads[worst] >= -LARGEST_SHORTFALL
    print_figures([Figure("u65, the worst table", "a tuned SVM", measured, target, met)])


if __name__ == "__main__":
    main()

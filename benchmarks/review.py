"""What the rows that `review` picks teach, against random and least-confidence picks.

    python -m benchmarks.review FOLDER_OF_PARQUET [--seeds 5]

The loss is 1 − u65 on a third of the rows, from which nothing is ever picked.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cautious import u65
from cautious._native.threads import one_thread
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.engines.settings import Settings
from cautious.model.fitted import Model
from cautious.model.fitting import fit_model
from cautious.review.selection import Pool
from cautious.training.training_set import TrainingSet

from .common import folder_parser, load

DATASETS = ("pendigits", "segment", "optdigits", "page_blocks")
START, ROUNDS, BUDGET = 100, 4, 50
TARGET = 0.55

Picker = Callable[[Model, np.ndarray], np.ndarray]


def by_review(model: Model, values: np.ndarray) -> np.ndarray:
    pool = Pool(model, BUDGET)
    decisions, rows = model.decide(Rows(values), "sets"), np.arange(len(values))
    probabilities = decisions.probabilities[rows, decisions.prediction]
    pool.offer(rows, decisions.epistemic, probabilities, Rows(values))
    return pool.pick()


def by_least_confidence(model: Model, values: np.ndarray) -> np.ndarray:
    return np.argsort(model.probabilities(Rows(values)).max(axis=1))[:BUDGET]


def losses(values: np.ndarray, labels: np.ndarray, seed: int) -> dict[str, float]:
    order = np.random.default_rng(seed).permutation(len(values))
    start, test, unlabelled = np.split(order, [START, START + len(values) // 3])

    def fit(rows: np.ndarray) -> Model:
        classes, codes = np.unique(labels[rows], return_inverse=True)
        schema, settings = Schema.of_array(values.shape[1]), Settings(random_state=seed)
        return fit_model(
            TrainingSet(schema, Rows(values[rows]), classes, codes), settings, validate=False
        )

    def loss(model: Model) -> float:
        return 1 - u65(labels[test], model.sets(Rows(values[test])), model.classes)

    def after_rounds(pick: Picker) -> Model:
        model, known, rest = first, start, unlabelled
        for _ in range(ROUNDS):
            picked = pick(model, values[rest])
            known, rest = np.r_[known, rest[picked]], np.delete(rest, picked)
            model = fit(known)
        return model

    first = fit(start)
    return {
        "start": loss(first),
        "random": loss(fit(np.r_[start, unlabelled[: ROUNDS * BUDGET]])),
        "least confidence": loss(after_rounds(by_least_confidence)),
        "review": loss(after_rounds(by_review)),
    }


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    means = {}
    for name in DATASETS:
        values, labels = load(arguments.folder, name)
        with one_thread():
            runs = [losses(values, labels, seed) for seed in range(arguments.seeds)]
        means[name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(means).T
    ratios = table[["least confidence", "review"]].div(table["random"], axis=0)
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    print(f"Mean loss over {arguments.seeds} seeds\n{table.round(4).to_string()}\n")
    print(f"As a share of the loss after random picks\n{ratios.round(3).to_string()}\n")
    met = ratios.loc["geometric mean", "review"] <= TARGET
    print(f"The target for review, at most {TARGET}, is {'met' if met else 'MISSED'}.")


if __name__ == "__main__":
    main()

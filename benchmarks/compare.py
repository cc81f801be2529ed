"""How often `compare` promotes a model of another seed, and one trained on ten times the rows.

    python -m benchmarks.compare [--models 8] [--trials 200] [--preset auto|paper]

The classes overlap and their borders are curved, so that seeds matter and more rows help. A trial
takes two of the models, and new rows to compare them on.
"""

import argparse
from itertools import cycle, islice, permutations, product

import numpy as np
import pandas as pd
import pyarrow as pa

from cautious._native.threads import one_thread
from cautious.columns.encoding import learn_frame
from cautious.engines.settings import Settings
from cautious.evaluation.comparison import PairedTally
from cautious.labels.labelled_input import LabelledBatch
from cautious.model.fitted import Model
from cautious.model.fitting import fit_model
from cautious.training.training_set import TrainingSet

from .common import print_header, print_row

TRAINING_ROWS, COMPARED_ROWS = 300, 2_000
MAX_BY_SEED, MIN_BY_ROWS = 0.1, 0.9


def draw(n_rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    values = rng.normal(size=(n_rows, 12))
    a, b, c, d, e = values[:, :5].T
    scores = np.column_stack([a + b * c, b - a + d, np.abs(c) + e - 0.5, d * e - b])
    labels = (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return pd.DataFrame(values).add_prefix("x"), labels


def fit(table: pd.DataFrame, labels: np.ndarray, preset: str, seed: int) -> Model:
    schema, rows = learn_frame(table)
    classes, codes = np.unique(labels, return_inverse=True)
    settings = Settings(preset=preset, random_state=seed)
    return fit_model(TrainingSet(schema, rows, classes, codes), settings, validate=False)


def promoted_share(
    pairs: list[tuple[Model, Model]], trials: int, rng: np.random.Generator
) -> float:
    promoted = 0
    for current, candidate in islice(cycle(pairs), trials):
        table, labels = draw(COMPARED_ROWS, rng)
        tally = PairedTally(current, candidate)
        tally.add(LabelledBatch(pa.table(table), pa.array(labels), None, "trial", 0, {}))
        promoted += tally.overall()["low"] > 0
    return promoted / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--models", type=int, default=8)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--preset", default="auto")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    table, labels = draw(10 * TRAINING_ROWS, rng)
    few = table[:TRAINING_ROWS], labels[:TRAINING_ROWS]
    with one_thread():
        seeded = [fit(*few, arguments.preset, seed) for seed in range(arguments.models)]
        larger = fit(table, labels, arguments.preset, seed=0)
        by_seed = promoted_share(list(permutations(seeded, 2)), arguments.trials, rng)
        by_rows = promoted_share(list(product(seeded, [larger])), 2 * arguments.models, rng)
    print_header("candidate", "promoted", "target", "met")
    for name, share, target, met in (
        ("another seed", by_seed, f"at most {MAX_BY_SEED:.0%}", by_seed <= MAX_BY_SEED),
        ("ten times the rows", by_rows, f"at least {MIN_BY_ROWS:.0%}", by_rows >= MIN_BY_ROWS),
    ):
        print_row(name, f"{share:.1%}", target, "yes" if met else "NO")


if __name__ == "__main__":
    main()

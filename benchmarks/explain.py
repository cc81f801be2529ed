"""How often the column that weighs most in an explanation is a planted cause.

    python -m benchmarks.explain [--rows 2000] [--preset auto|paper] [--tables NAME ...]

Each table hides its causes among columns of noise. The cost is in calls of `predict_proba`.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd

from cautious.columns.encoding import encode_frame, learn_frame
from cautious.engines.settings import Settings
from cautious.model.attribution import attribute
from cautious.model.fitting import fit_model
from cautious.training.training_set import TrainingSet

from .common import print_header, print_row, timed

TARGET = 0.9
EXPLAINED_ROWS = 500
FILLER = ("please", "could", "you", "the", "my", "order", "today", "again", "hello", "thanks")
TOPICS = (("refund", "repay"), ("broken", "cracked"), ("late", "delayed"))

# The causes, and the labels that follow from them.
Planted = tuple[dict[str, np.ndarray], np.ndarray]


def number(rng: np.random.Generator, n: int) -> Planted:
    cause = rng.normal(size=n)
    return {"cause": cause}, np.digitize(cause + rng.normal(0, 0.2, n), [-0.5, 0.5])


def category(rng: np.random.Generator, n: int) -> Planted:
    level = rng.integers(0, 24, n)
    labels = np.where(rng.random(n) < 0.9, level % 4, rng.integers(0, 4, n))
    return {"cause": np.char.add("branch ", level.astype(str))}, labels


def text(rng: np.random.Generator, n: int) -> Planted:
    labels = rng.integers(0, len(TOPICS), n)
    words = ([*rng.choice(FILLER, rng.integers(5, 12)), rng.choice(TOPICS[k])] for k in labels)
    return {"cause": np.array([" ".join(rng.permutation(own)) for own in words])}, labels


def interaction(rng: np.random.Generator, n: int) -> Planted:
    first, second = rng.normal(size=(2, n))
    return {"first": first, "second": second}, (first * second > 0).astype(int)


def redundant(rng: np.random.Generator, n: int) -> Planted:
    """Any one of three alarms is enough, and they mostly ring together."""
    alarms = (rng.random(n) < 0.5) & (rng.random((3, n)) < 0.9)
    return {f"alarm_{at}": own for at, own in enumerate(alarms)}, alarms.any(axis=0).astype(int)


def saturated(rng: np.random.Generator, n: int) -> Planted:
    labels = rng.integers(0, 3, n)
    return {"cause": 100.0 * labels + rng.normal(size=n)}, labels


def rare(rng: np.random.Generator, n: int) -> Planted:
    labels = (rng.random(n) < 0.03).astype(int)
    return {"cause": 6.0 * labels + rng.normal(size=n)}, labels


# With the number of noise columns.
TABLES: dict[str, tuple[Callable[[np.random.Generator, int], Planted], int]] = {
    "number": (number, 10),
    "category": (category, 10),
    "text": (text, 10),
    "interaction": (interaction, 6),
    "redundant": (redundant, 10),
    "saturated": (saturated, 10),
    "rare": (rare, 10),
    "wide": (number, 200),
}
# The paper's preset is linear and reads no text.
LINEAR_TABLES = [name for name in TABLES if name not in ("text", "interaction")]


def planted_table(name: str, n: int) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The table, its labels, and the names of its causes."""
    rng = np.random.default_rng(0)
    plant, n_noise = TABLES[name]
    causes, labels = plant(rng, n)
    noise = {
        f"noise_{at}": rng.normal(size=n) if at % 4 else rng.choice(list("abcde"), n)
        for at in range(n_noise)
    }
    table = pd.DataFrame(noise | causes)
    return table[rng.permutation(table.columns)], labels, list(causes)


def measure(name: str, n_rows: int, preset: str) -> tuple[float, float]:
    """The share of new rows whose first column is a cause, and the cost."""
    table, labels, causes = planted_table(name, n_rows + EXPLAINED_ROWS)
    schema, training = learn_frame(table[:n_rows])
    classes, codes = np.unique(labels[:n_rows], return_inverse=True)
    model = fit_model(
        TrainingSet(schema, training, classes, codes), Settings(preset), validate=False
    )
    rows = encode_frame(schema, table[n_rows:])
    prediction = model.predictions(rows)
    attribute(model, rows[:1], prediction[:1])  # chooses the baselines, once for each model
    effects, seconds = timed(attribute, model, rows, prediction)
    first = np.array([column.name for column in schema.columns])[effects.argmax(axis=1)]
    return float(np.isin(first, causes).mean()), seconds / timed(model.probabilities, rows)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--tables", nargs="+", choices=TABLES)
    arguments = parser.parse_args()
    print_header("table", "a cause comes first", "cost", f"at least {TARGET:.0%}")
    for name in arguments.tables or (LINEAR_TABLES if arguments.preset == "paper" else TABLES):
        share, cost = measure(name, arguments.rows, arguments.preset)
        print_row(name, f"{share:.1%}", f"{cost:.0f}", "yes" if share >= TARGET else "NO")


if __name__ == "__main__":
    main()

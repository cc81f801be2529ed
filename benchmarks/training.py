"""Training on more rows than one process holds: its memory, and whether those rows help.

    python -m benchmarks.training [--only memory|accuracy] [--scale X]

Both run `cautious train` on two workers, on made-up rows. `--scale` shrinks the inputs.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from cautious import PreorderClassifier, u65

from .common import Figure, print_figures, timed
from .jobs import GB, Run, gaussian_classes, run_command
from .peer import Peer

FILE_ROWS, GROUP_ROWS, TEST_ROWS = 250_000, 50_000, 50_000


def _train(folder: Path, *options: str) -> Run:
    paths = folder / "rows", "--label", "label", "--model", folder / "model"
    return run_command("train", *paths, "--promote", "--workers", 2, *options)


def memory(folder: Path, scale: float) -> Figure:
    n_files = max(round(40 * scale), 1)
    for number in range(n_files):
        rows = gaussian_classes(FILE_ROWS, 50, 2, 0.4, seed=number + 1)
        rows.to_parquet(folder / "rows" / f"{number}.parquet", row_group_size=GROUP_ROWS)
    run = _train(folder)
    driver, worker = run.driver_bytes / GB, run.worker_bytes / GB
    return Figure(
        f"train on {n_files * FILE_ROWS:,} rows of 50 columns",
        "",
        f"driver {driver:.2f} GB, a worker {worker:.2f} GB ({run.seconds:.0f} s)",
        "under 1.5 GB each",
        max(driver, worker) < 1.5,
    )


def hard_problem(n_rows: int, seed: int) -> pd.DataFrame:
    """Three classes, by a sum of 200 small steps that each need three of 12 columns."""
    rules, rng = np.random.default_rng(0), np.random.default_rng(seed)
    values, scores = rng.normal(size=(12, n_rows)), rng.gumbel(size=(3, n_rows))
    for _ in range(200):
        columns, cuts = rules.choice(12, 3, replace=False), rules.normal(0, 0.8, (3, 1))
        is_inside = ((values[columns] - cuts) * rules.choice([-1, 1], (3, 1)) > 0).all(axis=0)
        scores[rules.integers(3)] += rules.normal(0, 1.5) * is_inside
    return pd.DataFrame(values.T).add_prefix("x").assign(label=scores.argmax(axis=0))


def accuracy(folder: Path, scale: float) -> Figure:
    rows, test = hard_problem(round(1_000_000 * scale), 1), hard_problem(TEST_ROWS, 2)
    rows.to_parquet(folder / "rows" / "all.parquet", row_group_size=GROUP_ROWS)
    run = _train(folder, "--no-held-out")
    labels, truth = rows.pop("label").to_numpy(), test.pop("label").to_numpy()
    peer, seconds = timed(Peer().fit, rows, labels)
    models = PreorderClassifier.load(folder / "model"), peer
    ours, theirs = (100 * u65(truth, model.predict_set(test), model.classes_) for model in models)
    return Figure(
        f"u65 after {len(rows):,} rows of a hard problem",
        f"LightGBM on all, {theirs:.2f} ({seconds:.0f} s)",
        f"{ours:.2f} ({run.seconds:.0f} s)",
        "at most 0.5 under",
        ours >= theirs - 0.5,
    )


def main() -> None:
    measurements = {"memory": memory, "accuracy": accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measurements)
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    figures = []
    for name in [options.only] if options.only else measurements:
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "rows").mkdir()
            figures.append(measurements[name](Path(scratch), options.scale))
    print_figures(figures)


if __name__ == "__main__":
    main()

"""The promise on accepted rows, and the cost of acting, with the peer under the same rules.

    python -m benchmarks.decisions FOLDER_OF_BUSINESS_TABLES [--tables NAME ...]

Each model is fitted once. The rows that it never saw stand for the population: calibration rows are
drawn from them again and again, and a promise is judged on all of them.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom
from threadpoolctl import threadpool_limits

from cautious import PreorderClassifier
from cautious.decisions.acceptance import CONFIDENCE, Acceptance
from cautious.errors import CautiousWarning

from .common import Figure, print_figures, print_header, print_row
from .peer import TABLES, Peer, load_split

ACCURACIES = (0.9, 0.95)
SPLITS, CALIBRATION_ROWS, TRAINING_ROWS, POOL_ROWS = 300, 2_000, 10_000, 12_000


def promises(
    probability: np.ndarray, is_right: np.ndarray, is_eligible: np.ndarray, accuracy: float
) -> tuple[float, float]:
    """Over the calibrations, how often the promise is broken, and the mean share accepted."""
    rng, broken, shares = np.random.default_rng(0), [], []
    for _ in range(SPLITS):
        rows = rng.integers(len(probability), size=CALIBRATION_ROWS)
        rows = rows[is_eligible[rows]]
        rows = rows[np.argsort(-probability[rows])]
        threshold = Acceptance(probability[rows], is_right[rows], CALIBRATION_ROWS).threshold(
            accuracy
        )
        accepted = is_eligible & (probability >= threshold)
        broken.append(accepted.any() and is_right[accepted].mean() < accuracy)
        shares.append(accepted.mean())
    return float(np.mean(broken)), float(np.mean(shares))


def unequal_costs(labels: np.ndarray) -> pd.DataFrame:
    """A mistake costs 1, but 10 on the second commonest class, and a review 0.4."""
    classes = pd.Series(labels).value_counts().index
    costs = pd.DataFrame(1 - np.eye(len(classes)), classes, classes)
    costs.iloc[1] *= 10
    return costs.assign(review=0.4)


def measure(folder: Path, name: str) -> list[Figure]:
    split = load_split(folder, name)
    train, labels = split.train[:TRAINING_ROWS], split.train_labels[:TRAINING_ROWS]
    pool = pd.concat([split.test, split.train[TRAINING_ROWS:]])[:POOL_ROWS]
    truth = np.concatenate([split.test_labels, split.train_labels[TRAINING_ROWS:]])[:POOL_ROWS]
    model, peer = PreorderClassifier().fit(train, labels), Peer().fit(train, labels)
    answers, theirs = model.predict_frame(pool), peer.predict_proba(pool)
    sides = (
        [
            np.asarray(part)
            for part in (
                answers["probability"],
                answers["prediction"] == truth,
                answers["reason"] != "epistemic",
            )
        ],
        [
            theirs.max(axis=1),
            peer.classes_[theirs.argmax(axis=1)] == truth,
            np.ones(len(truth), bool),
        ],
    )
    most_broken, figures = binom.ppf(0.975, SPLITS, 1 - CONFIDENCE) / SPLITS, []
    for accuracy in ACCURACIES:
        (broken, share), (_, peers) = (promises(*side, accuracy) for side in sides)
        print_row(name, accuracy, f"{broken:.1%}", f"{share:.1%}", f"{peers:.1%}")
        measured = f"broken in {broken:.1%}; {share:.1%} accepted"
        met = broken <= most_broken and share >= peers - 0.01
        figures.append(
            Figure(f"{name}, {accuracy}", f"{peers:.1%}", measured, "10%; a point under", met)
        )
    costs = unequal_costs(labels)
    peer_actions = costs.columns[(theirs @ costs.loc[peer.classes_].to_numpy()).argmin(axis=1)]
    ours, peers = (
        costs.to_numpy()[costs.index.get_indexer(truth), costs.columns.get_indexer(actions)].mean()
        for actions in (model.predict_action(pool, costs)["action"], peer_actions)
    )
    measured = f"{ours / peers:.3f}× ({ours:.4f})"
    return [
        *figures,
        Figure(f"{name}, cost", f"{peers:.4f}", measured, "1.02×", ours <= 1.02 * peers),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    default = "connect4", "covertype_50k", "shelter_outcomes"
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=default)
    options = parser.parse_args()
    warnings.simplefilter("ignore", CautiousWarning)
    print_header("table", "accuracy", "promises broken", "accepted", "by the peer")
    with threadpool_limits(1):
        figures = [figure for name in options.tables for figure in measure(options.folder, name)]
    print_figures(figures)


if __name__ == "__main__":
    main()

"""How precise `--suspects` is with 5% of the labels flipped, against cleanlab on the peer.

    uv run --with cleanlab python -m benchmarks.suspects FOLDER [--rows N] [--seeds N]

Each seed flips other labels, and each list is cut at their number. cleanlab gets the peer's
held-out probabilities, and counts with the ranking that does best over the seeds.
"""

import warnings
from importlib import import_module

import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.model_selection import KFold

from cautious._native.executor import in_process
from cautious.columns.encoding import learn_frame
from cautious.engines.settings import Settings
from cautious.model.suspects import find_suspects
from cautious.training.training_set import TrainingSet

from .common import folder_parser, print_header, print_row
from .peer import Peer, load_split

TABLES = ("covertype_50k", "diamonds_cut", "shelter_outcomes")
FLIPPED_SHARE, FOLDS = 0.05, 5


def cleanlab_lists(frame: pd.DataFrame, codes: np.ndarray) -> list[np.ndarray]:
    probabilities = np.zeros((len(codes), codes.max() + 1))
    for train, test in KFold(FOLDS, shuffle=True, random_state=0).split(frame):
        peer = Peer().fit(frame.iloc[train], codes[train])
        probabilities[np.ix_(test, peer.classes_)] = peer.predict_proba(frame.iloc[test])
    find = import_module("cleanlab.filter").find_label_issues
    scores = import_module("cleanlab.rank").get_label_quality_scores
    methods = "self_confidence", "normalized_margin"
    return [np.argsort(scores(codes, probabilities, method=method)) for method in methods] + [
        find(codes, probabilities, return_indices_ranked_by=method, n_jobs=1) for method in methods
    ]


def precisions(frame: pd.DataFrame, labels: np.ndarray, seed: int) -> list[float]:
    """Ours, and then that of each of cleanlab's lists."""
    random, (classes, codes) = np.random.default_rng(seed), np.unique(labels, return_inverse=True)
    flipped = random.permutation(len(codes))[: round(FLIPPED_SHARE * len(codes))]
    codes[flipped] += random.integers(1, len(classes), len(flipped))
    codes %= len(classes)
    table = TrainingSet(*learn_frame(frame), classes, codes)
    lists = [find_suspects(table, Settings(), in_process).positions, *cleanlab_lists(frame, codes)]
    return [np.isin(flipped, one[: len(flipped)]).mean() for one in lists]


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--rows", type=int, default=5_000)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header("table", "precision of --suspects", "of cleanlab", "difference")
    for name in TABLES:
        split = load_split(options.folder, name)
        table = split.train[: options.rows], split.train_labels[: options.rows]
        ours, *lists = 100 * np.array([precisions(*table, seed) for seed in range(options.seeds)]).T
        theirs = max(lists, key=np.mean)
        difference = f"{np.mean(ours - theirs):+.1f} ± {sem(ours - theirs):.1f}"
        print_row(name, f"{ours.mean():.1f}%", f"{theirs.mean():.1f}%", difference)


if __name__ == "__main__":
    main()

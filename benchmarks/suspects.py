"""How precise `--suspects` is with 5% of the labels flipped, against cleanlab on the peer.

    uv run --with cleanlab python -m benchmarks.suspects FOLDER [--rows N]

Each list is cut at the number of flipped labels. cleanlab gets the peer's held-out probabilities,
and counts with the best of its rankings.
"""

import warnings
from importlib import import_module

import numpy as np
import pandas as pd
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


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--rows", type=int, default=5_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header("table", "flipped", "precision of --suspects", "of cleanlab")
    for name in TABLES:
        split, random = load_split(options.folder, name), np.random.default_rng(0)
        frame = split.train[: options.rows]
        classes, codes = np.unique(split.train_labels[: options.rows], return_inverse=True)
        flipped = random.permutation(len(codes))[: round(FLIPPED_SHARE * len(codes))]
        codes[flipped] += random.integers(1, len(classes), len(flipped))
        codes %= len(classes)
        table = TrainingSet(*learn_frame(frame), classes, codes)
        lists = [find_suspects(table, Settings(), in_process).positions]
        lists += cleanlab_lists(frame, codes)
        ours, *theirs = (np.isin(flipped, one[: len(flipped)]).mean() for one in lists)
        print_row(name, len(flipped), f"{ours:.1%}", f"{max(theirs):.1%}")


if __name__ == "__main__":
    main()

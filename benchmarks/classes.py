"""Groups of classes and grades, on public tables.

    python -m benchmarks.classes BUSINESS_FOLDER DATED_FOLDER

A label such as `filesystems/ext4` is a group and a class. The tables are shuffled.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import sem

from cautious import PreorderClassifier
from cautious._native.threads import one_thread
from cautious.columns.class_table import Groups
from cautious.decisions.acceptance import Acceptance
from cautious.decisions.grades import without_gaps
from cautious.decisions.groups import GroupCalibration, best_groups
from cautious.errors import CautiousWarning
from cautious.metrics import class_codes, row_utility

from .common import print_header, print_row
from .peer import Peer, load_split

ACCURACY, N_TRIALS = 0.9, 200
N_FITTED, N_CALIBRATING = 15_000, 3_000


class Answers(NamedTuple):
    probabilities: np.ndarray
    can_go: np.ndarray  # false for the rows that may never be accepted


def trials(
    by_class: Answers, by_group: Answers, truth: np.ndarray, groups: Groups
) -> Iterator[tuple[float, float, bool, bool]]:
    """For random calibration rows, the shares of the other rows that `accept` and `accept_group`
    take, and whether each promise holds on those."""
    own = np.where(by_class.can_go, by_class.probabilities.max(axis=1), -1)
    is_right = by_class.probabilities.argmax(axis=1) == truth
    chosen, summed = best_groups(by_group.probabilities, groups)
    is_in_group = (truth >= 0) & (groups.codes[truth] == chosen)
    for seed in range(N_TRIALS):
        held, night = np.split(np.random.default_rng(seed).permutation(len(truth)), [N_CALIBRATING])
        rows = held[by_class.can_go[held]]
        rows = rows[np.argsort(-own[rows])]
        threshold = Acceptance(own[rows], is_right[rows], N_CALIBRATING).threshold(ACCURACY)
        rows = held[by_group.can_go[held]]
        kept = GroupCalibration(by_group.probabilities[rows].astype("f2"), truth[rows], own[rows])
        for_groups = kept.acceptance(groups, threshold).threshold(ACCURACY)
        first, left = night[own[night] >= threshold], night[own[night] < threshold]
        second = left[by_group.can_go[left] & (summed[left] >= for_groups)]
        yield (
            len(first) / len(night),
            len(second) / len(night),
            is_right[first].sum() >= ACCURACY * len(first),
            is_in_group[second].sum() >= ACCURACY * len(second),
        )


def measure_groups(file: Path) -> None:
    table = pd.read_parquet(file).sample(frac=1, random_state=0).reset_index(drop=True)
    labels = table.pop("label").to_numpy()
    train, rest = (table[:N_FITTED], labels[:N_FITTED]), table[N_FITTED:]
    model, peer = PreorderClassifier().fit(*train), Peer().fit(*train)
    assert list(model.classes_) == list(peer.classes_)
    is_known = (model.predict_frame(rest)["reason"] != "epistemic").to_numpy()
    answers = {
        "ours": Answers(model.predict_proba(rest), is_known),
        "peer": Answers(peer.predict_proba(rest), np.ones(len(rest), bool)),
    }
    groups = Groups(*np.unique([one.split("/")[0] for one in model.classes_], return_inverse=True))
    truth = class_codes(labels[N_FITTED:], model.classes_)
    # What `accept_group` can take depends on what `accept` has left, hence the middle pair.
    for names in (("ours", "ours"), ("ours", "peer"), ("peer", "peer")):
        found = np.mean(list(trials(*(answers[name] for name in names), truth, groups)), axis=0)
        shares = (*found[:2], found[:2].sum(), *found[2:])
        print_row(file.stem, *names, *(f"{share:.1%}" for share in shares))


def measure_grades(folder: Path, name: str, n_rows: int | None) -> None:
    split = load_split(folder, name)
    train, labels = split.train[:n_rows], split.train_labels[:n_rows]
    stars = sorted(set(split.train_labels))
    scores, n_gaps = [], []
    for ranks in (None, pd.DataFrame({"class": stars, "rank": range(len(stars))})):
        model = PreorderClassifier(class_table=ranks).fit(train, labels)
        sets = model.predict_set(split.test)
        truth = class_codes(split.test_labels, model.classes_)
        scores.append(100 * row_utility(truth, sets, "u65"))
        n_gaps.append((without_gaps(sets, np.arange(len(stars))) != sets).any(axis=1).sum())
    change = f"{np.mean(scores[1] - scores[0]):+.2f} ± {sem(scores[1] - scores[0]):.2f}"
    print_row(name, len(train), *n_gaps, *(f"{own.mean():.2f}" for own in scores), change)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("business", type=Path, help="holds clothing_reviews.parquet")
    parser.add_argument("dated", type=Path, help="holds the other tables")
    parser.add_argument("--only", choices=["groups", "grades"])
    given = parser.parse_args()
    warnings.simplefilter("ignore", CautiousWarning)
    with one_thread():
        if given.only != "grades":
            shares = "accept", "accept_group", "either", "accept holds", "accept_group holds"
            print_header("table", "classes by", "groups by", *shares)
            for name in ("kernel_patches", "portal_rodents"):
                measure_groups(given.dated / f"{name}.parquet")
        if given.only != "groups":
            print_header("table", "rows", "gaps", "with ranks", "u65", "with ranks", "change")
            for n_rows in (2_000, None):
                measure_grades(given.business, "clothing_reviews", n_rows)
                measure_grades(given.dated, "movie_ratings", n_rows)


if __name__ == "__main__":
    main()

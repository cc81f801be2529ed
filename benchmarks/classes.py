"""Groups of classes and grades, on public tables.

    python -m benchmarks.classes BUSINESS_FOLDER DATED_FOLDER

A label such as `filesystems/ext4` is a group and a class. The tables are shuffled.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from cautious import PreorderClassifier, u65
from cautious._native.threads import one_thread
from cautious.columns.class_table import Groups
from cautious.decisions.acceptance import Acceptance
from cautious.decisions.grades import without_gaps
from cautious.decisions.groups import GroupCalibration, best_groups
from cautious.errors import CautiousWarning
from cautious.metrics import class_codes

from .common import print_header, print_row
from .peer import Peer, load_split

ACCURACY, N_TRIALS = 0.9, 200
N_FITTED, N_CALIBRATING = 15_000, 3_000


def trials(
    probabilities: np.ndarray, can_go: np.ndarray, truth: np.ndarray, groups: Groups
) -> Iterator[tuple[float, float, bool, bool]]:
    """For random calibration rows, the shares of the other rows that `accept` and `accept_group`
    take, and whether each promise holds on those."""
    own, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    chosen, summed = best_groups(probabilities, groups)
    is_in_group = (truth >= 0) & (groups.codes[truth] == chosen)
    for seed in range(N_TRIALS):
        rows, night = np.split(np.random.default_rng(seed).permutation(len(truth)), [N_CALIBRATING])
        rows = rows[can_go[rows]]
        rows = rows[np.argsort(-own[rows])]
        threshold = Acceptance(own[rows], is_right[rows], N_CALIBRATING).threshold(ACCURACY)
        calibration = GroupCalibration(probabilities[rows].astype("f2"), truth[rows], own[rows])
        for_groups = calibration.acceptance(groups, threshold).threshold(ACCURACY)
        first = night[can_go[night] & (own[night] >= threshold)]
        second = night[can_go[night] & (own[night] < threshold) & (summed[night] >= for_groups)]
        yield (
            len(first) / len(night),
            len(second) / len(night),
            is_right[first].sum() >= ACCURACY * len(first),
            is_in_group[second].sum() >= ACCURACY * len(second),
        )


def measure_groups(file: Path) -> None:
    table = pd.read_parquet(file).sample(frac=1, random_state=0).reset_index(drop=True)
    labels = table.pop("label").to_numpy()
    train, rest = table[:N_FITTED], table[N_FITTED:]
    for name, model in (("ours", PreorderClassifier()), ("peer", Peer())):
        classes = model.fit(train, labels[:N_FITTED]).classes_
        groups = Groups(*np.unique([one.split("/")[0] for one in classes], return_inverse=True))
        can_go = np.ones(len(rest), bool)
        if name == "ours":
            can_go = (model.predict_frame(rest)["reason"] != "epistemic").to_numpy()
        truth = class_codes(labels[N_FITTED:], classes)
        found = np.mean(list(trials(model.predict_proba(rest), can_go, truth, groups)), axis=0)
        shares = (*found[:2], found[:2].sum(), *found[2:])
        print_row(file.stem, name, *(f"{share:.1%}" for share in shares))


def measure_grades(folder: Path, name: str) -> None:
    split = load_split(folder, name)
    stars = sorted(set(split.train_labels))
    for ranks in (None, pd.DataFrame({"class": stars, "rank": range(len(stars))})):
        model = PreorderClassifier(class_table=ranks).fit(split.train, split.train_labels)
        sets = model.predict_set(split.test)
        has_gap = (without_gaps(sets, np.arange(len(stars))) != sets).any(axis=1)
        score = 100 * u65(split.test_labels, sets, model.classes_)
        given = "no" if ranks is None else "yes"
        print_row(name, given, f"{score:.2f}", has_gap.sum(), model.choice_["features"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("business", type=Path, help="holds clothing_reviews.parquet")
    parser.add_argument("dated", type=Path, help="holds the other tables")
    parser.add_argument("--only", choices=["groups", "grades"])
    given = parser.parse_args()
    warnings.simplefilter("ignore", CautiousWarning)
    with one_thread():
        if given.only != "grades":
            shares = "accept", "accept_group", "either"
            print_header("table", "model", *shares, "accept holds", "accept_group holds")
            for name in ("kernel_patches", "portal_rodents"):
                measure_groups(given.dated / f"{name}.parquet")
        if given.only != "groups":
            print_header("table", "ranks", "u65", "lists with a gap", "sources")
            measure_grades(given.business, "clothing_reviews")
            measure_grades(given.dated, "movie_ratings")


if __name__ == "__main__":
    main()

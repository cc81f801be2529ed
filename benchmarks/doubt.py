"""Whether the default model's doubt means what it says.

python -m benchmarks.doubt FOLDER_OF_PARQUET [--hide-in NAME...]
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from cautious import PreorderClassifier
from cautious.evaluation.rivals import standard_rivals

from .common import (
    PAPER_SETS,
    Figure,
    folder_parser,
    load,
    print_figures,
    print_header,
    print_row,
    split,
)

HIDDEN_CLASS_SETS = ("vehicle", "vowel", "segment", "optdigits", "pendigits")
MAX_ROWS = 3_000
MOVE = 10


def hidden_classes(folder: Path, names: Sequence[str] = HIDDEN_CLASS_SETS) -> list[Figure]:
    """Each class in turn is left out of training, and must be found among the test rows."""
    print_header("set", "AUROC of epistemic", "of the forest")
    means = []
    for name in names:
        X, y = load(folder, name)
        train, test = split(len(X), [2 / 3])
        areas = []
        for hidden in np.unique(y[test]):
            rows = train[:MAX_ROWS][y[train[:MAX_ROWS]] != hidden]
            ours = PreorderClassifier().fit(X[rows], y[rows]).predict_frame(X[test])["epistemic"]
            forest = standard_rivals()["forest"].fit(X[rows], y[rows])
            theirs = 1 - forest.predict_proba(X[test]).max(axis=1)
            areas.append([roc_auc_score(y[test] == hidden, doubt) for doubt in (ours, theirs)])
        means.append(np.mean(areas, axis=0))
        print_row(name, *(f"{area:.3f}" for area in means[-1]))
    (ours, theirs), least = np.mean(means, axis=0), min(own - other for own, other in means)
    return [
        Figure(
            "mean AUROC for a hidden class",
            f"a forest, {theirs:.3f}",
            f"{ours:.3f}",
            "0.90",
            ours >= 0.9,
        ),
        Figure("the same, on the worst set", "a forest", f"{least:+.3f}", "-0.02", least >= -0.02),
    ]


def far_rows(folder: Path) -> list[Figure]:
    """Test rows move by 10 standard deviations in all, or in every column."""
    print_header("set", "in a random direction", "in every column", "in one column")
    random, shares = np.random.default_rng(0), []
    for name in PAPER_SETS:
        X, y = load(folder, name)
        train, test = split(len(X), [2 / 3])
        model = PreorderClassifier().fit(X[train], y[train])
        rows, deviations = X[test[:500]], np.nanstd(X[train], axis=0)
        normal = random.normal(size=rows.shape) * (deviations > 0)
        moves = (
            normal / np.linalg.norm(normal, axis=1, keepdims=True),
            np.sign(normal),
            np.sign(normal) * (np.abs(normal) == np.abs(normal).max(axis=1, keepdims=True)),
        )
        frames = (model.predict_frame(rows + MOVE * deviations * move) for move in moves)
        shares.append([(frame["reason"] == "epistemic").mean() for frame in frames])
        print_row(name, *(f"{share:.1%}" for share in shares[-1]))
    # No target for one column: on a nearly constant one, the move stays among the training rows.
    ways = "in a random direction", "in every column"
    return [
        Figure(
            f"rows moved 10 deviations {way} that are epistemic",
            "",
            f"{column.mean():.1%}; the worst set {column.min():.1%}",
            "at least 90%",
            column.min() >= 0.9,
        )
        for way, column in zip(ways, np.transpose(shares)[:2], strict=True)
    ]


def more_data(folder: Path) -> list[Figure]:
    """Two unit Gaussians in the plane, two apart. The rows asked about lie on the boundary."""
    degrees: dict[int, list[float]] = {100: [], 10_000: []}
    reasons: Counter[str] = Counter()
    for seed in range(5):
        random = np.random.default_rng(seed)
        boundary = np.column_stack([np.zeros(500), random.normal(size=500)])
        for n_rows, found in degrees.items():
            y = np.arange(n_rows) % 2
            X = random.normal(size=(n_rows, 2)) + np.outer(2 * y - 1, [1, 0])
            frame = PreorderClassifier().fit(X, y).predict_frame(boundary)
            found.append(frame["epistemic"].mean())
        reasons.update(frame["reason"][frame["set_size"] > 1])
    few, many = (np.mean(found) for found in degrees.values())
    aleatoric = reasons["aleatoric"] / reasons.total()
    return [
        Figure(
            "epistemic degree at the boundary, 10,000 rows",
            f"100 rows, {few:.3f}",
            f"{many:.3f}, {few / many:.1f}× lower",
            "3× lower",
            few >= 3 * many,
        ),
        Figure(
            "doubtful rows there that are aleatoric",
            "",
            f"{aleatoric:.0%}",
            "most",
            aleatoric > 0.5,
        ),
    ]


def overlap_and_hole(width: int) -> list[Figure]:
    """Three overlapping Gaussian classes of 20,000 rows, whole and with a ball cut out."""
    random = np.random.default_rng(0)
    y = np.arange(80_000) % 3
    X = random.normal(size=(80_000, width))
    X[:, :2] += np.array([[0, 0], [2, 0], [1, 1.7]])[y]
    radius, from_centre = 0.5 * width, np.linalg.norm(X, axis=1)
    is_training = np.arange(80_000) < 20_000
    whole = PreorderClassifier().fit(X[is_training], y[is_training]).predict_frame(X[-10_000:])
    aleatoric = (whole["reason"][whole["set_size"] > 1] == "aleatoric").mean()
    outside, deep = is_training & (from_centre > radius), ~is_training & (from_centre < radius / 2)
    holed = PreorderClassifier().fit(X[outside], y[outside]).predict_frame(X[deep])
    epistemic = (holed["reason"] == "epistemic").mean()
    return [
        Figure(
            f"short lists that are aleatoric, {width} columns",
            "",
            f"{aleatoric:.1%}",
            "90%",
            aleatoric >= 0.9,
        ),
        Figure(
            f"rows deep in a hole that are epistemic, {width} columns",
            "",
            f"{epistemic:.1%}",
            "80%",
            epistemic >= 0.8,
        ),
    ]


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--hide-in", nargs="+", help="only hide classes, and in these sets")
    options = parser.parse_args()
    if options.hide_in:
        return print_figures(hidden_classes(options.folder, options.hide_in))
    figures = [*overlap_and_hole(2), *overlap_and_hole(4), *more_data(options.folder)]
    print_figures([*figures, *far_rows(options.folder), *hidden_classes(options.folder)])


if __name__ == "__main__":
    main()

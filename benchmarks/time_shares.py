"""Where the time of a prediction goes, and the hot loop against the matrix-multiply rate.

python -m benchmarks.time_shares FOLDER_OF_PARQUET
"""

from pathlib import Path

import numpy as np

from cautious import PreorderClassifier, most_probable_preorder
from cautious._native.simd import LANES
from cautious.pairs.row_pass import BLOCK, visit_rows

from .common import batch_of, folder_parser, load, print_header, print_row, split, timed
from .supports import seconds_a_row

ROWS = 4_000


def stages(folder: Path, name: str, preset: str) -> list[str]:
    """Microseconds a row, then the share of proven preorders. Margins and coupling count with the
    features."""
    X, y = load(folder, name)
    train, test = split(len(X), [0.8])
    model = PreorderClassifier(preset=preset).fit(X[train], y[train])
    batch = batch_of(X[test], ROWS)
    features, supports, frame, sets = (
        seconds_a_row(predict, batch)
        for predict in (
            model.predict_proba,
            model.predict_supports,
            model.predict_frame,
            model.predict_set,
        )
    )
    quadruples = model.predict_quadruples(batch)
    most_probable_preorder(quadruples[:1], model.weights_)
    found, seconds = timed(most_probable_preorder, quadruples, model.weights_)
    preorder, proven = seconds / ROWS, (found.optimality_gap == 0).mean()
    parts = features, supports - features, preorder, supports + preorder, frame, sets
    return [*(f"{1e6 * part:,.0f}" for part in parts), f"{proven:.1%}"]


def pass_rate(width: int, n_rows: int = 2_000, repeats: int = 2_000) -> float:
    """GFLOP/s of a pass over the training rows, counting its two matrix products alone."""
    random = np.random.default_rng(0)
    rows = random.normal(0, 0.05, (n_rows, width)), np.tile([np.log(0.2), 0.2, 0.16], (n_rows, 1))
    points = random.normal(size=(width, LANES))
    scratch = [np.empty((size, LANES)) for size in (width, 4, BLOCK, width)]
    arguments = *rows, n_rows, points, *scratch
    visit_rows(*arguments)
    _, seconds = timed(lambda: [visit_rows(*arguments) for _ in range(repeats)])
    return 4 * n_rows * width * LANES * repeats / seconds / 1e9


def multiply_rate(size: int = 2_000) -> float:
    matrix = np.random.default_rng(0).normal(size=(size, size))
    return 2 * size**3 / min(timed(np.matmul, matrix, matrix + 1)[1] for _ in range(3)) / 1e9


def main() -> None:
    folder = folder_parser(__doc__).parse_args().folder
    parts = "features", "supports", "preorder", "all"
    print_header("µs a row", *parts, "predict_frame", "predict_set", "proven")
    for name in ("pendigits", "letter"):
        for preset in ("paper", "auto"):
            print_row(f"{name}, {preset}", *stages(folder, name, preset))
    peak = multiply_rate()
    print_header("features of a pair", "GFLOP/s", f"share of BLAS's {peak:.0f}")
    for width in (8, 20, 64):
        rate = pass_rate(width)
        print_row(width, f"{rate:.0f}", f"{rate / peak:.0%}")


if __name__ == "__main__":
    main()

"""`predict_frame` against the peer's own LightGBM model, compiled by lleaves.

    python -m benchmarks.compiled FOLDER [--tables NAME...]

lleaves needs an older llvmlite than numba does, so uv runs it in an environment of its own. It may
take ten minutes to compile a large model. Its columns are prepared for free, and ours are not.
Times are CPU time on one thread, the best of three rounds.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from cautious import PreorderClassifier

from .business import ROUNDS, best_times
from .common import Figure, print_figures, print_header, print_row
from .peer import Peer, Split, load_split

TABLES = (
    "clothing_reviews",
    "connect4",
    "covertype_50k",
    "diabetes130",
    "diamonds_cut",
    "midwest_survey",
    "shelter_outcomes",
)
_UV = "uv run -q --no-project --isolated --python 3.11 --with lleaves --with llvmlite==0.43.0"
_TIMING = """
import sys, timeit, time, lleaves, numpy
model, columns = lleaves.Model(sys.argv[1] + "/model.txt"), numpy.load(sys.argv[1] + "/columns.npy")
model.compile(raw_score=True)
numpy.save(sys.argv[1] + "/scores.npy", model.predict(columns, n_jobs=1))
run = lambda: model.predict(columns, n_jobs=1)
print(min(timeit.repeat(run, timer=time.process_time, repeat=int(sys.argv[2]), number=1)))
"""


def compiled_seconds(peer: Peer, split: Split) -> float:
    columns = peer.tree_columns(split.test)
    with tempfile.TemporaryDirectory() as name:
        peer.booster.save_model(Path(name) / "model.txt")
        np.save(Path(name) / "columns.npy", columns)
        command = [*_UV.split(), "python", "-c", _TIMING, name, str(ROUNDS)]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        expected = peer.booster.predict(columns, raw_score=True, num_threads=1)
        np.testing.assert_allclose(np.load(Path(name) / "scores.npy"), expected, atol=1e-6)
    return float(printed)


def microseconds(ours: PreorderClassifier, peer: Peer, split: Split) -> np.ndarray:
    """For a row: ours, LightGBM's own `predict`, and the compiled trees."""
    plain = best_times([ours.predict_frame, peer.predict_proba], split.test, ROUNDS)
    return 1e6 * np.append(plain, compiled_seconds(peer, split)) / len(split.test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds <table>.parquet, with the column `label`")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, metavar="TABLE")
    options, ratios = parser.parse_args(), []
    print_header("table", "µs a row: ours", "LightGBM", "lleaves")
    for name in options.tables:
        split = load_split(options.folder, name)
        fits = (one.fit(split.train, split.train_labels) for one in (PreorderClassifier(), Peer()))
        times = microseconds(*fits, split)
        print_row(name, *(f"{time:.1f}" for time in times))
        ratios.append(times[0] / times[1:])
    means = zip(
        ("LightGBM's", "lleaves'"), np.exp(np.log(ratios).mean(axis=0)), (0.2, 1), strict=True
    )
    print_figures(
        Figure(
            f"predict time ÷ {name}, geometric mean", "", f"{mean:.2f}", f"≤ {most}", mean <= most
        )
        for name, mean, most in means
    )


if __name__ == "__main__":
    main()

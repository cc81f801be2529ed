"""`predict_frame` against the peer's own LightGBM model, compiled by lleaves.

    python -m benchmarks.compiled FOLDER [--tables NAME...] [--cache DIR]

lleaves needs an older llvmlite than numba does, so uv runs it in an environment of its own. It
takes blocks of 34 trees over all rows in turn. A large model would take it hours to compile, so it
gets up to 12 such blocks, evenly spaced, and their time is scaled to the whole. Its columns are
prepared for free, and ours are not. Times are CPU time on one thread. The sides take turns, and
each one's best counts.
"""

import argparse
import hashlib
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cautious import PreorderClassifier

from .business import best_times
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
TURNS, BLOCK_TREES, MAX_BLOCKS = 7, 34, 12
_UV = "uv run -q --no-project --isolated --python 3.11 --with lleaves --with llvmlite==0.43.0"
# It prints the seconds of one prediction for each line that it reads.
_TIMING = """
import sys, time, lleaves, numpy
columns, blocks = numpy.load(sys.argv[1] + "/columns.npy"), []
for file in sys.argv[2:]:
    blocks.append(lleaves.Model(file))
    blocks[-1].compile(raw_score=True, cache=file + ".o")
numpy.save(sys.argv[1] + "/scores.npy", sum(one.predict(columns, n_jobs=1) for one in blocks))
for _ in sys.stdin:
    started = time.process_time()
    for one in blocks:
        one.predict(columns, n_jobs=1)
    print(time.process_time() - started, flush=True)
"""


@contextmanager
def compiled(peer: Peer, split: Split, cache: Path | None) -> Iterator[Callable[[], float]]:
    """A function that times the compiled trees on the test rows."""
    booster, columns = peer.booster, peer.tree_columns(split.test)
    rounds, files = max(BLOCK_TREES // booster.num_model_per_iteration(), 1), []
    n_rounds, expected = booster.best_iteration, 0.0
    starts = range(0, n_rounds, rounds * math.ceil(n_rounds / rounds / MAX_BLOCKS))
    sizes = [min(rounds, n_rounds - first) for first in starts]
    with tempfile.TemporaryDirectory() as name:
        np.save(Path(name) / "columns.npy", columns)
        for first, size in zip(starts, sizes, strict=True):
            model = booster.model_to_string(size, first)
            expected += booster.predict(columns, first, size, raw_score=True, num_threads=1)
            files.append((cache or Path(name)) / hashlib.sha256(model.encode()).hexdigest())
            files[-1].write_text(model)
        command = [*_UV.split(), "python", "-c", _TIMING, name, *files]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

            def seconds() -> float:
                child.stdin.write(b"\n")
                child.stdin.flush()
                return float(child.stdout.readline()) * n_rounds / sum(sizes)

            seconds()
            np.testing.assert_allclose(np.load(Path(name) / "scores.npy"), expected, atol=1e-6)
            yield seconds


def microseconds(
    ours: PreorderClassifier, peer: Peer, split: Split, cache: Path | None
) -> np.ndarray:
    """For a row: ours, LightGBM's own `predict`, and the compiled trees."""
    plain = [ours.predict_frame, peer.predict_proba]
    with compiled(peer, split, cache) as seconds:
        turns = [[*best_times(plain, split.test, 1), seconds()] for _ in range(TURNS)]
    return 1e6 * np.min(turns, axis=0) / len(split.test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds <table>.parquet, with the column `label`")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, metavar="TABLE")
    parser.add_argument("--cache", type=Path, help="keeps lleaves' code for the next run")
    options, ratios = parser.parse_args(), []
    print_header("table", "µs a row: ours", "LightGBM", "lleaves")
    for name in options.tables:
        split = load_split(options.folder, name)
        fits = (one.fit(split.train, split.train_labels) for one in (PreorderClassifier(), Peer()))
        times = microseconds(*fits, split, options.cache)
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

"""Speed and memory of the commands, as ratios to a baseline in the same run.

    python -m benchmarks.jobs FOLDER_OF_PARQUET [--only NAME]... [--scale X]

Each command runs as a user would run it, so its time is by the clock and includes Python's and the
cluster's start. The library's is CPU time, after a warm-up. Memory is a process's peak
resident size. `--scale` shrinks the inputs, to try the benchmark itself.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from cautious import PreorderClassifier
from cautious.io.locations import Location
from cautious.storage.manifest import ScoringManifest, read_scoring_manifest

from .common import NOISE, Figure, folder_parser, print_figures, timed

GB = 1e9
NIGHT_SECONDS = 63  # of the library's work
FILE_ROWS, GROUP_ROWS = 500_000, 100_000
LIBRARY_CALLS = {"sets": "predict_frame", "preorder": "predict_preorder"}


@dataclass(frozen=True)
class Run:
    seconds: float
    driver_bytes: int
    worker_bytes: int  # of the largest worker
    worker_cpu_seconds: list[float]


def run_command(*arguments: object) -> Run:
    command = [str(Path(sys.executable).with_name("cautious")), *map(str, arguments)]
    environment = {**os.environ, "PREFECT_API_URL": ""}
    peaks: dict[int, int] = {}
    cpu: dict[int, float] = {}
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        driver = psutil.Popen(command, stdout=log, stderr=log, env=environment)
        while driver.poll() is None:
            with suppress(psutil.Error, OSError):
                for process in [driver, *driver.children()]:
                    peaks[process.pid] = max(peaks.get(process.pid, 0), _peak_bytes(process))
                    cpu[process.pid] = sum(process.cpu_times()[:2])
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                driver.wait(0.25)
        seconds = time.perf_counter() - started
        if driver.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read().decode()}")
    driver_bytes, _ = peaks.pop(driver.pid, 0), cpu.pop(driver.pid, 0)
    return Run(seconds, driver_bytes, max(peaks.values(), default=0), list(cpu.values()))


def _peak_bytes(process: psutil.Process) -> int:
    """Linux keeps the true peak. Elsewhere the samples must do."""
    with suppress(FileNotFoundError):
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return process.memory_info().rss


def noisy_copies(rows: pd.DataFrame, n_rows: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    copies = rows.iloc[rng.integers(len(rows), size=n_rows)].reset_index(drop=True)
    features = rows.columns.drop("label")
    noise = rng.normal(size=(n_rows, len(features))) * NOISE * rows[features].std().to_numpy()
    return (copies[features] + noise).assign(label=copies["label"])


def gaussian_classes(
    n_rows: int, width: int, n_classes: int, spread: float, seed: int
) -> pd.DataFrame:
    centres = spread * np.random.default_rng(0).normal(size=(n_classes, width))
    rng = np.random.default_rng(seed)
    codes = rng.permutation(n_rows) % n_classes
    values = centres[codes] + rng.normal(size=(n_rows, width))
    return pd.DataFrame(values).add_prefix("x").assign(label=codes)


class Bench:
    """The UCI sets, a scratch folder, and the model that several figures share."""

    def __init__(self, data: Path, scratch: Path, scale: float) -> None:
        self.data, self.scratch, self.scale = data, scratch, scale

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 1)

    def train(self, name: str, rows: pd.DataFrame, *options: str) -> Run:
        file = self.scratch / f"{name}-train.parquet"
        rows.to_parquet(file)
        model = self.scratch / f"{name}-model"
        return run_command("train", file, "--label", "label", "--model", model, *options)

    def score(
        self, name: str, night: Path, workers: int, detail: str = "preorder"
    ) -> tuple[Run, ScoringManifest]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as out:
            options = "--out", out, "--workers", workers, "--detail", detail
            run = run_command("score", night, "--model", self.scratch / f"{name}-model", *options)
            return run, read_scoring_manifest(Location.parse(out))

    def night(self, rows: pd.DataFrame, n_files: int) -> Path:
        """A folder that holds these rows in each of its files."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        rows.to_parquet(folder / "0.parquet", row_group_size=GROUP_ROWS)
        for number in range(1, n_files):
            os.link(folder / "0.parquet", folder / f"{number}.parquet")
        return folder

    @cached_property
    def pendigits(self) -> pd.DataFrame:
        """Half of the set, after training the default model on the other half."""
        rows = pd.read_parquet(self.data / "pendigits.parquet").sample(frac=1, random_state=0)
        self.train("pendigits", rows.iloc[::2], "--no-held-out")
        self.score("pendigits", self.night(rows.iloc[1::2], 1), 1)  # compiles
        return rows.iloc[1::2]


def against_the_library(bench: Bench, detail: str) -> list[Figure]:
    """A night of about a minute's work for the library, by one and by two workers."""
    rows = noisy_copies(bench.pendigits, bench.scaled(FILE_ROWS))
    model = PreorderClassifier.load(bench.scratch / "pendigits-model")
    call, sample = getattr(model, LIBRARY_CALLS[detail]), rows[:GROUP_ROWS]
    call(sample[:1000])

    def library_rate() -> float:
        return 3 * len(sample) / sum(timed(call, sample)[1] for _ in range(3))

    # A shared machine's speed wanders, so the library is timed before, between and after.
    rates = [library_rate()]
    n_files = math.ceil(rates[0] * NIGHT_SECONDS * bench.scale / len(rows))
    night, n_rows, seconds = bench.night(rows, n_files), n_files * len(rows), []
    for workers in (1, 2):
        seconds.append(bench.score("pendigits", night, workers, detail)[0].seconds)
        rates.append(library_rate())
    (one, two), library = seconds, n_rows / float(np.mean(rates))
    return [
        Figure(
            f"score --detail {detail}, one worker",
            LIBRARY_CALLS[detail],
            f"{library / one:.1%} ({n_rows:,} rows: {one:.1f} s against {library:.1f} s)",
            "at least 70%",
            library / one >= 0.7,
        ),
        Figure(
            "the same, two workers",
            "one worker",
            f"{one / two:.2f}× ({two:.1f} s against {one:.1f} s)",
            "at least 1.8×",
            one / two >= 1.8,
        ),
    ]


def sets_rate(bench: Bench) -> list[Figure]:
    return against_the_library(bench, "sets")


def preorder_rate(bench: Bench) -> list[Figure]:
    return against_the_library(bench, "preorder")


def flat_memory(bench: Bench) -> list[Figure]:
    """Both nights are large enough for pieces of the largest size."""
    rows = noisy_copies(bench.pendigits, bench.scaled(FILE_ROWS))
    small, big = (
        bench.score("pendigits", bench.night(rows, n_files), 2, "sets")[0] for n_files in (17, 68)
    )
    peaks = {
        "the driver": (big.driver_bytes, small.driver_bytes),
        "a worker": (big.worker_bytes, small.worker_bytes),
    }
    return [
        Figure(
            f"peak memory of {who}, {68 * len(rows):,} rows",
            f"{17 * len(rows):,} rows",
            f"{more / less:.2f}× ({more / GB:.2f} GB against {less / GB:.2f} GB)",
            "at most 1.25×",
            more / less <= 1.25,
        )
        for who, (more, less) in peaks.items()
    ]


def many_classes(bench: Bench) -> list[Figure]:
    n_classes = max(bench.scaled(1000), 2)
    bench.train("many", gaussian_classes(10 * n_classes, 20, n_classes, 1.5, 1), "--no-held-out")
    found = []
    for detail, n_rows in (("sets", bench.scaled(300_000)), ("preorder", bench.scaled(200))):
        night = bench.night(gaussian_classes(n_rows, 20, n_classes, 1.5, seed=2), 1)
        run = bench.score("many", night, 2, detail)[0]
        peak = max(run.worker_bytes, run.driver_bytes)
        work = f"{n_rows:,} rows of {n_classes:,} classes, --detail {detail}: the largest process"
        measured = f"{peak / GB:.2f} GB ({run.seconds:.0f} s)"
        found.append(Figure(work, "", measured, "under 1.5 GB", peak < 1.5 * GB))
    return found


def awkward_layouts(bench: Bench) -> list[Figure]:
    """The shorter CPU time of two workers, as a share of the longer."""
    n_files = bench.scaled(10_000)
    table = pa.table(noisy_copies(bench.pendigits, 200 * n_files))
    group, files = bench.scratch / "one-group.parquet", bench.scratch / "small-files"
    pq.write_table(table, group, row_group_size=len(table))
    files.mkdir()
    for number in range(n_files):
        pq.write_table(table.slice(200 * number, 200), files / f"{number:05}.parquet")
    found = []
    for name, night in (("one row group", group), (f"{n_files:,} files", files)):
        run, manifest = bench.score("pendigits", night, workers=2)
        balance = min(run.worker_cpu_seconds) / max(run.worker_cpu_seconds)
        measured = f"{balance:.0%} ({manifest.n_pieces} pieces, {run.seconds:.0f} s)"
        work = f"{len(table):,} rows in {name}: the idler worker's work"
        found.append(Figure(work, "the busier one's", measured, "at least 80%", balance >= 0.8))
    return found


def instant_help(bench: Bench) -> list[Figure]:
    seconds = min(run_command("--help").seconds for _ in range(5))
    return [Figure("cautious --help", "", f"{seconds:.2f} s", "under 1 s", seconds < 1)]


MEASUREMENTS: dict[str, Callable[[Bench], list[Figure]]] = {
    function.__name__: function
    for function in (
        sets_rate,
        preorder_rate,
        flat_memory,
        many_classes,
        awkward_layouts,
        instant_help,
    )
}


def figures(folder: Path, names: Iterable[str] = MEASUREMENTS, scale: float = 1) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(folder, Path(scratch), scale)
        return [figure for name in names for figure in MEASUREMENTS[name](bench)]


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--only", action="append", choices=MEASUREMENTS)
    parser.add_argument("--scale", type=float, default=1)
    arguments = parser.parse_args()
    print_figures(figures(arguments.folder, arguments.only or MEASUREMENTS, arguments.scale))


if __name__ == "__main__":
    main()

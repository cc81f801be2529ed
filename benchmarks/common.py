"""What the benchmarks share: the data, the clock and the table of targets."""

import argparse
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cautious._native.threads import one_thread

from .published import TABLE

PAPER_SETS = tuple(TABLE)
BATCH_ROWS = 10_000
# Repeated rows get noise of this many standard deviations.
NOISE = 0.02


@dataclass(frozen=True)
class Figure:
    work: str
    baseline: str
    measured: str
    target: str
    met: bool


def folder_parser(doc: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=(doc or "").splitlines()[0])
    parser.add_argument("folder", type=Path, help="as `python -m benchmarks.fetch_uci` fills it")
    return parser


def load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A set's features and labels, in the file's order."""
    table = pd.read_parquet(folder / f"{name}.parquet")
    labels = table.pop("label").to_numpy()
    return table.to_numpy(dtype=float), labels


def split(n_rows: int, shares: Iterable[float], seed: int = 0) -> list[np.ndarray]:
    """Shuffled row positions: one part for each share, and one for the rest."""
    ends = (np.cumsum(list(shares)) * n_rows).astype(int)
    return np.split(np.random.default_rng(seed).permutation(n_rows), ends)


def batch_of(rows: np.ndarray, n_rows: int = BATCH_ROWS) -> np.ndarray:
    """The rows, repeated with a little noise if they are too few."""
    batch = np.resize(rows, (n_rows, rows.shape[1]))
    repeats = batch[len(rows) :]
    repeats += np.random.default_rng(0).normal(0, NOISE * np.nanstd(rows, axis=0), repeats.shape)
    return batch


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the CPU seconds that it took on one thread."""
    with one_thread():
        started = time.process_time()
        return function(*arguments), time.process_time() - started


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_figures(figures: Iterable[Figure]) -> None:
    figures = list(figures)
    print_header("work", "baseline", "measured", "target", "met")
    for one in figures:
        print_row(one.work, one.baseline, one.measured, one.target, "yes" if one.met else "NO")

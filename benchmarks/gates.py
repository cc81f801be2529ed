"""Whether the gate `columns` fails the nights that lose accuracy, and only those.

    python -m benchmarks.gates DATA_FOLDER [--models FOLDER] [--tables NAME ...]

DATA_FOLDER holds `business/` and `dated/`. Models are kept in `--models`, and used again.
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from cautious import jobs
from cautious._native.threads import one_thread
from cautious.columns.encoding import encode_frame
from cautious.drift.night import Night
from cautious.errors import CautiousWarning
from cautious.model.fitted import Model
from cautious.storage.models import load_model

from .common import print_header, print_row
from .drift import Scored

TRAINING_ROWS, NIGHT_ROWS = 5_000, (50, 500)
HARMFUL, HARMLESS = 0.15, 0.05
UNTOUCHED_NIGHTS = 25
# Faults go into this many of the most important columns, and two more at random.
COLUMNS = 4
UNITS = (2.54, 1 / 2.54, 1000)
REPLAY_TRAINING_ROWS, REPLAY_ROWS, REPLAY_NIGHTS = 15_000, 24_000, 30


class Trial(NamedTuple):
    table: str
    kind: str
    columns: str
    n_rows: int
    loss: float  # of accuracy
    harm: float  # as estimated
    failed: bool


def trained(rows: pd.DataFrame, folder: Path, **options: object) -> Model:
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            rows.to_parquet(Path(scratch) / "rows.parquet", index=False)
            jobs.train(Path(scratch) / "rows.parquet", "label", folder, **options)
    return load_model(folder)


def answered(model: Model, night: pd.DataFrame) -> tuple[Scored, float]:
    """The night's answers, and their accuracy."""
    scored = Scored.by(model, encode_frame(model.schema, night))
    return scored, np.mean(model.classes[scored.decisions.prediction] == night["label"].to_numpy())


def verdict(model: Model, scored: Scored) -> tuple[float, bool]:
    """The estimated harm, and whether the gate fails."""
    tally = scored.tally(model)
    night = Night.of(model, tally, n_labelled=0, n_unknown_labels=0, source="", warnings=[])
    harms = {check.column: check.harm for check in night.drift.column_changes}
    return sum(harms.values()), bool(night.column_faults)


def planted(model: Model, night: pd.DataFrame) -> Iterator[tuple[str, dict[str, pd.Series]]]:
    """Each kind of fault, with the columns that it replaces."""
    features = [model.schema.columns[at] for at in np.argsort(-model.importances)]
    ranked = list(dict.fromkeys(feature.input for feature in features))
    names = [
        *ranked[:COLUMNS],
        *np.random.default_rng(0).permutation(ranked[COLUMNS:])[:2].tolist(),
    ]
    for name in names:
        cells, kinds = night[name], {f.kind for f in features if f.input == name}
        yield "emptied", {name: cells.mask(np.ones(len(cells), dtype=bool))}
        if is_numeric_dtype(cells):
            yield from (("new unit", {name: cells * factor}) for factor in UNITS)
        elif kinds == {"category"}:
            levels = {level: f"K{code}x" for code, level in enumerate(cells.dropna().unique())}
            yield "renamed", {name: cells.map(levels)}
    # Words among numbers or dates get their rows rejected, which is another gate's matter.
    words = {feature.input for feature in features if feature.kind in ("category", "text")}
    words -= {feature.input for feature in features if feature.kind not in ("category", "text")}
    for first, second in combinations(names, 2):
        if {first, second} <= words or all(is_numeric_dtype(night[n]) for n in (first, second)):
            yield "swapped", {first: night[second], second: night[first]}


def business_trials(path: Path, models: Path) -> Iterator[Trial]:
    name, frame = path.stem, pd.read_parquet(path).sample(frac=1, random_state=0)
    n_test = min(len(frame) // 5, 5_000)
    test, model = frame[:n_test], trained(frame[n_test:][:TRAINING_ROWS], models / name)
    rng, pool = np.random.default_rng(0), answered(model, test)[0]
    labels = test["label"].to_numpy()
    for size in (min(size, n_test) for size in NIGHT_ROWS):
        for _ in range(UNTOUCHED_NIGHTS):
            yield Trial(name, "untouched", "", size, 0.0, *verdict(model, pool.night(size, rng)))
        for label in rng.permutation(np.unique(labels))[:3]:
            own = Scored.by(model, pool.rows[np.flatnonzero(labels == label)[:size]])
            yield Trial(name, "one class", label, size, 0.0, *verdict(model, own))
        night = test.sample(size, random_state=size)
        accuracy = answered(model, night)[1]
        for kind, changes in planted(model, night):
            scored, left = answered(model, night.assign(**changes))
            yield Trial(
                name, kind, " ".join(changes), size, accuracy - left, *verdict(model, scored)
            )


def replayed_trials(path: Path, models: Path) -> Iterator[Trial]:
    """The loss is against the held-out accuracy."""
    name, frame = path.stem, pd.read_parquet(path)
    cut = int(0.4 * len(frame))
    options = {"time": "time", "conformal": 0.9}
    model = trained(frame[:cut][-REPLAY_TRAINING_ROWS:], models / name, **options)
    later = frame[cut:][:REPLAY_ROWS]
    for number, rows in enumerate(np.array_split(np.arange(len(later)), REPLAY_NIGHTS)):
        scored, accuracy = answered(model, later.iloc[rows])
        loss = model.held_out_figures["accuracy"] - accuracy
        yield Trial(name, "replayed", str(number), len(rows), loss, *verdict(model, scored))


def print_failures(trials: pd.DataFrame) -> None:
    is_planted = ~trials.kind.isin(["untouched", "one class", "replayed"])
    is_replayed = trials.kind == "replayed"
    groups = {
        "planted, lose 15 points or more": is_planted & (trials.loss >= HARMFUL),
        "planted, lose under 5": is_planted & (trials.loss < HARMLESS),
        "untouched": trials.kind == "untouched",
        "of one class": trials.kind == "one class",
        "replayed, within 5 points": is_replayed & (trials.loss.abs() <= HARMLESS),
        "replayed, all": is_replayed,
    }
    print_header("nights that fail", *groups)
    sizes = np.where(is_replayed, "replayed", np.where(trials.n_rows > 50, "large", "small"))
    parts = [*trials.groupby("table"), *trials.groupby(sizes), ("all", trials)]
    for name, own in parts:
        failed = (own.failed[chosen[own.index]] for chosen in groups.values())
        print_row(name, *(f"{each.sum()} of {len(each)}" if len(each) else "" for each in failed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--tables", nargs="*")
    parser.add_argument("--trials", type=Path, help="a CSV file for every night's figures")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", CautiousWarning)
    trials: list[Trial] = []
    with tempfile.TemporaryDirectory() as scratch, one_thread():
        for part, measure in (("business", business_trials), ("dated", replayed_trials)):
            for path in sorted((arguments.folder / part).glob("*.parquet")):
                if not arguments.tables or path.stem in arguments.tables:
                    trials += measure(path, arguments.models or Path(scratch))
    if arguments.trials:
        pd.DataFrame(trials).to_csv(arguments.trials, index=False)
    print_failures(pd.DataFrame(trials))


if __name__ == "__main__":
    main()

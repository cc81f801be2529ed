"""How often the drift checks stay quiet on ordinary nights, and name a planted change.

    python -m benchmarks.drift FOLDER_OF_PARQUET [--preset paper]

Each model is trained with one class hidden, which later plays the new class. `benchmarks.business
--nights` runs the checks on the business tables.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cautious._native.threads import one_thread
from cautious.columns.encoding import encode_frame
from cautious.columns.rows import Rows
from cautious.columns.schema import UNSEEN, Schema
from cautious.decisions.decisions import Decisions
from cautious.drift.detection import judge_drift
from cautious.drift.tally import NightTally, tally_piece
from cautious.drift.verdict import Drift
from cautious.engines.settings import Settings
from cautious.model.fitted import Model
from cautious.model.fitting import fit_model
from cautious.training.training_set import TrainingSet

from .common import Figure, folder_parser, load, timed

DATASETS = ("pendigits", "segment", "optdigits", "page_blocks")
TRAINING_ROWS = (150, 800)
NIGHT_ROWS = (100, 700)
POOL_ROWS = 4000
HIDDEN_CLASSES = 3
QUIET_NIGHTS, CHANGED_NIGHTS = 20, 2
INCH = 2.54

BUSINESS_NIGHT_ROWS = (200, 2000)
BUSINESS_NIGHTS = 40
MAX_FALSE_ALARMS = 0.05
PIECE_ROWS = 1 << 16
MAX_TALLY_MICROSECONDS = 1.0


@dataclass(frozen=True)
class Scored:
    """Rows with their decisions, so that many nights cost one scoring."""

    rows: Rows
    decisions: Decisions

    @classmethod
    def by(cls, model: Model, rows: Rows) -> "Scored":
        return cls(rows, model.decide(rows, "sets"))

    def night(self, size: int, rng: np.random.Generator) -> "Scored":
        """Rows repeat only if there are too few."""
        chosen = rng.choice(len(self.rows), size, replace=size > len(self.rows))
        parts = vars(self.decisions).items()
        own = {name: part[chosen] for name, part in parts if part is not None}
        return Scored(self.rows[chosen], Decisions(**own))

    def __add__(self, other: "Scored") -> "Scored":
        decisions = Decisions.concatenate([self.decisions, other.decisions])
        return Scored(Rows.concatenate([self.rows, other.rows]), decisions)

    def tally(self, model: Model, first_row: int = 0) -> NightTally:
        row_ids = first_row + np.arange(len(self.rows))
        files = pa.repeat("night", len(row_ids))
        origin = pa.table({"row_id": row_ids, "source_file": files, "source_row": row_ids})
        predictions = origin.append_column("prediction", pa.array(self.decisions.prediction))
        rejected = origin.slice(0, 0).append_column("error", pa.array([], pa.string()))
        return tally_piece(model, self.rows, self.decisions, predictions, rejected)

    def drift(self, model: Model) -> Drift:
        return judge_drift(model, self.tally(model))


def names_column(model: Model, night: Scored, position: int, changed: np.ndarray) -> bool:
    values = night.rows.values.copy()
    values[:, position] = changed
    drift = Scored.by(model, Rows(values, night.rows.texts)).drift(model)
    return drift.columns[:1] == [model.schema.columns[model.schema.owners[position]].name]


def filled(values: np.ndarray) -> np.ndarray:
    """The columns that can show a change. One of nearly all zeros looks the same in any unit."""
    return (np.nan_to_num(values) != 0).mean(axis=0) > 0.2


def uci_trials(
    model: Model, usual: Scored, new: Scored, size: int, rng: np.random.Generator
) -> dict[str, list[bool]]:
    def names_factor(factor: float) -> bool:
        night, column = (
            usual.night(size, rng),
            rng.choice(np.flatnonzero(filled(usual.rows.values))),
        )
        return names_column(model, night, column, night.rows.values[:, column] * factor)

    def names_new_class() -> bool:
        night = new.night(size // 10, rng) + usual.night(size - size // 10, rng)
        return any("new class" in finding for finding in night.drift(model).findings)

    return {
        "quiet": [not usual.night(size, rng).drift(model).drifted for _ in range(QUIET_NIGHTS)],
        "unit × 2.54": [names_factor(INCH) for _ in range(CHANGED_NIGHTS)],
        "unit × 1000": [names_factor(1000) for _ in range(CHANGED_NIGHTS)],
        "gone null": [names_factor(np.nan) for _ in range(CHANGED_NIGHTS)],
        "new class": [names_new_class() for _ in range(CHANGED_NIGHTS)],
    }


def measure_uci(folder: Path, preset: str) -> None:
    outcomes: dict[tuple, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for name in DATASETS:
        values, labels = load(folder, name)
        rng = np.random.default_rng(0)
        # A class that makes up most of the data cannot play the newcomer.
        minor = [label for label in np.unique(labels) if (labels == label).mean() < 0.5]
        for hidden in rng.choice(minor, HIDDEN_CLASSES, replace=False):
            for n_training in TRAINING_ROWS:
                training, rest = np.split(
                    rng.permutation(np.flatnonzero(labels != hidden)), [n_training]
                )
                classes, codes = np.unique(labels[training], return_inverse=True)
                schema = Schema.of_array(values.shape[1])
                model = fit_model(
                    TrainingSet(schema, Rows(values[training]), classes, codes), Settings(preset)
                )
                usual = Scored.by(model, Rows(values[rest[:POOL_ROWS]]))
                new = Scored.by(model, Rows(values[labels == hidden]))
                for size in NIGHT_ROWS:
                    for kind, passed in uci_trials(model, usual, new, size, rng).items():
                        outcomes[n_training, size, name][kind] += passed
    shares = {key: {kind: np.mean(v) for kind, v in row.items()} for key, row in outcomes.items()}
    table = pd.DataFrame(shares).T.rename_axis(["training rows", "night rows", "data set"])
    print(table.sort_index().round(2).to_string(), end="\n\n")
    print(table.groupby(level=[0, 1]).mean().round(3).to_string())


def business_causes(model: Model, pool: Scored, rng: np.random.Generator) -> dict[str, bool]:
    """Whether each change that the table's columns allow is named, on a small night."""
    night, kinds = pool.night(BUSINESS_NIGHT_ROWS[0], rng), model.schema.kinds
    values = night.rows.values
    known = (values >= 0).mean(axis=0) > 0.8
    changes = {
        "unit": ((kinds == "number") & filled(values), lambda cells: cells * 1000),
        "null": (known & (kinds != "text") & (kinds != "date"), lambda cells: cells * np.nan),
        "new category": (known & (kinds == "category"), lambda cells: np.full_like(cells, UNSEEN)),
    }
    named = {}
    for cause, (eligible, change) in changes.items():
        if eligible.any():
            position = rng.choice(np.flatnonzero(eligible))
            named[cause] = names_column(model, night, position, change(values[:, position]))
    return named


def business_figures(folder: Path, name: str, model: Model, test: pd.DataFrame) -> list[Figure]:
    """For a model with held-out figures, on nights drawn from its test rows."""
    schema, rng = model.schema, np.random.default_rng(0)
    pool = Scored.by(model, encode_frame(schema, test))
    alarms = [
        np.mean([pool.night(size, rng).drift(model).drifted for _ in range(BUSINESS_NIGHTS)])
        for size in BUSINESS_NIGHT_ROWS
    ]
    named = business_causes(model, pool, rng)
    if (other_topics := folder / "extra" / f"{name}_oos.parquet").exists():
        new = Scored.by(model, encode_frame(schema, pd.read_parquet(other_topics)))
        findings = (new.night(200, rng) + pool.night(1800, rng)).drift(model).findings
        named["new topic"] = any("new topic" in finding for finding in findings)
    seconds = timed(pool.night(PIECE_ROWS, rng).tally, model, 100 * PIECE_ROWS)[1]
    microseconds = 1e6 * seconds / PIECE_ROWS

    causes = ", ".join(cause if hit else f"NOT {cause}" for cause, hit in named.items())
    worst, limit = max(alarms), MAX_TALLY_MICROSECONDS * max(schema.width / 50, 1)
    return [
        Figure(
            f"{name}: false alarms",
            "",
            " / ".join(f"{share:.1%}" for share in alarms),
            "5%",
            worst <= MAX_FALSE_ALARMS,
        ),
        Figure(f"{name}: causes named", "", causes, "all", all(named.values())),
        Figure(
            f"{name}: tally, µs", "", f"{microseconds:.2f}", f"{limit:g}", microseconds <= limit
        ),
    ]


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--preset", default="auto")
    arguments = parser.parse_args()
    with one_thread():
        measure_uci(arguments.folder, arguments.preset)


if __name__ == "__main__":
    main()

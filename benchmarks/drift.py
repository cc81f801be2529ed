"""How often the drift checks stay quiet on ordinary nights, and name a planted change.

    python -m benchmarks.drift FOLDER_OF_PARQUET [--preset paper]

Each model is trained with one class hidden, which later plays the new class.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cautious._native.threads import one_thread
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.drift.detection import Drift, judge_drift
from cautious.drift.tally import tally_piece
from cautious.model.decisions import Decisions
from cautious.model.fitted import Model
from cautious.model.fitting import fit_model
from cautious.model.settings import Settings

from .common import folder_parser, load

DATASETS = ("pendigits", "segment", "optdigits", "page_blocks")
TRAINING_ROWS = (150, 800)
NIGHT_ROWS = (100, 700)
POOL_ROWS = 4000
HIDDEN_CLASSES = 3
QUIET_NIGHTS, CHANGED_NIGHTS = 20, 2
INCH = 2.54


def judge(model: Model, values: np.ndarray, decisions: Decisions | None = None) -> Drift:
    """Drift as `score` would judge it for a night of these rows."""
    decisions = decisions or model.decide(Rows(values), "sets")
    rows = np.arange(len(values))
    origin = pa.table({"row_id": rows, "source_file": ["night"] * len(rows), "source_row": rows})
    predictions = origin.append_column("prediction", pa.array(decisions.prediction))
    rejected = origin.slice(0, 0).append_column("error", pa.array([], pa.string()))
    return judge_drift(model, tally_piece(model, Rows(values), decisions, predictions, rejected))


def trials(
    model: Model,
    usual: np.ndarray,
    decided: Decisions,
    new: np.ndarray,
    size: int,
    rng: np.random.Generator,
) -> dict[str, list[bool]]:
    """`decided` are the decisions on the `usual` rows, and `new` are those of the new class."""

    def night() -> np.ndarray:
        return rng.choice(usual, size, replace=False)

    def stays_quiet() -> bool:
        rows = rng.choice(len(usual), size, replace=False)
        own = {name: part[rows] for name, part in vars(decided).items() if part is not None}
        return not judge(model, usual[rows], Decisions(**own)).drifted

    def names_column(factor: float) -> bool:
        # A column that is nearly all zeros looks the same in any unit.
        values, column = night(), rng.choice(np.flatnonzero((usual != 0).mean(axis=0) > 0.2))
        values[:, column] *= factor
        return judge(model, values).columns[:1] == [model.schema.names[column]]

    def names_new_class() -> bool:
        values = night()
        values[: size // 10] = rng.choice(new, size // 10, replace=len(new) < size // 10)
        return any("new class" in finding for finding in judge(model, values).findings)

    return {
        "quiet": [stays_quiet() for _ in range(QUIET_NIGHTS)],
        "unit × 2.54": [names_column(INCH) for _ in range(CHANGED_NIGHTS)],
        "unit × 1000": [names_column(1000) for _ in range(CHANGED_NIGHTS)],
        "gone null": [names_column(np.nan) for _ in range(CHANGED_NIGHTS)],
        "new class": [names_new_class() for _ in range(CHANGED_NIGHTS)],
    }


def measure(folder: Path, preset: str) -> pd.DataFrame:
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
                model = fit_model(schema, Rows(values[training]), classes, codes, Settings(preset))
                usual, new = values[rest[:POOL_ROWS]], values[labels == hidden]
                decided = model.decide(Rows(usual), "sets")
                for size in NIGHT_ROWS:
                    found = trials(model, usual, decided, new, size, rng)
                    for kind, passed in found.items():
                        outcomes[n_training, size, name][kind] += passed
    shares = {key: {kind: np.mean(v) for kind, v in row.items()} for key, row in outcomes.items()}
    return pd.DataFrame(shares).T.rename_axis(["training rows", "night rows", "data set"])


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--preset", default="auto")
    arguments = parser.parse_args()
    with one_thread():
        table = measure(arguments.folder, arguments.preset)
    print(table.sort_index().round(2).to_string(), end="\n\n")
    print(table.groupby(level=[0, 1]).mean().round(3).to_string())


if __name__ == "__main__":
    main()

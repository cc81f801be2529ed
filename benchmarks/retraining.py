"""Training for later nights: our u65 and the peer's, both trained again every fifth night.

    python -m benchmarks.retraining FOLDER [--rounds 1 4] [--tables NAME ...]

Each table of the folder is sorted by its column `time`, and has its class in `label`. The rows
after the first 40%, at most 24,000, are 30 nights. Each of six rounds trains on the last 15,000
rows before its five nights, and follows no late labels. All take about 15 minutes on one thread.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from cautious.columns.encoding import encode_frame
from cautious.engines.settings import Settings
from cautious.errors import CautiousWarning
from cautious.metrics import u65
from cautious.model.fitting import fit_model
from cautious.training.reading import read_training

from .common import folder_parser, print_header, print_row
from .peer import Peer

FIRST_SHARE, MAX_LATER_ROWS, TRAINING_ROWS, NIGHTS, ROUNDS = 0.4, 24_000, 15_000, 30, 6


def one_round(table: pd.DataFrame, number: int) -> tuple[float, float, str]:
    """Our u65 in percent, the peer's, and what our fit chose. A promise would not change it."""
    cut = int(FIRST_SHARE * len(table))
    size = min(MAX_LATER_ROWS, len(table) - cut) // NIGHTS * (NIGHTS // ROUNDS)
    start = cut + number * size
    past, later = table[max(start - TRAINING_ROWS, 0) : start], table[start : start + size]
    with tempfile.TemporaryDirectory() as folder:
        past.to_parquet(file := Path(folder) / "past.parquet", index=False)
        rows = read_training(file, "label", time="time", texts=True)
    model = fit_model(rows, Settings(), validate=False)
    ours = u65(later["label"], model.sets(encode_frame(model.schema, later)), model.classes)
    # Beside nothing but a text, the peer does better without the time.
    is_text = [column.kind for column in model.schema.columns if column.name != "time"] == ["text"]
    columns = table.columns.drop(["label", *["time"] * is_text])
    peer = Peer().fit(past[columns], past["label"].to_numpy())
    theirs = u65(later["label"], peer.predict_set(later[columns]), peer.classes_)
    return 100 * ours, 100 * theirs, model.choice["description"]


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--rounds", type=int, nargs="+", default=list(range(ROUNDS)))
    parser.add_argument("--tables", nargs="+")
    options = parser.parse_args()
    warnings.simplefilter("ignore", CautiousWarning)
    names = options.tables or sorted(file.stem for file in options.folder.glob("*.parquet"))
    print_header("table", "round", "u65", "peer", "chose")
    scores = []
    for number in options.rounds:
        for name in names:
            ours, theirs, chose = one_round(
                pd.read_parquet(options.folder / f"{name}.parquet"), number
            )
            print_row(name, number, f"{ours:.1f}", f"{theirs:.1f}", chose)
            scores.append((ours, theirs))
    print_row("mean", "", *(f"{mean:.1f}" for mean in np.mean(scores, axis=0)), "")


if __name__ == "__main__":
    main()

"""`cautious demo`: both jobs on the UCI handwritten digits that come with scikit-learn."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.datasets import load_digits

from ..cluster.connection import Cluster
from ..errors import InputError
from ..io.locations import Location
from ..model.warm_up import compile_solvers
from ..progress import Table, say, show
from .scoring import score
from .training import train

_TRAINING_FILE, _NEW_FILE = "digits-train.parquet", "digits-new.parquet"
_TRAINING_ROWS = 600
_ROWS_PER_REASON = 4
_MEANINGS = {
    "aleatoric": "the classes overlap here",
    "epistemic": "too little data like this",
    "mixed": "some of both",
}


def run_demo(out: str) -> None:
    folder = Location.parse(out)
    if folder.is_file() or (folder.entries() and not (folder / _TRAINING_FILE).exists()):
        raise InputError(f"{folder} is in use for something else. Give a new folder with --out.")
    model, result = folder / "model", folder / "result"
    with Cluster(workers=2) as cluster:
        say("The first run also compiles the solvers, which later runs reuse.")
        cluster.warm_up()
        _write_digits(folder)
        client = cluster.client()
        # So small a fit keeps only one core busy, and the other can compile meanwhile.
        compiling = client.submit(compile_solvers)
        train(str(folder / _TRAINING_FILE), "digit", str(model), client=client)
        compiling.result()
        score(str(folder / _NEW_FILE), str(model), str(result), overwrite=True, client=client)
    predictions = result / "predictions"
    table = _doubtful_rows(pq.read_table(predictions.path, filesystem=predictions.filesystem))
    show(table)
    if table.rows:
        say(f"\nFor the whole story of a row: cautious explain {result} --row {table.rows[0][0]}")


def _write_digits(folder: Location) -> None:
    digits = load_digits()
    pixels = dict(zip(digits.feature_names, digits.data.T, strict=True))
    table = pa.table({**pixels, "digit": digits.target})
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    (folder / _TRAINING_FILE).write_table(table.slice(0, _TRAINING_ROWS))
    (folder / _NEW_FILE).write_table(table.slice(_TRAINING_ROWS))


def _doubtful_rows(predictions: pa.Table) -> Table:
    rows = predictions.sort_by("set_size").to_pylist()
    shown = [
        [
            str(row["row_id"]),
            str(row["digit"]),
            " or ".join(map(str, row["prediction_set"])),
            f"{reason}: {meaning}",
        ]
        for reason, meaning in _MEANINGS.items()
        for row in [row for row in rows if row["reason"] == reason][:_ROWS_PER_REASON]
    ]
    return Table("Some doubtful rows", shown, ["row", "true digit", "answer", "reason"])

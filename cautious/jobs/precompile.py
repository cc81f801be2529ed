"""Fill the cache of compiled code, as when building an image: `python -m cautious.jobs.precompile`.

It trains and scores small made-up tables, since only a real call shows the types to compile for.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import CautiousWarning
from ..preorder.solving import most_probable_preorder
from .scoring import score
from .training import train

_CLASSES = 4
# Tables of these sizes get different score sources.
_FITS = (("paper", 200), ("auto", 400), ("auto", 6000), ("auto", 11_000))


def precompile() -> None:
    hard_row = np.random.default_rng(0).dirichlet(np.ones(4), (1, 45))
    most_probable_preorder(hard_row)
    most_probable_preorder(hard_row[:, :3], solver="ilp")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        data, costs = str(folder / "rows.parquet"), str(folder / "costs.parquet")
        pq.write_table(pa.table({"class": range(_CLASSES), "review": [1.0] * _CLASSES}), costs)
        for preset, n_rows in _FITS:
            model = str(folder / f"{preset}-{n_rows}")
            pq.write_table(_table(n_rows), data)
            train(data, "label", model, preset=preset)
            score(data, model, f"{model}-preorder")
            score(data, model, f"{model}-sets", detail="sets", costs=costs)


def _table(n_rows: int) -> pa.Table:
    """A column of each kind. Each says a little of its own, so that no source is dropped."""
    random = np.random.default_rng(0)
    labels = np.arange(n_rows) % _CLASSES

    def hints() -> np.ndarray:
        return np.where(random.random(n_rows) < 0.4, labels, random.integers(_CLASSES, size=n_rows))

    fillers = random.integers(50, size=(n_rows, 6))
    texts = [
        " ".join([f"topic{hint}", *(f"word{filler}" for filler in row)])
        for hint, row in zip(hints(), fillers, strict=True)
    ]
    days = 7 * random.integers(150, size=n_rows) + hints()
    return pa.table(
        {
            "amount": labels + random.normal(size=n_rows),
            "size": pa.array(hints() + random.random(n_rows), mask=random.random(n_rows) < 0.1),
            "region": [f"region {hint}" for hint in hints()],
            "day": np.datetime64("2020-01-01") + days,
            "message": texts,
            "label": labels,
        }
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", CautiousWarning)  # They are about the made-up tables.
    precompile()

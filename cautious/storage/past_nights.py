"""`_sample.npz`: the rows of a night that later nights learn from."""

import io
import zipfile

import numpy as np

from ..decisions.past_nights import PastNight
from ..io.locations import Location
from .formats import damaged

SAMPLE_FILE = "_sample.npz"


def write_sample(file: Location, night: PastNight) -> None:
    content = io.BytesIO()
    np.savez(content, rows=night.rows, n_rows=night.n_rows, promise=night.promise or np.nan)
    file.write_bytes(content.getbuffer())


def read_sample(file: Location) -> PastNight:
    try:
        with np.load(io.BytesIO(file.read_bytes())) as stored:
            promise = float(stored["promise"])
            return PastNight(
                stored["rows"], int(stored["n_rows"]), promise if promise > 0 else None
            )
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, KeyError, ValueError):
        remedy = "Score the night again with --overwrite."
        raise damaged(file, "it is not the sample that was written", remedy) from None

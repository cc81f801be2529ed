"""The estimator's form of `score --by`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from ..columns.rows import Rows
from ..model.fitted import Model
from ..nights.segments import Segments, count_values


def segment_frame(
    model: Model, rows: Rows, truth: np.ndarray, by: Mapping[str, pd.Series]
) -> pd.DataFrame:
    """`truth` has the codes of the rows' labels, and `by` the rows' values under each name."""
    classes = pa.array(model.classes)
    values = {f"by {name}": pa.array(own.astype("string"), pa.string()) for name, own in by.items()}
    table = pa.table(values | model.decide(rows, "sets").columns(classes))
    names = dict(zip(by, values, strict=True))
    segments = Segments(names, [count_values(names, [table])])
    segments.add(table, truth, classes)
    return segments.table(model.promise).to_pandas()

"""A pandas DataFrame as an Arrow table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ..errors import InputError, quote
from ..io.ranks import with_ranks
from .objects import as_json

if TYPE_CHECKING:
    import pandas as pd


def frame_table(frame: "pd.DataFrame", positions: Sequence[int]) -> pa.Table:
    every = [series for _, series in frame.items()]
    arrays = [_series_array(every[position]) for position in positions]
    fields = [
        with_ranks(pa.field(str(every[position].name), array.type), array)
        for position, array in zip(positions, arrays, strict=True)
    ]
    return pa.table(arrays, schema=pa.schema(fields))


def _series_array(series: "pd.Series") -> pa.Array:
    import pandas as pd

    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return pa.array(series.to_numpy(), from_pandas=True)  # spares Arrow a look at the Series
    if hasattr(series.array, "__arrow_array__") and series.dtype.name in ("str", "string"):
        return series.array.__arrow_array__()
    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {quote(series.name)} of X.")
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    if series.dtype == "category" and series.cat.categories.dtype.name.startswith("interval"):
        series = series.cat.rename_categories(str)  # the bins of `pandas.cut`
    if series.dtype == object and pd.api.types.infer_dtype(series) == "datetime":
        series = series.astype("string")  # Arrow would put them all on the clock of the first.
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        return pa.array(series.map(as_json, na_action="ignore").astype("string"), from_pandas=True)

"""The options of `history`."""

from typing import Annotated

from .base import Options
from .shared import Address, path_flag


class HistoryOptions(Options):
    """Draw many nights on one page: volume, accuracy, drift, failed gates and new models."""

    results: Annotated[
        Address,
        path_flag("RESULTS", "A folder with the results of `score` under it.", is_argument=True),
    ]
    out: Annotated[Address, path_flag("DIR", "Where history.parquet and report.html go.")]

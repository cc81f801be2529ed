from typing import Any

from cautious.jobs.options.history import HistoryOptions

from ..declaring import command
from ..launch import launch


@command(HistoryOptions)
def history(keywords: dict[str, Any]) -> None:
    """Draw many nights on one page: volume, accuracy, drift, failed gates and new models."""
    launch("history", keywords)

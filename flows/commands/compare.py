from typing import Any

from cautious.jobs.options.compare import CompareOptions

from ..declaring import command
from ..launch import launch


@command(CompareOptions)
def compare(keywords: dict[str, Any]) -> None:
    """Set a candidate against the current model. Exit with 3 unless it is better."""
    launch("compare", keywords)

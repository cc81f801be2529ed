from typing import Any

from cautious.jobs.options.evaluate import EvaluateOptions

from ..declaring import command
from ..launch import launch


@command(EvaluateOptions)
def evaluate(keywords: dict[str, Any]) -> None:
    """Cross-validate the method against its baselines and rivals, and write a report."""
    launch("evaluate", keywords)

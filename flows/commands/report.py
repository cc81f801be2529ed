from typing import Any

from cautious.jobs.options.report import ReportOptions

from ..declaring import command
from ..launch import launch


@command(ReportOptions)
def report(keywords: dict[str, Any]) -> None:
    """Score a finished night against labels that came later, and refresh its report."""
    launch("report", keywords)

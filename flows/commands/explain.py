from typing import Any

from cautious.jobs.options.explain import ExplainOptions

from ..declaring import command


@command(ExplainOptions)
def explain(keywords: dict[str, Any]) -> None:
    """Say why one row got its answer, by column and by class."""
    from cautious import jobs

    jobs.explain(**keywords)

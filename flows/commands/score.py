from typing import Any

from cautious.jobs.options.score import ScoreOptions

from ..declaring import command
from ..launch import launch


@command(ScoreOptions)
def score(keywords: dict[str, Any]) -> None:
    """Give each row one class or a short list. A rerun goes on where the last one stopped."""
    launch("score", keywords)

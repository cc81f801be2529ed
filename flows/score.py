"""The `score` flow."""

from cautious.jobs import scoring
from cautious.jobs.options.base import Keywords
from cautious.jobs.options.score import ScoreOptions
from cautious.jobs.waiting import await_delivery
from cautious.progress import step

from .wrapping import flow_of


def _await_input(keywords: Keywords) -> None:
    """The clock knows nothing of the job upstream, so with no marker named, look for signs."""
    options = ScoreOptions.parse(keywords)
    if not options.wait_for:
        step("wait", await_delivery, options)


score = flow_of(scoring.score, "score", when_scheduled=_await_input)

from typing import Any

from cautious.jobs.options.schedule import ScheduleOptions

from ..declaring import command


@command(ScheduleOptions)
def schedule(keywords: dict[str, Any]) -> None:
    """Score on a schedule until stopped. {day} in a path is each run's planned date."""
    from ..serving import serve_nightly

    serve_nightly(keywords.pop("cron"), keywords.pop("timezone"), keywords)

"""The options of `schedule`."""

from typing import Annotated

from .base import Flag
from .score import ScoreOptions


class ScheduleOptions(ScoreOptions):
    """Score on a schedule until stopped. {day} in a path is each run's planned date."""

    cron: Annotated[str, Flag("CRON", "When to run: minute, hour, day, month and weekday.")] = (
        "0 2 * * *"
    )
    timezone: Annotated[str, Flag("ZONE", "The zone of --cron and of {day}, as Europe/Paris.")] = (
        "UTC"
    )

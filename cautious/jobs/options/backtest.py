"""The options of `backtest`."""

import datetime
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from ...errors import InputError
from .base import Flag, Options
from .shared import SHARE, ClusterOptions, Data, FileOptions, Label, Out, Overwrite, Share
from .train import TrainingOptions

_REPLAY = "The replay"
MAX_NIGHTS = 1000


def _as_date(start: object) -> object:
    """pydantic by itself would read a number as a Unix time."""
    return start if isinstance(start, datetime.date) else datetime.date.fromisoformat(str(start))


class BacktestOptions(Options):
    """Replay a dated table night by night: frozen, following the labels, and retrained."""

    data: Data
    label: Label
    out: Out
    nights: Annotated[
        int,
        Field(ge=1, le=MAX_NIGHTS),
        Flag("N", "How many nights of equal size.", _REPLAY, f"1 to {MAX_NIGHTS}"),
    ] = 30
    start: Annotated[
        Annotated[float, Field(gt=0, lt=1)] | Annotated[datetime.date, BeforeValidator(_as_date)],
        Field(union_mode="left_to_right"),
        Flag(
            "SHARE|DATE",
            "The rows before this train the first model.",
            _REPLAY,
            "a share such as 0.4, or a date such as 2026-01-01",
            accepts=float | datetime.date | str,
            command_type=str,
        ),
    ] = 0.4
    label_delay: Annotated[
        NonNegativeInt,
        Flag("N", "A night's labels come when so many more are scored.", _REPLAY, "0 or more"),
    ] = 1
    audit: Annotated[
        Share | None, Flag("SHARE", "As for score. 1 labels every row.", _REPLAY, SHARE)
    ] = None
    retrain_every: Annotated[
        PositiveInt, Flag("N", "Nights between new models.", _REPLAY, "a whole number from 1")
    ] = 7
    overwrite: Overwrite = False
    training: TrainingOptions
    files: FileOptions
    cluster: ClusterOptions

    @model_validator(mode="after")
    def _replayable(self) -> Self:
        if not self.training.time:
            raise InputError("Give --time, the column that puts the rows in order.")
        if self.training.labels:
            raise InputError("A backtest makes its own late labels. Give a table with all of them.")
        return self

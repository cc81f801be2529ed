"""The options of `report`."""

from typing import Annotated, Self

from pydantic import model_validator

from ...errors import InputError
from .base import Flag, Options
from .shared import (
    SHARE,
    Address,
    FileOptions,
    OptionalText,
    Share,
    Switch,
    optional_path_flag,
    path_flag,
)

Result = Annotated[Address, path_flag("OUT", "The result folder of `score`.", is_argument=True)]
Labels = Annotated[OptionalText, optional_path_flag("DATA", "A table with labels that came later.")]


def check_late_labels(labels: str | None, on: str | None) -> None:
    if bool(labels) != bool(on):
        raise InputError(
            "--labels and --on go together: the table with the labels, and the column that it "
            "shares with the rows."
        )


class ReportOptions(Options):
    out: Result
    labels: Labels = None
    on: Annotated[
        OptionalText, Flag("COL", "The id, a kept column or row_id, to join the labels on.")
    ] = None
    add: Annotated[
        Switch, Flag(None, "Keep the labels of earlier joins, for rows that get no new one.")
    ] = False
    min_accuracy: Annotated[
        Share | None, Flag("X", "Exit with 3 if fewer predictions are right.", expects=SHARE)
    ] = None
    files: FileOptions

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_late_labels(self.labels, self.on)
        if self.add and not self.labels:
            raise InputError("--add needs the labels to add: give --labels and --on.")
        return self

"""The options of `report`."""

from typing import Annotated, Self

from pydantic import model_validator

from ...errors import InputError
from .base import Flag, Options
from .gates import ReportGates
from .shared import (
    Address,
    FileOptions,
    OptionalText,
    Switch,
    optional_path_flag,
    path_flag,
)

Result = Annotated[Address, path_flag("OUT", "The result folder of `score`.", is_argument=True)]
Labels = Annotated[OptionalText, optional_path_flag("DATA", "A table with labels that came later.")]
On = Annotated[OptionalText, Flag("COL", "The column to join those labels on.")]
Classes = Annotated[
    OptionalText,
    optional_path_flag("FILE", "A table of the classes: class, and any of same_as, group, rank."),
]


def check_late_labels(labels: str | None, on: str | None) -> None:
    if bool(labels) != bool(on):
        raise InputError(
            "--labels and --on go together: the table with the labels, and the column that it "
            "shares with the rows."
        )


class ReportOptions(Options):
    """Score a finished night against labels that came later, and refresh its report."""

    out: Result
    labels: Labels = None
    on: Annotated[
        OptionalText, Flag("COL", "The id, a kept column or row_id, to join the labels on.")
    ] = None
    add: Annotated[Switch, Flag(None, "Add to the earlier labels. This is the default.")] = False
    replace: Annotated[
        Switch, Flag(None, "Count only these labels, and move the earlier to replaced_labels/.")
    ] = False
    gates: ReportGates
    files: FileOptions
    classes: Classes = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_late_labels(self.labels, self.on)
        if self.add and self.replace:
            raise InputError("Give --add or --replace, not both.")
        if (self.add or self.replace) and not self.labels:
            raise InputError("--add and --replace need labels: give --labels and --on.")
        return self

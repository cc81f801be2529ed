"""The options of `compare`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .base import Flag, Options
from .report import Classes, Labels, On, check_late_labels
from .shared import Data, FileOptions, ModelFolder, OptionalText, Switch, optional_path_flag

NEWEST = "newest"


class CompareOptions(Options):
    """Set a candidate against the current model. Exit with 3 unless it is better."""

    data: Data
    model: ModelFolder
    candidate: Annotated[
        str,
        Field(min_length=1),
        Flag(
            "ID",
            f"The version to set against the current one, or {NEWEST}.",
            expects="a model's id",
        ),
    ]
    promote: Annotated[Switch, Flag(None, "Make the candidate current if it is better.")] = False
    label: Annotated[
        OptionalText, Flag("COL", "The column that holds the class; by default as in training.")
    ] = None
    labels: Labels = None
    on: On = None
    files: FileOptions
    costs: Annotated[
        OptionalText, optional_path_flag("FILE", "Also show what each model's actions would cost.")
    ] = None
    classes: Classes = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_late_labels(self.labels, self.on)
        return self

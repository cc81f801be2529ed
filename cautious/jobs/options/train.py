"""The options of `train`, and those that shape a model in `evaluate` too."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...errors import InputError
from .base import Flag, Options
from .shared import (
    ClusterOptions,
    Data,
    FileOptions,
    Label,
    ModelFolder,
    Names,
    Switch,
    names_flag,
)

_COLUMNS, _TRAINING = "Columns", "Training"
_LEVEL = "a level between 0 and 1, such as 0.95"
Level = Annotated[float, Field(gt=0, lt=1)]
Caution = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class TrainingOptions(Options):
    id: Annotated[
        str | None, Flag("COL", "A column that names each row; no feature.", _COLUMNS)
    ] = None
    drop: Annotated[Names, names_flag("Leave a column out.", _COLUMNS)] = None  # type: ignore[assignment]
    group: Annotated[
        str | None, Flag("COL", "Keep rows with the same value here in one fold.", _COLUMNS)
    ] = None
    preset: Annotated[
        Literal["auto", "paper"],
        Flag(
            "auto|paper",
            "Tune by validation, or use the paper's settings.",
            _TRAINING,
            "auto or paper",
        ),
    ] = "auto"
    utility: Annotated[
        Literal["u65", "u80"],
        Flag("u65|u80", "The score that tuning aims at.", _TRAINING, "u65 or u80"),
    ] = "u65"
    caution: Annotated[
        Caution, Flag("X", "More gives more short lists.", _TRAINING, "a number above 0")
    ] = 1.0
    conformal: Annotated[
        Level | None,
        Flag("LEVEL", "Add sets with this guaranteed coverage, such as 0.95.", _TRAINING, _LEVEL),
    ] = None
    per_class: Annotated[
        Switch, Flag(None, "Guarantee that coverage for each class.", _TRAINING)
    ] = False
    seed: Annotated[
        int,
        Field(ge=0, lt=2**32),
        Flag(
            "N",
            "Seeds the folds and the features.",
            _TRAINING,
            "a whole number from 0 to 2**32 - 1",
        ),
    ] = 0

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.per_class and self.conformal is None:
            raise InputError("--per-class needs a level, such as --conformal 0.95.")
        return self


class TrainOptions(Options):
    data: Data
    label: Label
    model: ModelFolder
    training: TrainingOptions
    no_promote: Annotated[
        Switch, Flag(None, "Add the version, but leave the current one in use.")
    ] = False
    files: FileOptions
    cluster: ClusterOptions

"""The options of `train`, and those that shape a model in `evaluate` too."""

import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...errors import InputError
from .base import Flag, Options
from .report import Classes, Labels, On, check_late_labels
from .shared import (
    Address,
    ClusterOptions,
    Data,
    FileOptions,
    Names,
    OptionalText,
    PathLike,
    Switch,
    names_flag,
    optional_path_flag,
    path_flag,
)

CURRENT = "current"
_COLUMNS, _TRAINING = "Columns", "Training"
_LEVEL = "a level between 0 and 1, such as 0.95"
Level = Annotated[float, Field(gt=0, lt=1)]
Caution = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def _kinds_by_column(given: Any) -> Any:
    """From a mapping, or from what the command line gives."""
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        return given or {}
    kinds: dict[str, str] = {}
    for item in [given] if isinstance(given, str) else given:
        column, _, kind = str(item).rpartition("=")
        if not column:
            raise ValueError("no column")
        if kinds.setdefault(column, kind) != kind:
            raise InputError(f"--as makes '{column}' both {kinds[column]} and {kind}. Keep one.")
    return kinds


def _folder_or_hub_name(name: str | None) -> str | None:
    """A worker has another working directory."""
    if name and os.path.isdir(folder := os.path.expanduser(name)):
        return os.path.abspath(folder)
    return name


class TrainingOptions(Options):
    """Those that `--like` may supply default to None, so that it can tell which were given."""

    id: Annotated[
        str | None, Flag("COL", "A column that names each row; no feature.", _COLUMNS)
    ] = None
    drop: Annotated[Names, names_flag("Leave a column out.", _COLUMNS)] = None  # type: ignore[assignment]
    group: Annotated[
        str | None, Flag("COL", "Keep rows with the same value here in one fold.", _COLUMNS)
    ] = None
    preset: Annotated[
        Literal["auto", "paper"] | None,
        Flag(
            "auto|paper",
            "Tune by validation (the default), or use the paper's settings.",
            _TRAINING,
            "auto or paper",
        ),
    ] = None
    utility: Annotated[
        Literal["u65", "u80"] | None,
        Flag("u65|u80", "The score that tuning aims at; by default u65.", _TRAINING, "u65 or u80"),
    ] = None
    caution: Annotated[
        Caution | None,
        Flag("X", "More than 1 gives more short lists.", _TRAINING, "a number above 0"),
    ] = None
    conformal: Annotated[
        Level | None,
        Flag("LEVEL", "Add sets with this guaranteed coverage, such as 0.95.", _TRAINING, _LEVEL),
    ] = None
    per_class: Annotated[
        Switch, Flag(None, "Guarantee that coverage for each class.", _TRAINING)
    ] = False
    seed: Annotated[
        Annotated[int, Field(ge=0, lt=2**32)] | None,
        Flag(
            "N",
            "Seeds the folds and the features; by default 0.",
            _TRAINING,
            "a whole number from 0 to 2**32 - 1",
        ),
    ] = None
    column_kinds: Annotated[
        dict[str, Literal["number", "category", "text", "date"]],
        BeforeValidator(_kinds_by_column),
        Flag(
            "COL=KIND",
            "Take a column as a number, category, text or date. Repeatable.",
            _COLUMNS,
            "COL=KIND, where KIND is number, category, text or date",
            name="--as",
            accepts=dict[str, str] | list[str] | str | None,
            command_type=list[str] | None,
        ),
    ] = None  # type: ignore[assignment]
    time: Annotated[
        OptionalText, Flag("COL", "Test on the latest rows by this column.", _COLUMNS)
    ] = None
    scores: Annotated[
        OptionalText,
        Flag(
            "PREFIX", "Columns named PREFIX + class hold another model's probabilities.", _COLUMNS
        ),
    ] = None
    text_encoder: Annotated[
        OptionalText,
        AfterValidator(_folder_or_hub_name),
        Flag(
            "NAME",
            "A sentence encoder: its name on the Hugging Face hub, or a folder.",
            _TRAINING,
            accepts=PathLike | None,
        ),
    ] = None
    labels: Labels = None
    on: On = None
    accept_accuracy: Annotated[
        Level | None,
        Flag("X", "Add accept, for rows that are right at least this often.", _TRAINING, _LEVEL),
    ] = None
    no_held_out: Annotated[
        Switch, Flag(None, "Skip the repeated fit that gives the held-out figures.", _TRAINING)
    ] = False
    weight: Annotated[
        OptionalText, Flag("COL", "How much each row counts; no feature.", _COLUMNS)
    ] = None
    classes: Classes = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.per_class and self.conformal is None:
            raise InputError("--per-class needs a level, such as --conformal 0.95.")
        check_late_labels(self.labels, self.on)
        return self


class ModelOptions(Options):
    """What `train` and `retrain` share. `--like` may supply the label, and as the model comes after
    it in a call, that has a default too."""

    data: Data
    label: Annotated[
        str,
        Flag("COL", "The column that holds the class; needed without --like.", by_position=True),
    ] = ""
    model: Annotated[Address, path_flag("DIR", "The model folder; needed.", by_position=True)] = ""
    training: TrainingOptions
    no_promote: Annotated[
        Switch, Flag(None, "Add the version, but leave the current one in use.")
    ] = False
    files: FileOptions
    cluster: ClusterOptions

    @model_validator(mode="after")
    def _has_a_folder(self) -> Self:
        if not self.model:
            raise InputError("Give --model, the model folder.")
        return self


class TrainOptions(ModelOptions):
    """Train a model on labelled rows, and make it the current one in its folder."""

    promote: Annotated[
        Switch, Flag(None, "Make the version current, even if it is worse or loses a column.")
    ] = False
    like: Annotated[
        OptionalText,
        Flag(f"ID|{CURRENT}", "Take every option that is not given from that version."),
    ] = None
    suspects: Annotated[
        OptionalText,
        optional_path_flag("FILE", "Write the rows whose labels are likely wrong, worst first."),
    ] = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.promote and self.no_promote:
            raise InputError("Give --promote or --no-promote, not both.")
        if not self.label and self.like is None:
            raise InputError("Give --label, the column that holds the class, or --like current.")
        return self

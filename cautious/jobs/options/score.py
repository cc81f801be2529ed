"""The options of `score`."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from ...errors import InputError
from ...io.locations import Location
from .base import Flag, Options
from .gates import PANEL, ScoreGates
from .publishing import PublishOptions
from .report import Classes
from .shared import (
    SHARE,
    ClusterOptions,
    Data,
    FileOptions,
    ModelFolder,
    Names,
    OptionalText,
    Out,
    Overwrite,
    Share,
    Switch,
    names_flag,
    optional_path_flag,
)
from .train import Caution, Level

PLACEHOLDER = "{day}"
_SCORING, _NIGHTLY = "Scoring", "Nightly runs"


def _as_day(day: Any) -> Any:
    """pydantic by itself would read digits as a Unix time."""
    if isinstance(day, datetime.datetime):
        return day.date()
    return datetime.date.fromisoformat(str(day)) if isinstance(day, str | int) else day


def _without_secret(marker: str | None) -> str | None:
    if marker and "://" in marker:
        Location.parse(marker)
    return marker


class ScoreOptions(Options):
    """Give each row one class or a short list. A rerun goes on where the last one stopped."""

    data: Data
    model: ModelFolder
    out: Out
    model_id: Annotated[
        OptionalText, Flag("ID", "Use this version, not the current one.", _SCORING)
    ] = None
    keep: Annotated[Names, names_flag("Copy an input column to the result.", _SCORING)] = None  # type: ignore[assignment]
    detail: Annotated[
        Literal["sets", "preorder", "pairs"],
        Flag(
            "sets|preorder|pairs",
            "How much to write. sets is the fastest.",
            _SCORING,
            "sets, preorder or pairs",
        ),
    ] = "preorder"
    prove_optimal: Annotated[
        Switch, Flag(None, "Lift the search budget above 12 classes.", _SCORING)
    ] = False
    csv: Annotated[
        Switch, Flag(None, "Also write predictions.csv, for a spreadsheet.", _SCORING)
    ] = False
    overwrite: Overwrite = False
    day: Annotated[
        datetime.date | None,
        BeforeValidator(_as_day),
        Flag(
            "YYYY-MM-DD",
            "Fills {day} in paths, and the day column.",
            _NIGHTLY,
            "a date such as 2026-12-01",
            accepts=datetime.date | str | None,
            command_type=str | None,
        ),
    ] = None
    wait_for: Annotated[
        OptionalText,
        AfterValidator(_without_secret),
        Flag("FILE", "Wait for this marker in the input's folder.", _NIGHTLY),
    ] = None
    wait_minutes: Annotated[
        float, Field(ge=0), Flag("X", "The time limit of --wait-for.", _NIGHTLY, "0 or more")
    ] = 120
    files: FileOptions
    caution: Annotated[
        Caution | None,
        Flag(
            "X", "Overrides the model's. More gives more short lists.", _SCORING, "a number above 0"
        ),
    ] = None
    probabilities: Annotated[Switch, Flag(None, "Add each class's probability.", _SCORING)] = False
    costs: Annotated[
        OptionalText,
        optional_path_flag("FILE", "Add the action of least expected cost.", _SCORING),
    ] = None
    cost_scale: Annotated[
        OptionalText, Flag("COL", "Multiply each row's costs by this column.", _SCORING)
    ] = None
    because: Annotated[
        PositiveInt | None,
        Flag(
            "N",
            "Add the N columns that weighed most. It is slow.",
            _SCORING,
            "a whole number from 1",
        ),
    ] = None
    accept_accuracy: Annotated[
        Level | None,
        Flag("X", "Promise this instead of the model's level.", _SCORING, "a level such as 0.95"),
    ] = None
    by: Annotated[Names, names_flag("Give the figures for each value of a column.", _SCORING)] = (
        None  # type: ignore[assignment]
    )
    audit: Annotated[
        Share | None,
        Flag("SHARE", "Mark this random share of the rows for people to label.", _NIGHTLY, SHARE),
    ] = None
    follow: Annotated[
        OptionalText,
        optional_path_flag(
            "RESULTS", "Where the earlier nights are, if not beside --out.", _NIGHTLY
        ),
    ] = None
    no_follow: Annotated[
        Switch, Flag(None, "Learn nothing from the labels of earlier nights.", _NIGHTLY)
    ] = False
    classes: Classes = None
    gates: ScoreGates
    ignore_drift: Annotated[Names, names_flag("Let this column drift.", PANEL)] = None  # type: ignore[assignment]
    cluster: ClusterOptions
    publishing: PublishOptions

    @model_validator(mode="after")
    def _can_follow(self) -> Self:
        if self.follow and self.no_follow:
            raise InputError("Give --follow or --no-follow, not both.")
        if self.follow and not self.day:
            raise InputError("--follow needs --day, to tell which nights are earlier.")
        return self

    @model_validator(mode="after")
    def _has_costs_to_scale(self) -> Self:
        if self.cost_scale and not self.costs:
            raise InputError("--cost-scale needs --costs, the costs for an amount of 1.")
        return self

    def with_day(self, address: str) -> str:
        if PLACEHOLDER in address and self.day is None:
            raise InputError(
                f"{Location.parse(address)} has {PLACEHOLDER} in it. Give a date with --day."
            )
        return address.replace(PLACEHOLDER, str(self.day))

    def location(self, address: str) -> Location:
        """Where one of these options' paths leads tonight."""
        return Location.parse(self.with_day(address))

    def locations(self) -> tuple[Location, Location, Location]:
        """The input, the model folder and the result folder."""
        return self.location(self.data), self.location(self.model), self.location(self.out)

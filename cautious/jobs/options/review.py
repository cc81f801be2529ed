"""The options of `review`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from ...errors import InputError
from ...io.locations import Location
from .base import Flag, Options
from .explain import MovedData, MovedModel
from .report import Result
from .shared import OptionalText, path_flag

MAX_PICKS = 10_000


def _within_limit(budget: int | None) -> int | None:
    if budget is not None and not 1 <= budget <= MAX_PICKS:
        raise InputError(f"--budget must be from 1 to {MAX_PICKS:,} rows, not {budget:,}.")
    return budget


def _csv_or_parquet(to: str | None) -> str:
    if to is None:
        raise InputError("Give --to FILE, a new .csv or .parquet file for the rows.")
    if not (target := Location.parse(to)).name.lower().endswith((".csv", ".parquet")):
        raise InputError(f"--to takes a file that ends in .csv or .parquet, not {target}.")
    return to


class ReviewOptions(Options):
    """Write the rows that people should look at, with an empty label column."""

    out: Result
    budget: Annotated[
        int | None,
        AfterValidator(_within_limit),
        Flag("N", "How many rows can be looked at. Not with --aim audit.", by_position=True),
    ] = None
    to: Annotated[
        OptionalText,
        AfterValidator(_csv_or_parquet),
        path_flag("FILE", "A new .csv or .parquet file. Required.", by_position=True),
    ] = None
    aim: Annotated[
        Literal["learn", "errors", "audit"],
        Flag(
            "learn|errors|audit",
            "The rows that would teach the most, those most likely to be wrong, or all that "
            "people should see.",
            expects="learn, errors or audit",
        ),
    ] = "learn"
    data: MovedData = None
    model: MovedModel = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.aim == "audit" and self.budget is not None:
            raise InputError(
                "--aim audit takes no --budget, since a part of the audit rows is no fair sample. "
                "For fewer of them, score with a smaller --audit."
            )
        if self.aim != "audit" and self.budget is None:
            raise InputError(f"--aim {self.aim} needs --budget N, the number of rows to pick.")
        return self

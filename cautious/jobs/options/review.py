"""The options of `review`."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from ...errors import InputError
from ...io.locations import Location
from .base import Flag, Options
from .report import Result
from .shared import Address, path_flag

MAX_PICKS = 10_000


def _within_limit(budget: int) -> int:
    if not 1 <= budget <= MAX_PICKS:
        raise InputError(f"--budget must be from 1 to {MAX_PICKS:,} rows, not {budget:,}.")
    return budget


def _csv_or_parquet(to: str) -> str:
    if not (target := Location.parse(to)).name.lower().endswith((".csv", ".parquet")):
        raise InputError(f"--to takes a file that ends in .csv or .parquet, not {target}.")
    return to


class ReviewOptions(Options):
    out: Result
    budget: Annotated[
        int, AfterValidator(_within_limit), Flag("N", "How many rows can be looked at.")
    ]
    to: Annotated[
        Address, AfterValidator(_csv_or_parquet), path_flag("FILE", "A new .csv or .parquet file.")
    ]
    aim: Annotated[
        Literal["learn", "errors"],
        Flag(
            "learn|errors",
            "The rows that would teach the most, or those most likely to be wrong.",
            expects="learn or errors",
        ),
    ] = "learn"

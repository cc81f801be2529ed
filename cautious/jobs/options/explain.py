"""The options of `explain`."""

from typing import Annotated, Self

from pydantic import model_validator

from ...errors import InputError
from ...io.locations import Location
from .base import Flag, Options
from .report import Result
from .shared import OptionalText, optional_path_flag

MovedData = Annotated[
    OptionalText, optional_path_flag("DATA", "The night's input, if it was moved.")
]
MovedModel = Annotated[
    OptionalText, optional_path_flag("DIR", "The model folder, if it was moved.")
]


class ExplainOptions(Options):
    """Say why one row got its answer, by column and by class."""

    out: Result
    row: Annotated[int | None, Flag("ROW_ID", "The row's row_id.")] = None
    where: Annotated[
        str | None, Flag("COL=VALUE", "The one row with this value, such as id=17.")
    ] = None
    draw: Annotated[
        OptionalText, optional_path_flag("FILE", "Draw the preorder in this SVG file.")
    ] = None
    data: MovedData = None
    model: MovedModel = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.row is None) == (self.where is None):
            raise InputError("Name the row with either --row ROW_ID or --where COL=VALUE.")
        if self.draw and not (picture := Location.parse(self.draw)).name.lower().endswith(".svg"):
            raise InputError(
                f"--draw writes SVG, so give it a file that ends in .svg, not {picture}."
            )
        return self

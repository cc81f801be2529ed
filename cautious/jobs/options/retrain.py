"""The options of the `retrain` flow."""

from typing import Annotated

from pydantic import Field

from .base import Flag
from .shared import OptionalText, optional_path_flag
from .train import CURRENT, ModelOptions

NONE = "none"


class RetrainOptions(ModelOptions):
    compare_days: Annotated[
        int,
        Field(ge=1),
        Flag("N", "Hold out this many of the newest days, to compare on.", expects="1 or more"),
    ] = 7
    compare_data: Annotated[
        OptionalText, optional_path_flag("DATA", "Hold out this table instead.")
    ] = None
    like: Annotated[
        str, Flag(f"ID|{CURRENT}|{NONE}", "Take every option that is not given from that version.")
    ] = CURRENT

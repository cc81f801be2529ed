"""The options that send a night's predictions to a database."""

from typing import Annotated, Self

from pydantic import model_validator

from ...errors import InputError
from ...io.locations import Location
from .base import Flag, Options
from .shared import DATABASE, OptionalText, optional_path_flag

DEFAULT_TABLE = "cautious_predictions"


class PublishOptions(Options):
    publish: Annotated[
        OptionalText,
        optional_path_flag(
            "ADDRESS", "Copy a night that passed to postgresql://HOST/DB.", DATABASE
        ),
    ] = None
    publish_table: Annotated[
        OptionalText, Flag("NAME", f"Its table; by default {DEFAULT_TABLE}.", DATABASE)
    ] = None

    @model_validator(mode="after")
    def _names_a_database(self) -> Self:
        if self.publish and not Location.parse(self.publish).is_database:
            raise InputError("--publish takes an address such as postgresql://USER@HOST/DB.")
        if self.publish_table and not self.publish:
            raise InputError("--publish-table needs --publish, the address of its database.")
        return self

"""The types and the options that several commands share."""

import os
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ...io.options import TextOptions
from .base import Flag, Options

PathLike = str | os.PathLike[str]


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_names(names: Iterable[str] | str | int | None) -> Any:
    if isinstance(names, str | int):
        return [names]
    return list(dict.fromkeys(names)) if isinstance(names, Iterable) else names or []


Switch = bool
Address = Annotated[str, BeforeValidator(_as_text)]
OptionalText = Annotated[str | None, BeforeValidator(_as_text)]
Names = Annotated[list[str], BeforeValidator(_as_names)]
Share = Annotated[float, Field(ge=0, le=1)]
SHARE = "a share from 0 to 1, such as 0.5"


def path_flag(metavar: str, help: str, panel: str | None = None, **more: Any) -> Flag:
    """For an `Address`."""
    return Flag(metavar, help, panel, "a path", accepts=PathLike, is_path=True, **more)


def optional_path_flag(metavar: str, help: str, panel: str | None = None) -> Flag:
    """For an `OptionalText` that holds a path."""
    return Flag(metavar, help, panel, "a path", accepts=PathLike | None, is_path=True)


def names_flag(help: str, panel: str | None = None) -> Flag:
    """For `Names`, whose default is None."""
    return Flag("COL", f"{help} Repeatable.", panel, "column names", accepts=list[str] | str | None)


Data = Annotated[
    Address,
    path_flag(
        "DATA",
        "A table: a file, a folder, a glob, a cloud's address or a database.",
        is_argument=True,
    ),
]
Label = Annotated[str, Flag("COL", "The column that holds the class.")]
ModelFolder = Annotated[Address, path_flag("DIR", "The model folder.")]
Out = Annotated[Address, path_flag("DIR", "The result folder.")]
Overwrite = Annotated[Switch, Flag(None, "Replace another result there.")]

DATABASE = "Database"
_FILES = "Files whose form cannot be told"


class FileOptions(Options):
    no_header: Annotated[
        Switch, Flag(None, "Name the columns column_0, column_1 and so on.", _FILES)
    ] = False
    skip_rows: Annotated[int | None, Flag("N", "Lines above the header.", _FILES)] = None
    delimiter: Annotated[str | None, Flag("C", "The sign between fields.", _FILES)] = None
    decimal: Annotated[str | None, Flag("C", "The decimal sign.", _FILES)] = None
    encoding: Annotated[str | None, Flag("NAME", "Such as utf-8 or cp1252.", _FILES)] = None
    sheet: Annotated[
        OptionalText,
        Flag(
            "NAME",
            "An Excel sheet, by name or number; by default the first.",
            _FILES,
            accepts=str | int | None,
        ),
    ] = None

    query: Annotated[
        OptionalText,
        Flag(
            "SQL",
            "The rows to read from postgresql://HOST/DB. {day} is the night's date.",
            DATABASE,
        ),
    ] = None

    @property
    def text(self) -> TextOptions:
        return TextOptions(**self.model_dump(exclude={"query"}))

    @model_validator(mode="after")
    def _readable(self) -> Self:
        _ = self.text
        return self


class ClusterOptions(Options):
    """The arguments of `Cluster`, which checks them: `Cluster(**dict(options.cluster))`."""

    workers: Annotated[
        int | None, Flag("N", "Local worker processes; by default one for each core.", "Cluster")
    ] = None
    scheduler: Annotated[
        str | None, Flag("ADDRESS", "Join this Dask scheduler instead.", "Cluster")
    ] = None
    client: Any = None  # a `distributed.Client`

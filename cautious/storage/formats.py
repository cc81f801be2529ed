"""Reading the files of our folders, with clear errors for newer and damaged ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from ..io.locations import Location

FORMAT = 1


@cache
def package_version() -> str:
    return version("cautious")


class DamagedError(InputError):
    """A file of ours is missing, or is not as we wrote it."""


def damaged(file: Location, cause: str, remedy: str) -> DamagedError:
    return DamagedError(f"{file} is damaged: {cause}. {remedy}")


@contextmanager
def reading_parquet(file: Location, remedy: str) -> Iterator[pq.ParquetFile]:
    """Open one of our tables. Whatever the block then finds wrong with it is reported as damage."""
    try:
        content = file.read_bytes()  # first, so that a failing disk is never taken for damage
    except FileNotFoundError:
        raise DamagedError(f"{file} is missing. {remedy}") from None
    try:
        yield pq.ParquetFile(pa.BufferReader(content))
    except (pa.ArrowException, OSError, LookupError, TypeError, ValueError):
        raise damaged(file, "it is not the table that was written", remedy) from None


def read_document(
    file: Location, keys: tuple[str, ...], remedy: str, newest: int = FORMAT
) -> dict[str, Any]:
    """Read a JSON object that has our format number and `keys`."""
    try:
        document = file.read_json()
    except FileNotFoundError:
        raise InputError(f"{file} is missing. {remedy}") from None
    except ValueError:
        raise damaged(file, "it is not valid JSON", remedy) from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise damaged(file, "it has no format number", remedy)
    if document["format"] > newest:
        raise InputError(
            f"{file} has format {document['format']}, but cautious {package_version()} reads "
            f"formats up to {newest}. Upgrade cautious."
        )
    for key in keys:
        if key not in document:
            raise damaged(file, f"it lacks '{key}'", remedy)
    return document

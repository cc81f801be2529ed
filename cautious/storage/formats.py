"""Reading the JSON files of our folders, with clear errors for newer and damaged ones."""

from functools import cache
from importlib.metadata import version
from typing import Any

from ..errors import InputError
from ..io.locations import Location

FORMAT = 1


@cache
def package_version() -> str:
    return version("cautious")


def damaged(file: Location, cause: str, remedy: str) -> InputError:
    return InputError(f"{file} is damaged: {cause}. {remedy}")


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

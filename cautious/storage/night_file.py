"""Read and write `_report.json`, from which a night's page is drawn without model or input."""

from pydantic import ValidationError

from ..drift.night import Night
from ..io.locations import Location
from .formats import FORMAT, damaged, read_document

STORED_NIGHT = "_report.json"

_REMEDY = "Score the input again with --overwrite."


def read_night(file: Location) -> Night:
    try:
        return Night.model_validate(read_document(file, (), _REMEDY))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise damaged(file, f"'{place}' is missing or wrong", _REMEDY) from None


def write_night(file: Location, night: Night) -> None:
    file.write_json({"format": FORMAT, **night.model_dump(mode="json")}, compact=True)

"""The model folder: versions that never change, and a pointer to the one in use.

versions/<model_id>/arrays.npz    plain arrays
versions/<model_id>/model.json    everything else; written last, so it marks a whole version
current.json
"""

from __future__ import annotations

import hashlib
import io
import json
import re
import zipfile
from datetime import UTC, datetime
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, JsonValue, ValidationError
from typing_extensions import TypedDict

from ..errors import InputError
from ..io.locations import Address, Location
from .formats import FORMAT, damaged, package_version, read_document

if TYPE_CHECKING:
    from ..model.fitted import Model


MODEL_FORMAT = 3

_MODEL_ID = re.compile(r"[0-9a-f]{16}")
_REMEDY = "Restore it from a backup, train again, or pick another with `cautious models --use`."


class VersionFacts(TypedDict):
    """For people, and no part of a version's id."""

    data: str | None
    n_rows: int
    choice: str
    u65: float | None


class Version(BaseModel):
    """What `model.json` says of a version. The reader of its format makes sense of `state`."""

    format: Literal[1, 2, 3]
    model_id: str
    created: str
    state: JsonValue
    facts: VersionFacts


def save_model(model: Model, folder: Address, promote: bool = True, data: str | None = None) -> str:
    """Add the model as a version, unless the folder has it already, and return its id."""
    root = Location.parse(folder)
    check_model_folder(root)
    state, arrays = _format(MODEL_FORMAT).write(model)
    state = json.loads(json.dumps(state))  # hash what a reader will see
    model_id = _content_id(state, arrays)
    if not _is_whole(root, model_id):
        version = root / "versions" / model_id
        (version / "arrays.npz").write_bytes(_zipped(arrays))
        (version / "model.json").write_json(
            {
                "format": MODEL_FORMAT,
                "model_id": model_id,
                "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "cautious": package_version(),
                "facts": _facts(model, data),
                "state": state,
            }
        )
    if promote:
        _point_at(root, model_id)
    return model_id


def load_model(folder: Address, model_id: str | None = None) -> Model:
    """Load a version, by default the current one, and check it against its id."""
    root = Location.parse(folder)
    version, arrays = _read_whole(root, model_id or current_model_id(root))
    try:
        return _format(version.format).read(version.state, arrays)
    except (ValidationError, KeyError):
        file = root / "versions" / version.model_id / "model.json"
        raise damaged(file, f"it is not a model of format {version.format}", _REMEDY) from None


def check_model_folder(root: Location) -> None:
    """Refuse a place where a model cannot be added, or only by spoiling somebody's file."""
    if root.is_file():
        raise InputError(f"{root} is a file. Give a folder for the model.")
    if (root / "current.json").exists() and not list_model_ids(root):
        raise InputError(f"{root} has a current.json but no models. Give another folder.")


def has_current_model(root: Location) -> bool:
    return (root / "current.json").exists()


def current_model_id(folder: Address) -> str:
    root = Location.parse(folder)
    pointer = root / "current.json"
    if not pointer.exists():
        if known := list_model_ids(root):
            raise InputError(
                f"No model in {root} is current. Pick one with `cautious models {root} --use ID`. "
                f"It holds {', '.join(known)}."
            )
        raise InputError(f"There is no model in {root}. Make one with `cautious train`.")
    remedy = f"Write it anew with `cautious models {root} --use ID`."
    model_id = read_document(pointer, ("model_id",), remedy)["model_id"]
    if not _MODEL_ID.fullmatch(str(model_id)):
        raise damaged(pointer, "it names no model", remedy)
    return str(model_id)


def use_model(folder: Address, model_id: str) -> None:
    """Make a version the current one, if it is whole."""
    root = Location.parse(folder)
    _read_whole(root, model_id)
    _point_at(root, model_id)


def list_model_ids(root: Location) -> list[str]:
    if not (root / "versions").is_folder():
        return []
    files = (root / "versions").files(recursive=True)
    names = [file.parent.name for file in files if file.name == "model.json"]
    return [name for name in names if _MODEL_ID.fullmatch(name)]


def read_version(folder: Address, model_id: str) -> Version:
    """Describe a version without reading its arrays."""
    root = Location.parse(folder)
    file = root / "versions" / model_id / "model.json"
    if not _MODEL_ID.fullmatch(model_id) or not file.exists():
        known = ", ".join(list_model_ids(root)) or "none"
        raise InputError(f"There is no model '{model_id}' in {root}. It holds {known}.")
    document = read_document(file, ("created", "state", "facts"), _REMEDY, MODEL_FORMAT)
    try:
        return Version.model_validate(document | {"model_id": model_id})
    except ValidationError as error:
        raise damaged(file, f"its '{error.errors()[0]['loc'][0]}' is malformed", _REMEDY) from None


def _format(number: int) -> ModuleType:
    """Imported late, since it loads the whole model and listing the versions needs none."""
    return import_module(".model_format_1" if number == 1 else ".model_format", __package__)


def _facts(model: Model, data: str | None) -> VersionFacts:
    figures = model.held_out_figures
    return {
        "data": data,
        "n_rows": model.profile.n_rows + model.profile.n_further_rows,
        "choice": model.choice["description"],
        "u65": figures["u65"] if figures else None,
    }


def _read_whole(root: Location, model_id: str) -> tuple[Version, dict[str, np.ndarray]]:
    version = read_version(root, model_id)
    file = root / "versions" / model_id / "arrays.npz"
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{file} is missing. {_REMEDY}") from None
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
    except MemoryError:
        raise
    except Exception:  # zipfile and NumPy raise a dozen kinds of error for damage
        raise damaged(file, "its arrays cannot be read", _REMEDY) from None
    if _content_id(version.state, arrays) != model_id:
        raise damaged(file.parent, "its content does not match its id", _REMEDY)
    return version, arrays


def _zipped(arrays: dict[str, np.ndarray]) -> memoryview:
    """As `np.savez_compressed`, but a large file's bytes, such as an encoder's, hardly shrink."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            is_file = array.dtype == np.uint8 and array.ndim == 1 and array.size > 4_000_000
            archive.compression = zipfile.ZIP_STORED if is_file else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getbuffer()


def _is_whole(root: Location, model_id: str) -> bool:
    try:
        _read_whole(root, model_id)
    except InputError:
        return False
    return True


def _point_at(root: Location, model_id: str) -> None:
    (root / "current.json").write_json({"format": FORMAT, "model_id": model_id})


def _content_id(state: JsonValue, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(state, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]

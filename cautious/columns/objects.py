"""The fields of nested objects: of a struct, a map, or the text that JSON or Python writes."""

import ast
import json
from collections import Counter
from contextlib import suppress
from functools import cached_property

import pyarrow as pa
from pydantic_core import from_json

from . import cells
from .chunks import Chunk

_WRITTEN = r"""(?s)\{\s*(?:["'].*)?\}"""
_SAMPLE_ROWS = 1_000


def holds_objects(chunk: Chunk) -> bool:
    kind = cells.flat_type(chunk.array.type)
    if kind != pa.string():
        return pa.types.is_struct(kind) or pa.types.is_map(kind)
    text = cells.trim(cells.flat(chunk.array))
    if not cells.matches(text, _WRITTEN).any():
        return False
    some = text.filter(~cells.is_blank(text))[:_SAMPLE_ROWS].to_pylist()
    return sum(isinstance(_parse(cell), dict) for cell in some) >= 0.9 * len(some)


class Objects:
    """Some rows of a column of objects, which are parsed once for all their fields."""

    def __init__(self, chunk: Chunk) -> None:
        self._array = cells.flat(chunk.array)

    def key_counts(self) -> Counter[str]:
        """In how many rows each field has a value."""
        if pa.types.is_struct(self._array.type):
            fields = zip(self._array.type.names, self._array.flatten(), strict=True)
            return Counter({key: len(values) - values.null_count for key, values in fields})
        filled = (cell.items() for cell in self._cells if isinstance(cell, dict))
        return Counter(key for items in filled for key, value in items if value is not None)

    def field(self, key: str) -> Chunk:
        """A cell that is no object stands for each of its fields, and is judged as one."""
        if pa.types.is_struct(self._array.type):
            at = self._array.type.get_field_index(key)
            return Chunk(pa.nulls(len(self._array)) if at < 0 else self._array.flatten()[at])
        values = (cell.get(key) if isinstance(cell, dict) else cell for cell in self._cells)
        return Chunk(pa.array(map(as_json, values), pa.string()), ".")

    @cached_property
    def _cells(self) -> list[object]:
        if pa.types.is_map(self._array.type):
            return [{str(k): v for k, v in cell or ()} for cell in self._array.to_pylist()]
        return [cell and _parse(cell) for cell in cells.tidy(self._array).to_pylist()]


def as_json(value: object) -> str | None:
    """A value as untyped text. Lists and objects are written as JSON."""
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    return None if value is None else str(value)


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _parse(cell: str) -> object:
    """The object that a text spells, or else the text."""
    for parse in (from_json, _python_literal):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(parsed := parse(cell), dict):
                return {str(key): value for key, value in parsed.items()}
    return cell


def _python_literal(cell: str) -> object:
    """What `DataFrame.to_csv` writes for a dict."""
    return ast.literal_eval(cell.replace(": nan", ": None"))

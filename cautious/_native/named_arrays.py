"""Dataclasses that save themselves as NumPy arrays, under names that each field declares."""

from collections.abc import Mapping
from dataclasses import MISSING, field, fields
from itertools import count, takewhile
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np

Arrays = dict[str, np.ndarray]


def stored(name: str, default: Any = MISSING) -> Any:
    """A field that is saved as `name`. That name is part of the model format, and the field's own
    is not. A field that is added later needs a `default`, which older models then get."""
    return field(default=default, metadata={"stored": name})


class NamedArrays:
    """For a dataclass of `stored` fields: arrays, numbers, strings, other such dataclasses, and
    tuples of those. None is left out. The annotations alone say what is built, never the file."""

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for part in fields(self):  # type: ignore[arg-type]
            arrays |= _pack(part.metadata["stored"], getattr(self, part.name))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        kinds, parts = get_type_hints(cls), {}
        for part in fields(cls):  # type: ignore[arg-type]
            name = part.metadata["stored"]
            if part.default is MISSING or _has(arrays, name):
                parts[part.name] = _unpack(kinds[part.name], name, arrays)
        return cls(**parts)


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The reverse of `prefixed`, for the arrays that have this prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def _pack(name: str, value: Any) -> Arrays:
    if value is None:
        return {}
    if isinstance(value, NamedArrays):
        return prefixed(name, value.to_arrays())
    if isinstance(value, tuple):
        parts = (_pack(f"{name}.{place}", item) for place, item in enumerate(value))
        return {key: array for part in parts for key, array in part.items()}
    return {name: np.asarray(value)}


def _unpack(kind: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    options = get_args(kind)
    if type(None) in options:
        return _unpack(options[0], name, arrays) if _has(arrays, name) else None
    if get_origin(kind) is tuple:
        items = takewhile(lambda item: _has(arrays, item), (f"{name}.{n}" for n in count()))
        return tuple(_unpack(options[0], item, arrays) for item in items)
    if kind is np.ndarray:
        # A copy if need be: compiled code is specialised for writable arrays.
        return np.require(arrays[name], requirements=["C", "W"])
    if issubclass(kind, NamedArrays):
        return kind.from_arrays(under(name, arrays))
    return kind(arrays[name].item())


def _has(arrays: Mapping[str, np.ndarray], name: str) -> bool:
    return name in arrays or any(key.startswith(f"{name}.") for key in arrays)

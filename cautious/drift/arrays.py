"""NumPy arrays of one dimension as fields of pydantic records."""

import base64
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator


def _read_doubles(stored: str | np.ndarray) -> np.ndarray:
    return np.frombuffer(base64.b64decode(stored), "<f8") if isinstance(stored, str) else stored


def _write_doubles(values: np.ndarray) -> str:
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


Integers = Annotated[
    np.ndarray,
    PlainValidator(lambda stored: np.asarray(stored, dtype=np.int64)),
    PlainSerializer(lambda values: values.tolist()),
]
# As Base64, since JSON has neither NaN nor infinity
Doubles = Annotated[np.ndarray, PlainValidator(_read_doubles), PlainSerializer(_write_doubles)]

"""Labels that are no class of the model: `new_classes.parquet`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from ..columns.wording import clip, listing, percent
from ..errors import quote
from .summaries import Stamp

NEW_CLASSES_FILE = "new_classes.parquet"
MAX_NEW_CLASSES = 100
_SCHEMA = pa.schema({"label": pa.string(), "n_rows": pa.int64(), "share": pa.float64()})


@dataclass(frozen=True)
class NewClass:
    label: str
    n_rows: int  # that have this label
    share: float  # of all rows, labelled or not; a lower bound where the labels are no fair sample

    @classmethod
    def largest(cls, found: Iterable[Self]) -> list[Self]:
        return sorted(found, key=lambda new: (-new.share, new.label))[:MAX_NEW_CLASSES]

    @classmethod
    def from_table(cls, table: pa.Table) -> list[Self]:
        return [cls(**row) for row in table.select(_SCHEMA.names).to_pylist()]


def new_classes_table(found: Sequence[NewClass], stamp: Stamp) -> pa.Table:
    table = pa.Table.from_pylist([vars(new) for new in found], _SCHEMA)
    return pa.table({name: table[name] for name in _SCHEMA.names} | stamp.columns(len(found)))


def advice(found: Sequence[NewClass]) -> str:
    """The end of a sentence, and a second one."""
    named = [f"{quote(clip(new.label))} ({percent(new.share)} of the rows)" for new in found]
    return (
        f"labels that the model does not know: {listing(named, 5)}. It can never give these "
        "answers, so train it again on the recent labels."
    )

"""Labels that are no class of the model: `new_classes.parquet`."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pyarrow as pa

from ..columns.class_table import ClassTable
from ..columns.labels import class_codes
from ..columns.wording import clip, listing, percent
from ..errors import quote
from ..io.records import schema_of

NEW_CLASSES_FILE = "new_classes.parquet"
MAX_NEW_CLASSES = 100
_MIN_RENAMED_ROWS = 3


@dataclass(frozen=True)
class NewClass:
    label: str
    n_rows: int  # that have this label
    share: float  # of all rows, labelled or not; a lower bound where the labels are no fair sample
    same_as: str | None = None  # the class that it looks like a new name of

    @classmethod
    def largest(cls, found: Iterable[Self]) -> list[Self]:
        return sorted(found, key=lambda new: (-new.share, new.label))[:MAX_NEW_CLASSES]

    @classmethod
    def pooled(cls, nights: Sequence[Sequence[Self]]) -> list[Self]:
        """Over several nights, each of which counts alike in the shares."""
        found: dict[str, Self] = {}
        for new in chain.from_iterable(nights):
            old = found.get(new.label, cls(new.label, 0, 0.0))
            n_rows, share = old.n_rows + new.n_rows, old.share + new.share / len(nights)
            found[new.label] = cls(new.label, n_rows, share, old.same_as or new.same_as)
        return cls.largest(found.values())

    @classmethod
    def from_table(cls, table: pa.Table) -> list[Self]:
        return [cls(**row) for row in table.select(schema_of(cls).names).to_pylist()]


def still_unknown(
    found: Sequence[NewClass], classes: pa.Array, table: ClassTable
) -> list[NewClass]:
    """Without those that a newer table of classes has explained since."""
    codes = class_codes(pa.array([new.label for new in found], "string"), classes, None, table)
    return [new for new, code in zip(found, codes, strict=True) if code < 0]


def former_name(predicted: Mapping[int, int], n_labelled: np.ndarray) -> int | None:
    """The class that an unknown label seems to have replaced, from how often its rows got each
    prediction. That class takes many of those rows, and is itself hardly a label any more."""
    n_rows = sum(predicted.values())
    code = max(sorted(predicted), key=predicted.__getitem__, default=None)
    if code is None or predicted[code] < max(_MIN_RENAMED_ROWS, n_rows / 3):
        return None
    return code if n_labelled[code] <= n_rows / 4 else None


def advice(found: Sequence[NewClass]) -> str:
    """The end of a sentence, and some more."""
    named = [f"{quote(clip(new.label))} ({percent(new.share)} of the rows)" for new in found]
    return (
        f"labels that the model does not know: {listing(named, 5)}. It can never give these "
        "answers, so train it again on the recent labels."
        + "".join(f" {hint}" for hint in rename_hints(found))
    )


def rename_hints(found: Sequence[NewClass]) -> list[str]:
    return [
        f"{quote(clip(new.label))} looks like a new name for {quote(clip(new.same_as))}. If it "
        f"is, add the line {quote(_line(new.same_as, new.label), 500)} under the header "
        "class,same_as in the file of --classes."
        for new in found
        if new.same_as is not None
    ][:5]


def _line(*names: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()

"""The accepted rows of each predicted class: the last columns of `by_class.parquet`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..decisions.audit import Checked
from .promise import RISK

_COLUMNS = ("n_accepted", "n_accepted_checked", "n_accepted_right")
# The promise is on all accepted rows together, so some classes are always a little under it.
_SHORTFALL = 0.1


class CheckedClass(NamedTuple):
    """Of the accepted rows with this prediction, those whose labels are a fair sample."""

    label: str
    n_checked: int
    n_right: int


def with_accepted(by_class: pa.Table, counts: np.ndarray | None) -> pa.Table:
    """`counts` is int (M, [accepted, checked, right]), or None for a model with no promise."""
    for at, name in enumerate(_COLUMNS):
        values = [None] * len(by_class) if counts is None else counts[:, at]
        by_class = by_class.append_column(name, pa.array(values, pa.int64()))
    return by_class


def checked_classes(by_class: pa.Table) -> list[CheckedClass]:
    """Empty for a result from before these columns."""
    if _COLUMNS[-1] not in by_class.column_names:
        return []
    columns = (by_class[name].to_pylist() for name in ("label", *_COLUMNS[1:]))
    return [
        CheckedClass(str(label), n, right) for label, n, right in zip(*columns, strict=True) if n
    ]


def weak_classes(nights: Iterable[Sequence[CheckedClass]], promise: float) -> list[CheckedClass]:
    """Those far under the promise over these nights, and beyond chance; the most errors first."""
    n_checked: Counter[str] = Counter()
    n_right: Counter[str] = Counter()
    for night in nights:
        for own in night:
            n_checked[own.label] += own.n_checked
            n_right[own.label] += own.n_right
    weak = [
        CheckedClass(label, n, n_right[label])
        for label, n in n_checked.items()
        if n_right[label] <= (promise - _SHORTFALL) * n
        if Checked(n, n_right[label]).chance(promise) < RISK / len(n_checked)
    ]
    return sorted(weak, key=lambda own: own.n_right - promise * own.n_checked)

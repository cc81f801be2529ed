"""Late labels for training, which holds its rows in memory and so can hold these too."""

import os
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ..columns import cells
from ..columns.labels import has_label
from ..columns.numbers import decimal_mark
from ..columns.passthrough import common_type, convert, own_type
from ..columns.wording import counted
from ..io.locations import Location
from ..io.options import TextOptions
from ..metrics import UNLABELLED
from .label_files import conflict_error, join_keys, key_type, no_match_error, read_labels


class _Index(NamedTuple):
    keys: pd.Index  # distinct
    codes: np.ndarray  # for each key, its class
    positions: np.ndarray  # for each label, its place in `keys`, or -1
    matched: np.ndarray  # for each key, whether a row asked for it


class LateLabels:
    """Gives training rows their labels by key, matched as `cautious report` matches them."""

    def __init__(self, tables: list[pa.Table], data: Location, on: str, label: str) -> None:
        self.data, self.on, self._label = data, on, label
        self._keys = [table.select(["key"]) for table in tables]
        self._classes, self._codes = _classes_and_codes(tables)
        self._indexes: dict[pa.DataType, _Index] = {}

    @classmethod
    def read(
        cls,
        data: str | os.PathLike[str] | Location,
        on: str,
        label: str,
        text_options: TextOptions | None = None,
    ) -> Self:
        """`data` is a table with the columns `on` and `label`, or results that keep late labels."""
        source = Location.parse(data)
        tables = read_labels(source, on, label, text_options or TextOptions())
        labelled = (table.filter(has_label(table["label"])) for table in tables)
        if not (filled := [table for table in labelled if len(table)]):
            raise no_match_error(source, on, label, 0, "of training")
        return cls(filled, source, on, label)

    def labels_for(self, keys: pa.Array | pa.ChunkedArray, decimal: str | None = None) -> pa.Array:
        """Each key's label, or null. `decimal` marks the keys as text from a CSV file."""
        kind = key_type(keys, decimal)
        if kind not in self._indexes:
            self._indexes[kind] = self._index(kind)
        index = self._indexes[kind]
        found = index.keys.get_indexer(_objects(join_keys(keys, kind, decimal)))
        index.matched[found[found >= 0]] = True
        codes = np.append(index.codes, UNLABELLED)[found]
        return self._classes.take(pa.array(codes, mask=codes == UNLABELLED))

    def weights_for(
        self, keys: pa.Array | pa.ChunkedArray, decimal: str | None = None
    ) -> np.ndarray:
        """How much each key's row counts. Labels from a table all count alike."""
        return np.ones(len(keys))

    def warnings(self) -> list[str]:
        """What the user should know once all rows have asked. Refuses a join with no match."""
        given = self._codes != UNLABELLED
        matched = np.zeros(len(given), dtype=bool)
        for index in self._indexes.values():
            matched |= np.append(index.matched, False)[index.positions]
        if not matched.any():
            raise no_match_error(self.data, self.on, self._label, int(given.sum()), "of training")
        if n_unmatched := int((given & ~matched).sum()):
            return [f"{counted(n_unmatched, 'label')} of {self.data} matched no training row."]
        return []

    def _index(self, kind: pa.DataType) -> _Index:
        parts = [join_keys(t.column(0), kind, decimal_mark(t.field(0))) for t in self._keys]
        codes = self._codes
        keys = _objects(cells.blank_out(pa.concat_arrays(parts), codes == UNLABELLED))
        positions, distinct = pd.factorize(keys)
        keyed = np.flatnonzero(positions >= 0)
        first = codes[keyed[np.unique(positions[keyed], return_index=True)[1]]]
        for row in keyed[first[positions[keyed]] != codes[keyed]][:1]:
            names = self._classes.take([first[positions[row]], codes[row]]).to_pylist()
            raise conflict_error(self.data, self.on, keys[row], *names)
        matched = np.zeros(len(distinct), dtype=bool)
        return _Index(pd.Index(distinct, dtype=object), first, positions, matched)


def _classes_and_codes(tables: list[pa.Table]) -> tuple[pa.Array, np.ndarray]:
    """In the labels' own type. Whether they suit as classes shows only beside the other rows'."""
    kind = common_type(own_type(table, "label", whole_as_integer=True) for table in tables)
    parts = [convert(t["label"], kind, decimal_mark(t.field("label")))[0] for t in tables]
    labels = cells.tidy(pa.concat_arrays(parts)) if kind == pa.string() else pa.concat_arrays(parts)
    classes, codes = cells.distinct(labels)
    return classes, np.where(cells.flags(labels.is_valid()), codes, UNLABELLED)


def _objects(keys: pa.Array) -> np.ndarray:
    return keys.to_numpy(zero_copy_only=False)

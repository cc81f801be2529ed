"""The rows of a large training input that are not held, as a worker reads them again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from ..columns.encoding import encode
from ..columns.labels import class_codes
from ..columns.numbers import decimal_mark
from ..columns.schema import Schema
from .gathering import Gathered, Reading, labelled_batches
from .sampling import SampleBounds
from .training_set import TrainingSet


@dataclass(frozen=True)
class RemainderInFiles:
    reading: Reading
    schema: Schema
    classes: pa.Array
    bounds: SampleBounds
    n_rows: int

    def is_readable(self) -> bool:
        return all(self.reading.files[at].location.exists() for at in (0, -1))

    def read(self, shard: int, n_shards: int) -> Iterator[TrainingSet]:
        classes = self.classes.to_numpy(zero_copy_only=False)
        for batch in labelled_batches(self.reading, Gathered()):
            is_own = batch.row_ids % n_shards == shard
            table, _, keys, weights = batch.only(
                is_own & self.bounds.leaves(batch.row_ids, batch.keys)
            )
            encoded, label = encode(self.schema, table), self.reading.find("--label", table)
            mark = decimal_mark(table.field(label))
            codes = class_codes(table[label], self.classes, mark, self.reading.class_table)
            usable = codes >= 0
            usable[list(encoded.errors)] = False
            times = -keys if self.bounds.by_time else None
            rows = TrainingSet(self.schema, encoded.rows, classes, codes, times=times)
            yield replace(rows, weights=weights).take(usable)

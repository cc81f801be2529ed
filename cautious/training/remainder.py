"""The rows of a large training input that are not held, as a worker reads them again."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from ..columns.encoding import encode
from ..columns.labels import class_codes
from ..columns.numbers import decimal_mark
from ..columns.schema import Schema
from ..io.files import SourceFile
from .gathering import Gathered, Reading, labelled_batches
from .training_set import TrainingSet


@dataclass(frozen=True)
class RemainderInFiles:
    files: list[SourceFile]
    reading: Reading
    schema: Schema
    classes: pa.Array
    key_limit: float
    n_rows: int

    def is_readable(self) -> bool:
        return all(file.location.exists() for file in (self.files[0], self.files[-1]))

    def read(self, shard: int, n_shards: int) -> Iterator[TrainingSet]:
        for table, row_ids, keys in labelled_batches(self.files, self.reading, Gathered()):
            table = table.filter((keys > self.key_limit) & (row_ids % n_shards == shard))
            encoded, label = encode(self.schema, table), self.reading.find("--label", table)
            codes = class_codes(table[label], self.classes, decimal_mark(table.field(label)))
            usable = codes >= 0
            usable[list(encoded.errors)] = False
            classes = self.classes.to_numpy(zero_copy_only=False)
            yield TrainingSet(self.schema, encoded.rows, classes, codes).take(usable)

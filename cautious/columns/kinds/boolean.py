"""True and false, in any usual spelling, as 1 and 0."""

import pyarrow as pa

from .. import numbers
from ..chunks import Chunk, Parsed
from ..schema import Column
from .sample import Sample, Verdict


def guess(sample: Sample) -> Verdict | None:
    if sample.types == {pa.bool_()} or sample.share("true|false") >= 0.95:
        return Column(
            sample.name, "boolean", optional=sample.is_nearly_empty(sample.filled.counts.sum())
        )
    return None


def read(column: Column, chunk: Chunk) -> Parsed:
    return numbers.read_booleans(chunk.array)

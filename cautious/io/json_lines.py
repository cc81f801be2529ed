"""Read JSON Lines as untyped text, like CSV.

Arrow's reader rounds long integers, takes ids such as 2026-01-05 for times, and fails as a whole on
one faulty line, on one word among numbers, and on a key that first appears late.
"""

import json
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
from pydantic import JsonValue
from pydantic_core import from_json

from ..errors import quote
from .files import SourceFile
from .lines import CUT, Lines
from .names import check_column_count
from .stored import Run, StoredTable
from .untyped import text_field

_Record = dict[str, JsonValue]
_BATCH_CELLS = 1 << 20


class JsonLinesTable(StoredTable):
    """The file is read twice, since any line may bring a new column."""

    def __init__(self, file: SourceFile, lines: Lines, reopen: Callable[[], Lines]) -> None:
        self.file, self._reopen = file, reopen
        self.warnings, self.incomplete = lines.warnings, lines.incomplete
        keys: _Record = {}
        for records, _ in _records(lines, _BATCH_CELLS):
            for record in records:
                keys.update(record)
            check_column_count(len(keys), file.path)
        self.schema = pa.schema(map(text_field, keys))

    def batches(self, positions: Sequence[int]) -> Iterator[Run]:
        schema = pa.schema(self.schema.field(at) for at in positions)
        for records, errors in _records(self._reopen(), _BATCH_CELLS // len(schema)):
            columns = [[_as_text(record.get(name)) for record in records] for name in schema.names]
            yield pa.table(columns, schema=schema), errors


def _records(lines: Lines, size: int) -> Iterator[tuple[list[_Record], dict[int, str]]]:
    """Runs of at most `size` objects. A faulty line gives an empty one, and its cause."""
    number = 0
    for block in iter(lines.block, ""):
        texts = block.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if texts[-1].strip(" \t\x1a") and _parse(texts[-1]) is None:  # it has no line end
            lines.incomplete.add(CUT)
        filled = [(at, text) for at, text in enumerate(texts, number + 1) if text.strip()]
        number += len(texts) - 1
        for start in range(0, len(filled), size):
            run = filled[start : start + size]
            records = [_parse(text) for _, text in run]
            errors = {
                row: f"line {at:,} is no JSON object: {quote(text, 120)}"
                for row, (at, text) in enumerate(run)
                if records[row] is None
            }
            yield [record or {} for record in records], errors


def _parse(line: str) -> _Record | None:
    try:
        record = from_json(line)
    except ValueError:
        # The slower parser takes half a surrogate pair, as a text cut inside an emoji has it.
        try:
            text = json.dumps(json.loads(line.lstrip("\ufeff"), strict=False), ensure_ascii=False)
            record = from_json(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        except (ValueError, RecursionError):
            return None
    return record if isinstance(record, dict) else None


def _as_text(value: JsonValue) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return repr(value) if type(value) in (int, float) else json.dumps(value, ensure_ascii=False)

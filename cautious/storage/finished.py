"""A finished result of `score`, and the way back to the model and the input that made it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from ..columns.cells import flat, quote, quote_all
from ..columns.encoding import encode
from ..columns.names import locate
from ..drift.night import Night
from ..errors import InputError
from ..io.batches import Batch
from ..io.files import SourceFile, find_files
from ..io.locations import Address, Location
from ..io.options import TextOptions
from ..io.reading import open_table
from ..nights.input.request import ORIGIN, Request
from ..nights.totals import own_columns
from .archived_input import find_again
from .manifest import read_scoring_manifest
from .models import load_model
from .night_file import STORED_NIGHT, read_night

if TYPE_CHECKING:
    from ..model.fitted import Model

# What `reread` needs of the rows of `predictions`
TO_REREAD = [*ORIGIN.names, "probability"]


class FinishedResult:
    """`data` and `model` say where the input and the model folder are, if they were moved."""

    def __init__(self, out: Address, data: str | None = None, model: str | None = None) -> None:
        self.out, self._data, self._models = Location.parse(out), data, model
        self.manifest = read_scoring_manifest(self.out)

    @cached_property
    def night(self) -> Night:
        return read_night(self.out / STORED_NIGHT)

    @property
    def label(self) -> str | None:
        """The label column of training, if the model knew it."""
        return self.night.facts.label

    @property
    def n_rows(self) -> int:
        """Without the rejected ones."""
        return self.manifest.summary["n_rows"]

    @cached_property
    def classes(self) -> pa.Array:
        return (self.out / "by_class.parquet").read_table(["label"])["label"].combine_chunks()

    @cached_property
    def model(self) -> Model:
        """As the night used it."""
        from ..model.following import taught  # `report` does without the model's code

        try:
            model = load_model(self._models or self.manifest.model, self.manifest.model_id)
        except InputError as error:
            raise InputError(
                f"The model that made {self.out} is gone or damaged. {error} If it was moved, "
                "give its folder with --model."
            ) from None
        if self.manifest.options.classes:
            model = model.with_class_table(self.night.facts.class_table)
        model = self.manifest.options.applied_to(model)
        return taught(model, self.manifest.followed.lesson) if self.manifest.followed else model

    @cached_property
    def schema(self) -> pa.Schema:
        """That of `predictions`."""
        with self.files("predictions")[0].open() as source:
            return pq.read_schema(source)

    @property
    def passthrough_columns(self) -> list[str]:
        """Those that came from the input: the id, the kept columns and the label."""
        ours = {*ORIGIN.names, *self.answer_columns}
        return [name for name in self.schema.names if name not in ours]

    @property
    def identifying_columns(self) -> list[str]:
        label = self.label
        others = [
            name for name in self.passthrough_columns if not label or name != self.column(label)
        ]
        return [*others, *ORIGIN.names]

    @property
    def answer_columns(self) -> list[str]:
        """Those that scoring wrote, which depend on its options."""
        return own_columns(self.schema.names)

    @property
    def strata_columns(self) -> list[str]:
        """Those that `strata_of` reads."""
        wanted = "prediction", "set_size", "accept", "audit"
        return [name for name in self.answer_columns if name in wanted]

    def key_column(self, on: str) -> str:
        """The column of `predictions` that `--on` names."""
        key = self.column(on)
        if key is None or key not in self.identifying_columns:
            raise InputError(
                f"The predictions in {self.out} have no column {quote(on)} to join on. They have "
                f"{quote_all(self.identifying_columns)}. Give one of those to --on, or score "
                "again with --keep."
            )
        return key

    def column(self, name: str) -> str | None:
        """What `predictions` calls a column, if it has it. The input's wins over one of ours."""
        names = self.schema.names
        found = locate(names, [f"input_{name}", name], str(self.out / "predictions"))
        return next((names[at] for at in found if at is not None), None)

    def files(self, table: str) -> list[Location]:
        names = sorted(name for name in self.manifest.files if name.startswith(f"{table}/"))
        return [self.out / name for name in names]

    def read(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """One of the result's tables in input order, a piece at a time."""
        return (file.read_table(columns) for file in self.files(table))

    def reread(self, wanted: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Pair rows of `predictions`, in input order, with their rows of the input as it is stored.

        They have the columns `TO_REREAD`. Only the files that hold them are opened, each once.
        """
        text = TypeAdapter(TextOptions).validate_python(self.manifest.options.text)
        expected = Request.for_model(self.model).expected
        parts = (part for table in wanted for part in _by_file(table))
        for path, own in groupby(parts, key=lambda part: part["source_file"][0].as_py()):
            file = self._find(self._sources[path])
            with open_table(file, text, expected, allow_incomplete=True) as table:
                for rows, stored in _pair(own, table.batches(range(len(table.names)))):
                    if file != self._sources[path]:
                        self._check_answers(rows, stored, file)
                    yield rows, stored

    def _find(self, scored: SourceFile) -> SourceFile:
        if self._data is None:
            with suppress(InputError):
                scored.check_unchanged()
                return scored
        is_there = self._data is None and scored.location.exists()
        among = find_files(scored.location) if is_there else self._moved_files
        if found := find_again(scored, self.manifest.input_digests.get(scored.path), among):
            return found
        if self._data is not None:
            raise InputError(
                f"No file of {self._data} has the content of {scored.path}, from which {self.out} "
                "was scored. Give --data that file as it was, neither packed nor converted."
            )
        raise InputError(
            f"The input {scored.path} {'has changed' if is_there else 'is gone'} since {self.out} "
            "was scored. If you have it as it was, give it with --data."
        )

    @cached_property
    def _moved_files(self) -> list[SourceFile]:
        return [] if self._data is None else find_files(self._data)

    def _check_answers(self, rows: pa.Table, stored: pa.Table, file: SourceFile) -> None:
        """A digest covers only parts of a large file, and older results have none."""
        encoded, recorded = encode(self.model.schema, stored), rows["probability"].to_numpy()
        left = np.arange(len(rows))
        # Older results have the fitted probabilities of far rows too.
        for answer in (self.model.probabilities, self.model.fitted_probabilities):
            gaps = np.abs(answer(encoded.rows[left]) - recorded[left, None]).min(axis=1)
            left = left[gaps > 1e-4]
        if len(left) or encoded.errors:
            raise InputError(
                f"{file.path} is not the input that {self.out} was scored from: its rows get other "
                "answers. Give --data that input as it was."
            )

    @cached_property
    def _sources(self) -> dict[str, SourceFile]:
        files = map(SourceFile.from_json, self.manifest.inputs)
        return {file.path: file for file in files}


def _pair(
    parts: Iterable[pa.Table], batches: Iterator[Batch]
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Walk one file's wanted rows and its batches in step."""
    batch = Batch(pa.table({}), 0, {})
    for part in parts:
        while len(part):
            rows = part["source_row"].to_numpy()
            while rows[0] >= batch.first_row + len(batch.table):
                batch = next(batches)
            here = int(np.searchsorted(rows, batch.first_row + len(batch.table)))
            yield part.slice(0, here), _take(batch.table, rows[:here] - batch.first_row)
            part = part.slice(here)


def _take(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Arrow cannot take rows from every layout. A field's metadata holds its decimal mark."""
    columns = [flat(column).take(rows) for column in table.columns]
    fields = [f.with_type(column.type) for f, column in zip(table.schema, columns, strict=True)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _by_file(table: pa.Table) -> Iterator[pa.Table]:
    ends = pc.run_end_encode(table["source_file"].cast(pa.string()).combine_chunks()).run_ends
    for start, end in zip([0, *ends.to_pylist()], ends.to_pylist(), strict=False):
        yield table.slice(start, end - start)

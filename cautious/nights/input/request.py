"""What scoring needs from each input file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import pyarrow as pa

from ...columns import cells
from ...columns.class_table import NO_TABLE, ClassTable
from ...columns.encoding import MISSING_FEATURE, find_features
from ...columns.names import locate, name_key, require
from ...columns.passthrough import type_from_text
from ...columns.schema import Schema
from ...io.options import TextOptions
from ...training.signatures import Signature

if TYPE_CHECKING:
    from ...model.fitted import Model

ORIGIN = pa.schema({"row_id": pa.int64(), "source_file": pa.string(), "source_row": pa.int64()})
ERROR = "error"


class Positions(NamedTuple):
    """Where one file has the features, and the id, kept and label columns that it has.

    An optional feature that the file lacks is at None.
    """

    features: list[int | None]
    passthrough: dict[str, int]

    @property
    def all(self) -> list[int]:
        return sorted(at for at in {*self.features, *self.passthrough.values()} if at is not None)


@dataclass(frozen=True)
class Request:
    """The features to encode and the columns to pass through to the result.

    `classes` has the label's own type. `reserved` are the names of the result's own columns.
    """

    schema: Schema
    classes: pa.Array
    label: str | None = None
    id: str | None = None
    id_type: pa.DataType | None = None
    keep: tuple[str, ...] = ()
    text: TextOptions = TextOptions()
    reserved: tuple[str, ...] = ()
    signatures: tuple[Signature, ...] = ()  # of the training files
    class_table: ClassTable = NO_TABLE
    cost_scale: str | None = None  # one of the columns that are passed through

    @classmethod
    def for_model(
        cls,
        model: "Model",
        keep: Sequence[str] = (),
        text: TextOptions | None = None,
        reserved: Sequence[str] = (),
    ) -> Self:
        classes = cells.flat(pa.array(model.classes))
        label = id = id_type = None
        signatures: tuple[Signature, ...] = ()
        if roles := model.roles:
            label, id = roles["label"], roles["id"]
            classes = classes.cast(type_from_text(roles["label_type"]))
            if roles["id_type"] is not None:
                id_type = type_from_text(roles["id_type"])
            signatures = tuple(Signature(*stored) for stored in roles["signatures"])
        always = {name_key(name) for name in (id, label) if name is not None}
        return cls(
            model.schema,
            classes,
            label,
            id,
            id_type,
            tuple(name for name in dict.fromkeys(keep) if name_key(name) not in always),
            text or TextOptions(),
            tuple(reserved),
            signatures,
            model.class_table,
        )

    @property
    def expected(self) -> list[str]:
        """The names by which a text file's header is found."""
        return self.schema.inputs if self.id is None else [*self.schema.inputs, self.id]

    @property
    def passthrough(self) -> list[str]:
        return [name for name in (self.id, *self.keep, self.label) if name is not None]

    def output_name(self, name: str) -> str:
        """The name of an input column in the result. Case is no difference, since SQL sees none."""
        ours = {*map(name_key, self.reserved), *ORIGIN.names, ERROR}
        if name_key(name) not in ours:
            return name
        taken = ours | set(map(name_key, self.passthrough))
        while name_key(name) in taken:
            name = f"input_{name}"
        return name

    def find_in(self, names: Sequence[str], where: str) -> Positions:
        """Find the columns in one file, and refuse it if it lacks one that is not optional."""
        remedy = MISSING_FEATURE
        if not self.schema.named:
            remedy = (
                "The model was fitted on an array, so its features are column_0, column_1 and so "
                "on. Rename the columns, or fit on a DataFrame."
            )
        features = find_features(self.schema, names, where, remedy)
        if all(position is None for position in features):
            remedy = "The model needs at least one of its features."
            require(names, self.schema.inputs, where, remedy)
        found = {}
        if self.id is not None:
            remedy = "The model was trained with it as --id, so every input needs it."
            found[self.id] = require(names, [self.id], where, remedy)[0]
        remedy = "Every file needs the columns of --keep, --by and --cost-scale."
        for name in self.keep:
            found[name] = require(names, [name], where, remedy)[0]
        if self.label is not None:
            position = locate(names, [self.label], where)[0]
            if position is not None and position not in features:
                found[self.label] = position
        return Positions(features, found)

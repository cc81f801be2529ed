"""Find the classes in a label column, and match later labels to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..metrics import UNKNOWN, UNLABELLED
from . import cells, numbers, passthrough
from .kinds.sample import MIN_ROWS

# Other spellings of "no value", such as NA and None, can be the names of classes.
_NEVER_A_CLASS = ("", "#n/a", "<na>", "\\n")


class Labels(NamedTuple):
    """The sorted classes in the label's own type, and each row's index into them."""

    classes: pa.Array
    codes: np.ndarray
    warnings: list[str]


def has_label(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    values, index = cells.distinct(column)
    return ~cells.is_blank(cells.tidy(values), _NEVER_A_CLASS)[index]


def learn_labels(
    tables: Sequence[pa.Table], leading: Sequence[pa.Table], name: str, where: str
) -> Labels:
    """Learn from the column `name` of tables in which every row `has_label`.

    The labels take the type that they have in the `leading` tables, if all fit it.
    """
    for deciding in (leading, tables):
        kind = _common_label_type(deciding, name, where)
        parts = [passthrough.convert(t[name], kind, _text_mark(t, name, kind)) for t in tables]
        if not any(failed.any() for _, failed in parts):
            break
    written = pa.concat_arrays([converted for converted, _ in parts])
    labels = cells.tidy(written) if kind == pa.string() else written
    classes = labels.drop_null().unique().sort()
    _refuse_continuous(classes, len(labels), name, where)
    codes = pc.index_in(labels, classes).fill_null(UNLABELLED).to_numpy().astype(np.int64)
    return Labels(classes, codes, _warnings(written, classes, name))


def class_codes(
    column: pa.Array | pa.ChunkedArray, classes: pa.Array, decimal: str | None = None
) -> np.ndarray:
    """Each row's index into `classes`, or `UNLABELLED` or `UNKNOWN`, matched as categories are."""
    values, index = cells.distinct(column)
    names = cells.as_text(classes)
    spellings = [cells.tidy, lambda text: cells.category_key(text, decimal)]
    spellings += cells.looser_spellings(cells.category_key(names))
    found = cells.look_up(cells.as_text(values), names, spellings)
    if classes.type != pa.string():  # a number has yet more spellings
        typed = cells.look_up(passthrough.convert(values, classes.type, decimal)[0], classes, [])
        found = np.where(typed >= 0, typed, found)
    absent = np.where(cells.is_blank(cells.tidy(values), cells.NULLS), UNLABELLED, UNKNOWN)
    return np.where(found >= 0, found, absent)[index]


def unknown_labels_error(where: str, examples: Sequence[object], classes: pa.Array) -> InputError:
    return InputError(
        f"{where} has labels such as {cells.quote_all(examples, 3)}, and none of the labels is a "
        f"class of the model: {cells.quote_all(classes.to_pylist())}. Spell them as in training, "
        "or rename that column if it holds no labels."
    )


def _text_mark(table: pa.Table, name: str, kind: pa.DataType) -> str | None:
    """None for classes of text, whose stray spaces must last until they are reported."""
    return None if kind == pa.string() else numbers.decimal_mark(table.field(name))


def _common_label_type(tables: Sequence[pa.Table], name: str, where: str) -> pa.DataType:
    kind = passthrough.common_type(_label_type(table, name, where) for table in tables)
    return pa.string() if kind == pa.null() else kind


def _label_type(table: pa.Table, name: str, where: str) -> pa.DataType:
    kind = passthrough.own_type(table, name, whole_as_integer=True)
    if pa.types.is_nested(kind):
        raise InputError(
            f"{where}: the label {cells.quote(name)} has the type {cells.quote(kind)}. "
            "Give each row one class, as text, an integer or a boolean."
        )
    if pa.types.is_decimal(kind):
        return pa.float64() if kind.scale else pa.int64()
    return kind if cells.is_number(kind) or kind in (pa.bool_(), pa.null()) else pa.string()


def _refuse_continuous(classes: pa.Array, n_rows: int, name: str, where: str) -> None:
    read = numbers.read_numbers(classes)
    if not len(classes) or read.bad.any():
        return
    is_fraction = ~np.isfinite(read.values) | (read.values != np.floor(read.values))
    many = len(classes) > max(MIN_ROWS, n_rows / 2)
    if many or (pa.types.is_floating(classes.type) and is_fraction.any()):
        shown = classes.filter(is_fraction) if is_fraction.any() else classes
        raise InputError(
            f"{where}: the label {cells.quote(name)} is continuous, with {len(classes):,} "
            f"different numbers such as {cells.quote_all(shown[:3].to_pylist())}. A classifier "
            "needs classes: choose another --label, or cut this one into named ranges."
        )


def _warnings(written: pa.Array, classes: pa.Array, name: str) -> list[str]:
    if classes.type != pa.string():
        return []
    label, names, warnings = cells.quote(name), classes.to_pylist(), []
    spellings = written.unique().sort()
    tidied = cells.tidy(spellings)
    counts = tidied.value_counts()
    merged = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(merged):
        shown = spellings.filter(pc.equal(tidied, merged[0])).to_pylist()
        warnings.append(
            f"Labels in {label} differ only in outer spaces or in how an accent is stored, such "
            f"as {cells.quote_all(shown)}. They count as one class."
        )
    warnings += [
        f"The labels {cells.quote_all(twins)} in {label} differ only in case, spaces or the like. "
        "They count as different classes; spell them alike if they are one."
        for twins in cells.near_twins(names)[:5]
    ]
    if blanks := classes.filter(cells.is_blank(classes, cells.NULLS)).to_pylist():
        warnings.append(
            f"{cells.quote_all(blanks)} in {label} is taken as a class. "
            "If it means that a row has no label, leave the cell empty."
        )
    return warnings

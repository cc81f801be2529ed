"""Find the classes in a label column, and match later labels to them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..metrics import UNKNOWN, UNLABELLED
from . import cells, numbers, passthrough
from .class_table import NO_TABLE, ClassTable
from .kinds.sample import MIN_ROWS

# What exports write for no value. The other `BLANKS` are a class if the table lists them.
_NEVER_A_CLASS = ("", "#n/a", "#na", "<na>", "\\n", "null", "(null)", "nat")
_ALPHABET = 10  # if so many letters come in both cases, case is what tells them apart


class Labels(NamedTuple):
    """The sorted classes in the label's own type, and each row's index into them."""

    classes: pa.Array
    codes: np.ndarray
    warnings: list[str]


def has_label(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    values, index = cells.distinct(column)
    return ~cells.is_blank(cells.tidy(values), _NEVER_A_CLASS)[index]


def learn_labels(
    tables: Sequence[pa.Table],
    leading: Sequence[pa.Table],
    name: str,
    where: str,
    class_table: ClassTable = NO_TABLE,
) -> Labels:
    """Learn from the column `name` of tables in which every row `has_label`.

    The labels take the type that they have in the `leading` tables, if all fit it.
    """
    for deciding in (leading, tables):
        kind = passthrough.common_type(_label_type(table, name, where) for table in deciding)
        kind = pa.string() if kind == pa.null() else kind
        parts = [passthrough.convert(t[name], kind, _text_mark(t, name, kind)) for t in tables]
        if not any(failed.any() for _, failed in parts):
            break
    written = pa.concat_arrays([converted for converted, _ in parts])
    return settle_labels(written, name, class_table, where)


def settle_labels(
    written: pa.Array, name: str, class_table: ClassTable, where: str | None = None
) -> Labels:
    """The classes that training labels of one type stand for. Given `where` they come from, labels
    that are measurements are refused."""
    spellings, index = cells.distinct(written)
    if where is not None:
        _refuse_continuous(spellings.drop_null(), len(written), name, where)
    text = cells.tidy(spellings)
    names = _class_names(text, np.bincount(index, minlength=len(text)), class_table)
    labels = spellings if names.equals(text) else passthrough.convert(names, written.type)[0]
    if written.type == pa.string() or labels.null_count > names.null_count:
        labels = names
    classes = labels.drop_null().unique().sort()
    codes = pc.index_in(labels, classes).fill_null(UNLABELLED).to_numpy().astype(np.int64)
    return Labels(classes, codes[index], _warnings(spellings, names, name, class_table))


def class_codes(
    column: pa.Array | pa.ChunkedArray,
    classes: pa.Array,
    decimal: str | None = None,
    class_table: ClassTable = NO_TABLE,
) -> np.ndarray:
    """Each row's index into `classes`, or `UNLABELLED` or `UNKNOWN`.

    Every label but those of training passes through here. Its spelling may differ from its class's,
    and the table of classes may make it the same as another.
    """
    values, index = cells.distinct(column)
    found = cells.find_labels(values, classes, decimal)
    if classes.type != pa.string():  # a number has yet more spellings
        typed = cells.look_up(passthrough.convert(values, classes.type, decimal)[0], classes)
        found = np.where(typed >= 0, typed, found)
    if class_table.has_renames:
        current = class_table.current_names(classes)
        renamed = pc.index_in(class_table.current_names(values, decimal), current).fill_null(-1)
        found = np.where(found >= 0, found, renamed.to_numpy())
        found = np.where(found >= 0, class_table.heirs(classes)[found], found)
    absent = np.where(cells.is_blank(cells.tidy(values), cells.NULLS), UNLABELLED, UNKNOWN)
    return np.where(found >= 0, found, absent)[index]


def unknown_labels_error(where: str, examples: Sequence[object], classes: pa.Array) -> InputError:
    return InputError(
        f"{where} has labels such as {cells.quote_all(examples, 3)}, and none of the labels is a "
        f"class of the model: {cells.quote_all(classes.to_pylist())}. Spell them as in training, "
        "give --classes a table that says which they are the same as, "
        "or rename that column if it holds no labels."
    )


def _class_names(text: pa.Array, counts: np.ndarray, class_table: ClassTable) -> pa.Array:
    """For each different label, the name of its class, or null if it says that there is none.

    Labels are one class if they are spelt nearly alike, or the table says so. The class has their
    commonest spelling, unless it was renamed.
    """
    labels, keys = text.to_pylist(), cells.label_key(text).to_pylist()
    is_listed, current = class_table.lists(text), class_table.current_names(text).to_pylist()
    letters = Counter(
        key for key in cells.label_key(text.unique()).to_pylist() if len(key or "") == 1
    )
    is_alphabet = sum(count > 1 for count in letters.values()) >= _ALPHABET
    is_missing = cells.is_blank(text, cells.BLANKS)
    members: dict[tuple[bool, str], Counter[str]] = defaultdict(Counter)
    owners: list[tuple[bool, str] | None] = []
    for at, (label, key) in enumerate(zip(labels, keys, strict=True)):
        if is_missing[at] and not is_listed[at]:
            owners.append(None)
            continue
        owner = (True, current[at]) if is_listed[at] else (False, label if is_alphabet else key)
        owners.append(owner)
        is_renamed = is_listed[at] and class_table.renames(label)
        members[owner][current[at] if is_renamed else label] += 0 if is_renamed else counts[at]
    names = {owner: max(sorted(seen), key=seen.__getitem__) for owner, seen in members.items()}
    return pa.array([owner and names[owner] for owner in owners], pa.string())


def _text_mark(table: pa.Table, name: str, kind: pa.DataType) -> str | None:
    """None for classes of text, whose stray spaces must last until they are reported."""
    return None if kind == pa.string() else numbers.decimal_mark(table.field(name))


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


def _warnings(spellings: pa.Array, names: pa.Array, label: str, table: ClassTable) -> list[str]:
    if spellings.type != pa.string():
        return []
    by_class = defaultdict(list)
    for spelling, name in zip(spellings.to_pylist(), names.to_pylist(), strict=True):
        if spelling is not None and not table.renames(spelling):
            by_class[name].append(spelling)
    warnings, column = [], f"column {cells.quote(label)}"
    if missing := by_class.pop(None, None):
        warnings.append(
            f"In {column}, {cells.quote_all(missing)} is taken for no label, so those rows are "
            "left out. If it is a class, list it in --classes."
        )
    if "NA" in by_class and cells.is_r_missing(names.unique()).any():
        warnings.append(
            f"In {column}, 'NA' is taken as a class. If it means that a row has no label, leave "
            "the cell empty."
        )
    if merged := [sorted(group) for group in by_class.values() if len(group) > 1]:
        warnings.append(
            f"Some labels in {column} differ only in case, spaces or order, such as "
            f"{cells.quote_all(merged[0])}. They count as one class, unless --classes lists each."
        )
    return warnings

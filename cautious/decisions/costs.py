"""What each action costs under each true class, and the action of least expected cost."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.labels import class_codes
from ..columns.numbers import decimal_mark, read_numbers
from ..errors import InputError
from ..io.locations import Location
from ..io.small_tables import read_small_table

if TYPE_CHECKING:
    import pandas as pd

_FORM = "It needs a row for each true class, and a column of numbers for each action."


@dataclass(frozen=True, eq=False)
class CostTable:
    """`costs[k, a]` is the cost of `actions[a]` for a row whose true class has the code k."""

    actions: np.ndarray  # object (A,)
    costs: np.ndarray  # float64 (M, A)

    @classmethod
    def of(
        cls,
        frame: "pd.DataFrame",
        classes: np.ndarray | pa.Array,
        class_table: ClassTable = NO_TABLE,
    ) -> Self:
        """From a DataFrame that is indexed by class. The actions are its column labels."""
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"costs must be a DataFrame, not {type(frame).__name__}. {_FORM}")
        parts = [pd.Series(frame.index.to_flat_index()), *(part for _, part in frame.items())]
        # As text, since a column of objects may mix numbers and words.
        columns = [pa.array(part.astype("string"), pa.string()) for part in parts]
        table = pa.Table.from_arrays(columns, ["", *map(str, frame.columns)])
        costs = _cost_matrix(table, classes, class_table, "The cost table")
        return cls(np.fromiter(frame.columns, dtype=object), costs)

    @classmethod
    def read(
        cls, source: Location, classes: np.ndarray | pa.Array, class_table: ClassTable = NO_TABLE
    ) -> Self:
        """From a file whose first column, or stored pandas index, names the classes."""
        table = _read_file(source)
        costs = _cost_matrix(table, classes, class_table, f"The cost file {source}")
        return cls(np.array([name.strip() for name in table.column_names[1:]], dtype=object), costs)

    def choose(
        self, probabilities: np.ndarray, scales: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For class probabilities (n, M), each row's position in `actions` and its expected cost.

        Of equally cheap actions, the first wins. `scales` (n,) multiply a row's costs, but for
        those of an action with one price.
        """
        if probabilities.shape[1] != len(self.costs):
            raise ValueError("The probabilities and the costs are for different classes.")
        from .least_cost import least_expected_cost

        scales = np.ones(len(probabilities)) if scales is None else np.array(scales, np.float64)
        probabilities = np.ascontiguousarray(probabilities, np.float64)
        return least_expected_cost(probabilities, self.costs, scales, self._is_scaled)

    def realised(
        self, truth: np.ndarray, chosen: np.ndarray, scales: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """What the `chosen` actions cost, given class codes; NaN where a code is negative."""
        factors = np.where(self._is_scaled[chosen], scales, 1.0)
        return np.where(truth >= 0, factors * self.costs[np.maximum(truth, 0), chosen], np.nan)

    @property
    def _is_scaled(self) -> np.ndarray:
        """bool (A,). One price for all classes is that of work, such as a review."""
        return np.ptp(self.costs, axis=0) > 0


def read_scales(
    name: str, column: pa.Array, decimal: str | None
) -> tuple[np.ndarray, dict[int, str]]:
    """The amounts (n,) in a column, and the cause for each row whose cell cannot scale costs."""
    scales = read_numbers(column, decimal).values
    rows = np.flatnonzero(~(np.isfinite(scales) & (scales >= 0)))
    shown = cells.as_text(column.take(rows)).to_pylist()
    return scales, {
        row: f"column {cells.quote(name)}: {cells.quote(cell) if cell else 'an empty cell'} cannot "
        "scale the costs, which takes a number of 0 or more"
        for row, cell in zip(rows.tolist(), shown, strict=True)
    }


def _read_file(source: Location) -> pa.Table:
    table, index = read_small_table(source, f"The cost file {source}", "--costs", _FORM)
    own = [at for at, name in enumerate(table.column_names) if name not in index]
    indexes = [at for at, name in enumerate(table.column_names) if name in index]
    # Beside a first column of text, an index of another type holds only row numbers.
    is_text = [cells.flat_type(kind) == pa.string() for kind in table.schema.types]
    if indexes and own and is_text[own[0]] and not is_text[indexes[0]]:
        return table.select(own)
    return table.select(indexes[:1] + own)


def _cost_matrix(
    table: pa.Table, classes: np.ndarray | pa.Array, class_table: ClassTable, what: str
) -> np.ndarray:
    """The first column names the classes. Rows for classes that the model lacks are ignored."""
    actions = [name.strip() for name in table.column_names[1:]]
    if not actions:
        raise InputError(f"{what} has no action. {_FORM}")
    for action, count in Counter(actions).items():
        if not action or count > 1:
            fault = f"the action {cells.quote(action)} twice" if action else "a column with no name"
            raise InputError(f"{what} has {fault}. Give each action one column, under its name.")
    classes = cells.flat(pa.array(classes))
    table = table.take(_rows_of_classes(table, classes, class_table, what))
    columns = []
    for at, action in enumerate(actions, 1):
        column = cells.flat(table.column(at))
        values = read_numbers(column, decimal_mark(table.field(at))).values
        for code in np.flatnonzero(~np.isfinite(values)).tolist():
            cell = column[code].as_py()
            shown = "nothing" if cell in (None, "") else cells.quote(cell)
            raise InputError(
                f"{what} has {shown} for the class "
                f"{cells.quote(classes[code].as_py())} and the action {cells.quote(action)}. "
                "Each cost must be a plain, finite number, such as 0 or 12.5."
            )
        columns.append(values)
    return np.column_stack(columns)


def _rows_of_classes(
    table: pa.Table, classes: pa.Array, class_table: ClassTable, what: str
) -> np.ndarray:
    codes = class_codes(table.column(0), classes, decimal_mark(table.field(0)))
    counts = np.bincount(codes[codes >= 0], minlength=len(classes))
    # A class with no row under its own name takes that of a name that it is the same as.
    names = class_table.current_names(table.column(0))
    rows = pc.index_in(class_table.current_names(classes), names).fill_null(-1).to_numpy().copy()
    rows[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
    if (rows < 0).any():
        unmatched = cells.as_text(cells.flat(table.column(0)).filter(codes < 0)).to_pylist()
        absent = classes.filter(rows < 0).to_pylist()
        raise InputError(
            f"{what} has no row for the class {cells.quote_all(absent)}"
            + (f", and the model has no class {cells.quote_all(unmatched)}" if unmatched else "")
            + f". {_FORM}"
        )
    if (counts > 1).any():
        repeated = cells.quote_all(classes.filter(counts > 1).to_pylist())
        raise InputError(f"{what} has several rows for the class {repeated}. Keep one.")
    return rows

"""The verdict on a night: `gates.parquet`, and `_PASSED` while no gate fails."""

import json
from typing import Literal

import pyarrow as pa
from pydantic import BaseModel

from ..columns.wording import count, percent
from ..io.locations import Location
from .summaries import Stamp

GATES, PASSED = "gates.parquet", "_PASSED"
_SCHEMA = pa.schema(
    {"gate": pa.string(), "limit": pa.float64(), "value": pa.float64(), "passed": pa.bool_()}
)
_IGNORED_KEY = b"cautious.ignore_drift"

GateName = Literal["max_rejected", "min_rows", "min_single_share", "fail_on_drift", "min_accuracy"]


class Gate(BaseModel, frozen=True):
    """A row of `gates.parquet`. A gate has its option's name.

    A `value` of None could not be measured, as the accuracy of a night with no labels; it passes.
    That of `fail_on_drift` is the number of columns that moved, or 1 if only whole rows did.
    """

    gate: GateName
    limit: float
    value: float | None
    passed: bool

    @property
    def failure(self) -> str:
        """What is wrong if the gate fails, as a clause."""
        value, limit = self.value or 0.0, f"--{self.gate.replace('_', '-')} {self.limit:g}"
        return {
            "max_rejected": f"more rows were rejected than {limit}",
            "min_rows": f"the input has {count(value)} rows, fewer than --min-rows {self.limit:.0f}",
            "min_single_share": f"{percent(value, 2)} of the rows got a single class, less than {limit}",
            "fail_on_drift": "the input has drifted",
            "min_accuracy": f"{percent(value, 2)} of the labelled rows are right, less than {limit}",
        }[self.gate]


class Verdict(BaseModel, frozen=True):
    """The gates that were asked for, and the columns whose drift does not count."""

    gates: tuple[Gate, ...] = ()
    ignore_drift: tuple[str, ...] = ()

    @property
    def failed(self) -> list[Gate]:
        return [gate for gate in self.gates if not gate.passed]

    def table(self, stamp: Stamp) -> pa.Table:
        table = pa.Table.from_pylist([gate.model_dump() for gate in self.gates], _SCHEMA)
        stamps = stamp.columns(len(table))
        for name in ("run_id", "day"):
            table = table.append_column(name, stamps[name])
        return table.replace_schema_metadata({_IGNORED_KEY: json.dumps(self.ignore_drift)})


def read_verdict(out: Location) -> Verdict:
    """It has no gates if the result is from before they were recorded."""
    if not (out / GATES).exists():
        return Verdict()
    table = (out / GATES).read_table()
    ignored = json.loads((table.schema.metadata or {}).get(_IGNORED_KEY, "[]"))
    return Verdict.model_validate({"gates": table.to_pylist(), "ignore_drift": ignored})

"""The gates of a night: their limits, and the verdict that `gates.parquet` records."""

import json
from typing import Literal, Self

import pyarrow as pa
from pydantic import BaseModel

from ..columns.wording import counted, percent
from ..errors import InputError
from ..io.locations import Location
from ..storage.formats import damaged
from ..storage.results import GATES
from .summaries import Stamp, Summary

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
        share, limit = percent(self.value, 2), f"--{self.gate.replace('_', '-')} {self.limit:.12g}"
        return {
            "max_rejected": f"more rows were rejected than {limit}",
            "min_rows": f"the input has fewer rows than {limit}",
            "min_single_share": f"{share} of the rows got a single class, less than {limit}",
            "fail_on_drift": "the input has drifted",
            "min_accuracy": f"{share} of the labelled rows are right, less than {limit}",
        }[self.gate]


class Verdict(BaseModel, frozen=True):
    """The gates that were asked for, and the columns whose drift does not count."""

    gates: tuple[Gate, ...] = ()
    ignore_drift: tuple[str, ...] = ()

    @property
    def failed(self) -> list[Gate]:
        return [gate for gate in self.gates if not gate.passed]

    @property
    def passed(self) -> bool:
        """Not for a result whose gates were never recorded, since it may have failed one."""
        return bool(self.gates) and not self.failed


class Limits(BaseModel, frozen=True):
    """The options that set gates. Each default sets none."""

    max_rejected: float | None = None
    min_rows: int = 0
    min_single_share: float | None = None
    fail_on_drift: bool = False
    min_accuracy: float | None = None
    ignore_drift: tuple[str, ...] = ()

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """Those that gave this verdict."""
        limits = {g.gate: True if g.gate == "fail_on_drift" else g.limit for g in verdict.gates}
        return cls.model_validate({**limits, "ignore_drift": verdict.ignore_drift})

    def judge(self, summary: Summary, drifted: bool, drifted_columns: list[str]) -> Verdict:
        """The drift is that which remains without the columns to ignore."""
        n_rows = summary["n_rows"] + summary["n_rejected"]
        rejected_share = summary["n_rejected"] / max(n_rows, 1)
        n_changes = max(len(drifted_columns), int(drifted))
        gates = [
            _at_most("max_rejected", self.max_rejected, rejected_share),
            _at_least("min_rows", self.min_rows or None, n_rows),
            _at_least("min_single_share", self.min_single_share, summary["single_share"]),
            _at_most("fail_on_drift", 0 if self.fail_on_drift else None, n_changes),
            _at_least("min_accuracy", self.min_accuracy, summary["accuracy"]),
        ]
        return Verdict(gates=tuple(filter(None, gates)), ignore_drift=self.ignore_drift)

    def check_size(self, data: Location, n_rows: int) -> None:
        if n_rows < self.min_rows:
            raise InputError(
                f"{data} has {counted(n_rows, 'row')}, fewer than --min-rows {self.min_rows}. "
                "Check that the input is complete."
            )

    def check_rejected(self, n_rejected: int, n_rows: int, example: str | None) -> None:
        if self.max_rejected is not None and n_rejected / max(n_rows, 1) > self.max_rejected:
            raise InputError(
                f"At least {n_rejected:,} of {counted(n_rows, 'row')} cannot be scored, more than "
                f"--max-rejected {self.max_rejected:g}, so nothing was published. The first is "
                f"{str(example).rstrip('.')}. Mend the input, or raise --max-rejected to get such "
                "rows in rejected/."
            )


def _at_most(name: GateName, limit: float | None, value: float) -> Gate | None:
    if limit is None:
        return None
    return Gate(gate=name, limit=limit, value=value, passed=value <= limit)


def _at_least(name: GateName, limit: float | None, value: float | None) -> Gate | None:
    if limit is None:
        return None
    return Gate(gate=name, limit=limit, value=value, passed=value is None or value >= limit)


def write_verdict(file: Location, verdict: Verdict, stamp: Stamp) -> None:
    table = pa.Table.from_pylist([gate.model_dump() for gate in verdict.gates], _SCHEMA)
    stamps = stamp.columns(len(table))
    for name in ("run_id", "day"):
        table = table.append_column(name, stamps[name])
    ignored = {_IGNORED_KEY: json.dumps(verdict.ignore_drift)}
    file.write_table(table.replace_schema_metadata(ignored))


def read_verdict(out: Location) -> Verdict:
    """It has no gates if the result is from before they were recorded."""
    if not (out / GATES).exists():
        return Verdict()
    try:
        table = (out / GATES).read_table()
        ignored = json.loads((table.schema.metadata or {}).get(_IGNORED_KEY, "[]"))
        return Verdict.model_validate({"gates": table.to_pylist(), "ignore_drift": ignored})
    except ValueError:  # Arrow's and pydantic's too
        remedy = "Move it away, and run `cautious score` again to apply the gates."
        raise damaged(out / GATES, "it is no table of gates", remedy) from None

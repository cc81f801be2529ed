"""Which gates are in force for a night, and the one place that judges it by them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel

from ..columns.wording import counted
from ..errors import InputError
from .gates import GATES, Figures, Gate


class GateResult(BaseModel, frozen=True):
    """A row of `gates.parquet`. A gate that is lifted, or has no `value`, passes."""

    gate: str
    limit: float | None
    value: float | None
    passed: bool
    lifted: bool = False
    cause: str | None = None  # why it fails, or would if it were not lifted

    @property
    def declaration(self) -> Gate:
        return next(gate for gate in GATES if gate.name == self.gate)


class Verdict(BaseModel, frozen=True):
    """It has no gates for a result from before they were recorded."""

    gates: tuple[GateResult, ...] = ()
    ignore_drift: tuple[str, ...] = ()

    @property
    def failed(self) -> list[GateResult]:
        return [gate for gate in self.gates if not gate.passed]

    @property
    def passed(self) -> bool:
        """Not for a result whose gates were never recorded, since it may have failed one."""
        return bool(self.gates) and not self.failed


@dataclass(frozen=True)
class Limits:
    """What a run asks of the gates. Those that it does not name have their defaults."""

    given: Mapping[str, float] = field(default_factory=dict)
    lifted: Collection[str] = ()
    ignore_drift: tuple[str, ...] = ()

    def after(self, recorded: Verdict, is_same_result: bool = True) -> Self:
        """These limits, and where they are silent the recorded ones.

        A lift was granted for one result, so it does not pass on to the one that replaces it.
        """
        with_option = {gate.name for gate in GATES if gate.option}
        kept = {
            row.gate: row.limit
            for row in recorded.gates
            if row.gate in with_option and row.limit is not None
            if is_same_result or not row.lifted
        }
        lifted = {row.gate for row in recorded.gates if row.lifted and is_same_result}
        names_drift = self.ignore_drift or "fail_on_drift" in self.given
        return type(self)(
            kept | dict(self.given),
            lifted.difference(self.given).union(self.lifted),
            self.ignore_drift if names_drift else recorded.ignore_drift,
        )

    def judge(self, night: Figures) -> Verdict:
        rows = []
        for gate in GATES:
            if (limit := self.given.get(gate.name, gate.default)) is not None:
                value, cause, own_limit = gate.check(night, limit)
                lifted = gate.name in self.lifted
                rows.append(
                    GateResult(
                        gate=gate.name,
                        limit=own_limit or limit,
                        value=value,
                        passed=lifted or cause is None,
                        lifted=lifted,
                        cause=cause,
                    )
                )
        return Verdict(gates=tuple(rows), ignore_drift=self.ignore_drift)

    def refuse_small(self, source: str, n_rows: int) -> None:
        """`min_rows` and `max_rejected` can be told early, and then stop the run."""
        if (least := self._in_force("min_rows")) is not None and n_rows < least:
            raise InputError(
                f"{source} has {counted(n_rows, 'row')}, fewer than --min-rows {least:.0f}. "
                "Check that the input is complete."
            )

    def refuse_rejected(self, n_rejected: int, n_rows: int, example: str | None) -> None:
        most = self._in_force("max_rejected")
        if most is not None and n_rejected / max(n_rows, 1) > most:
            raise InputError(
                f"At least {n_rejected:,} of {counted(n_rows, 'row')} cannot be scored, more than "
                f"--max-rejected {most:g}, so nothing was published. The first is "
                f"{str(example).rstrip('.')}. Mend the input, or raise --max-rejected to get such "
                "rows in rejected/."
            )

    def _in_force(self, name: str) -> float | None:
        default = next(gate.default for gate in GATES if gate.name == name)
        return None if name in self.lifted else self.given.get(name, default)

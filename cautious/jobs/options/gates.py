"""The options that set and lift gates, made from the gates' declarations."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, create_model, model_validator

from ...columns.wording import listing
from ...errors import InputError
from ...nights.gates import GATES, Gate
from .base import Flag, Options
from .shared import SHARE, Names, Share, Switch

PANEL = "Gates"


def _as_gates(names: list[str]) -> list[str]:
    """A gate may be spelt as its option is."""
    known = [gate.name for gate in GATES]
    gates = [name.strip().lower().lstrip("-").replace("-", "_") for name in names]
    for name, gate in zip(names, gates, strict=True):
        if gate not in known:
            raise InputError(f"--no-gate {name!r} names no gate. They are {listing(known, 20)}.")
    return gates


def _rounded_up(count: Any) -> Any:
    """A caller may give a share of yesterday's rows."""
    return math.ceil(count) if isinstance(count, float) and math.isfinite(count) else count


class GateOptions(Options):
    """`_with_gates` adds a field for each gate's option. One that is not given keeps its limit."""

    no_gate: Annotated[
        Names,
        AfterValidator(_as_gates),
        Flag(
            "NAME",
            "Lift this gate for this result. Repeatable.",
            PANEL,
            "names of gates",
            accepts=list[str] | str | None,
        ),
    ] = None  # type: ignore[assignment]

    @property
    def given(self) -> dict[str, float]:
        """The limits that were given, by gate."""
        values = {name: value for name, value in self if name != "no_gate"}
        return {
            name: 0 if value is True else value
            for name, value in values.items()
            if value is not None and value is not False
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in self.given.keys() & self.no_gate:
            flag = "--" + name.replace("_", "-")
            raise InputError(f"{flag} sets the gate that --no-gate {name} lifts. Give only one.")
        return self


def _field(gate: Gate) -> tuple[Any, Any]:
    help = gate.help + (f" By default {gate.default:g}." if gate.default else "")
    if gate.option == "switch":
        return Annotated[Switch, Flag(None, help, PANEL)], False
    if gate.option == "share":
        return Annotated[Share | None, Flag("X", help, PANEL, SHARE)], None
    count = Annotated[int, Field(ge=0)]
    flag = Flag("N", help, PANEL, "0 or more")
    return Annotated[count | None, BeforeValidator(_rounded_up), flag], None


def _with_gates(name: str, gates: Sequence[Gate]) -> Any:
    fields: dict[str, Any] = {gate.name: _field(gate) for gate in gates if gate.option}
    return create_model(name, __base__=GateOptions, __module__=__name__, **fields)


ScoreGates: Any = _with_gates("ScoreGates", GATES)
ReportGates: Any = _with_gates("ReportGates", [gate for gate in GATES if gate.rests_on_labels])

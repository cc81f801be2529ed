"""Many nights as one table: `history.parquet`, from the small files of each result."""

import datetime
from collections.abc import Sequence
from typing import Self

import pyarrow as pa

from ..decisions.audit import FULLY_LABELLED
from ..errors import InputError
from ..io.locations import Location
from ..nights.gates import GATES
from ..nights.measures import NightMeasures
from .formats import read_document
from .manifest import parse_scoring_manifest
from .night_file import STORED_NIGHT, read_night
from .night_tables import NightTables
from .result_folders import day_in
from .results import MANIFEST, SUCCESS
from .verdicts import read_verdict

_SHARES = ("accuracy", "u65", "u80", "coverage", "single_share", "single_accuracy")
_MEASURES = list(NightMeasures.model_fields)
_N_BEFORE_DRIFT = _MEASURES.index("estimated_accuracy")
_SCHEMA = pa.schema(
    {
        "day": pa.date32(),
        "folder": pa.string(),
        "model_id": pa.string(),
        "run_id": pa.string(),
        "model_changed": pa.bool_(),
        **dict.fromkeys(("n_rows", "n_rejected", "n_labelled"), pa.int64()),
        **dict.fromkeys((*_SHARES, "epistemic_share", *_MEASURES[:_N_BEFORE_DRIFT]), pa.float64()),
        "drift": pa.bool_(),
        "drift_columns": pa.list_(pa.string()),
        "passed": pa.bool_(),
        "failed_gates": pa.list_(pa.string()),
        **dict.fromkeys(_MEASURES[_N_BEFORE_DRIFT:], pa.float64()),
    }
)


class NightRecord(NightMeasures, frozen=True):
    """A row of `history.parquet`. Late labels count, and ignored drift does not."""

    day: datetime.date | None
    folder: str  # from the folder of all results
    model_id: str
    run_id: str
    model_changed: bool = False  # since the night before
    n_rows: int
    n_rejected: int
    n_labelled: int
    accuracy: float | None
    u65: float | None
    u80: float | None
    coverage: float | None
    single_share: float | None
    single_accuracy: float | None
    epistemic_share: float | None
    drift: bool
    drift_columns: list[str]
    passed: bool | None  # None if the result is from before gates were recorded
    failed_gates: list[str]
    began: datetime.datetime  # orders the nights, and is not stored

    @classmethod
    def read(cls, out: Location, root: Location) -> Self | None:
        """None for the result of another job. The tables of rows need not be there any more."""
        if not (out / SUCCESS).exists():
            raise InputError("It holds no finished result.")
        document = read_document(out / MANIFEST, (), "Score the night again.")
        if document.get("job") != "score":
            return None
        manifest = parse_scoring_manifest(out, document)
        tables, verdict = NightTables.read(out), read_verdict(out)
        fields = {**tables.summary, **dict(tables.measures)}
        if verdict.ignore_drift:
            drift = read_night(out / STORED_NIGHT).drift.ignoring(verdict.ignore_drift)
            fields |= {"drift": drift.drifted, "drift_columns": drift.columns}
        folder = out.path.removeprefix(root.path).strip("/") or out.name
        fields |= {
            "day": fields["day"] or (day_in(folder) or [None])[0],
            "folder": folder,
            "passed": not verdict.failed if verdict.gates else None,
            "failed_gates": [gate.gate for gate in verdict.failed],
            "began": manifest.timings.began,
        }
        return cls.model_validate(fields)

    @property
    def name(self) -> str:
        return self.day.isoformat() if self.day else self.folder

    @property
    def failed_flags(self) -> list[str]:
        flags = {gate.name: "--" + gate.name.replace("_", "-") for gate in GATES if gate.option}
        return [flags.get(gate, gate) for gate in self.failed_gates]

    @property
    def is_fully_labelled(self) -> bool:
        return self.n_labelled >= FULLY_LABELLED * self.n_rows


def in_order(nights: Sequence[NightRecord]) -> list[NightRecord]:
    """By day, or where there is none by the time of the run; with `model_changed` filled in."""

    def key(night: NightRecord) -> tuple[datetime.date, datetime.datetime, str]:
        return night.day or night.began.date(), night.began, night.folder

    ordered = sorted(nights, key=key)
    return [
        night.model_copy(update={"model_changed": night.model_id != before.model_id})
        for before, night in zip([*ordered[:1], *ordered], ordered, strict=False)
    ]


def missing_days(nights: Sequence[NightRecord]) -> list[str]:
    """The days with no result. Over two weeks, a weekday that never has one is a day off."""
    days = {night.day for night in nights if night.day}
    if not days:
        return []
    span = [min(days) + datetime.timedelta(n) for n in range((max(days) - min(days)).days)]
    weekdays = {day.weekday() for day in days} if len(span) >= 13 else range(7)
    return [day.isoformat() for day in span if day not in days and day.weekday() in weekdays]


def history_table(nights: Sequence[NightRecord]) -> pa.Table:
    return pa.Table.from_pylist([dict(night) for night in nights], _SCHEMA)

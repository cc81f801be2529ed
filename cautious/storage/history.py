"""Many nights as tables: `history.parquet` and `gaps.parquet`, from each result's small files."""

import datetime
from collections.abc import Sequence

import pyarrow as pa

from ..drift.verdict import Drift
from ..io.locations import Location
from ..nights.accepted_classes import checked_classes
from ..nights.measures import NightMeasures
from ..nights.record import Gap, NightRecord
from ..nights.verdict import Verdict
from .gaps import read_gap
from .manifest import Followed, ScoringManifest, peek_scoring_manifest
from .night_file import STORED_NIGHT, read_night
from .night_tables import NightTables
from .result_folders import day_in
from .results import SUCCESS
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
        "n_followed_labels": pa.int64(),
        **dict.fromkeys(_MEASURES[_N_BEFORE_DRIFT:], pa.float64()),
    }
)


def record_of(
    tables: NightTables, verdict: Verdict, drift: Drift | None, followed: Followed | None
) -> NightRecord:
    """With no folder, and begun now. `drift`, if given, replaces the one that the summary has."""
    return NightRecord.model_validate(
        {
            **tables.summary,
            **dict(tables.measures),
            **({"drift": drift.drifted, "drift_columns": drift.columns} if drift else {}),
            "folder": "",
            "began": datetime.datetime.now(datetime.UTC),
            "passed": not verdict.failed if verdict.gates else None,
            "failed_gates": [gate.gate for gate in verdict.failed],
            "n_followed_labels": sum(n.n_labels for n in followed.nights) if followed else 0,
            "new_classes": tables.new_classes,
            "checked_classes": checked_classes(tables.by_class_table),
        }
    )


def read_record(out: Location, manifest: ScoringManifest) -> NightRecord:
    """The tables of rows need not be there any more."""
    verdict, drift = read_verdict(out), None
    if verdict.ignore_drift:
        drift = read_night(out / STORED_NIGHT).drift.ignoring(verdict.ignore_drift)
    record = record_of(NightTables.read(out), verdict, drift, manifest.followed)
    began = datetime.datetime.fromisoformat(manifest.timings.began)
    return record.model_copy(update={"folder": out.name, "began": began})


def read_folder(out: Location, root: Location) -> NightRecord | Gap | None:
    """What a folder under `root` holds. None for the result of another job."""
    found: NightRecord | Gap
    try:
        if not (out / SUCCESS).exists():
            found = read_gap(out)
        elif manifest := peek_scoring_manifest(out, "Score it again."):
            found = read_record(out, manifest)
        else:
            return None
    except (ValueError, FileNotFoundError, PermissionError) as error:
        found = Gap(day=None, state="damaged", cause=str(error))
    folder = out.path.removeprefix(root.path).strip("/") or out.name
    day = found.day or (day_in(folder) or [None])[0]
    return found.model_copy(update={"folder": folder, "day": day})


def history_table(nights: Sequence[NightRecord]) -> pa.Table:
    return pa.Table.from_pylist([dict(night) for night in nights], _SCHEMA)

"""`gates.parquet`: the record of a night's gates."""

import json

import pyarrow as pa

from ..io.locations import Location
from ..nights.summaries import Stamp
from ..nights.verdict import Verdict
from .formats import reading_parquet
from .results import GATES_FILE

_SCHEMA = pa.schema(
    {
        "gate": pa.string(),
        "limit": pa.float64(),
        "value": pa.float64(),
        "passed": pa.bool_(),
        "run_id": pa.string(),
        "day": pa.date32(),
        "lifted": pa.bool_(),
        "cause": pa.string(),
    }
)
_IGNORED_KEY = b"cautious.ignore_drift"
_REMEDY = "Move it away, and run `cautious score` again with the gates that the night should have."


def write_verdict(file: Location, verdict: Verdict, stamp: Stamp) -> None:
    rows = [gate.model_dump() | vars(stamp) for gate in verdict.gates]
    ignored = {_IGNORED_KEY: json.dumps(verdict.ignore_drift)}
    file.write_table(pa.Table.from_pylist(rows, _SCHEMA.with_metadata(ignored)))


def read_verdict(out: Location) -> Verdict:
    if not (out / GATES_FILE).exists():
        return Verdict()
    with reading_parquet(out / GATES_FILE, _REMEDY) as stored:
        table = stored.read(use_threads=False)
        ignored = json.loads((table.schema.metadata or {}).get(_IGNORED_KEY, "[]"))
        return Verdict.model_validate({"gates": table.to_pylist(), "ignore_drift": ignored})

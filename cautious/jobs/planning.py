"""Cutting the input of `score` into pieces. The plan is stored, and is the same on any cluster."""

from contextlib import suppress

from ..cluster.connection import Cluster
from ..cluster.progress import progress
from ..io.files import SourceFile
from ..io.locations import Location
from ..io.plan import Plan, plan_pieces
from ..io.request import Request
from ..io.survey import survey_files
from ..storage.results import Workspace
from .piece_scoring import Assignment

# Enough pieces to keep the workers busy to the end, where the limits below allow.
_PIECES = 64
_MAX_ROWS = 1 << 16
_MAX_CELLS = 1 << 22
# Rows times pairs: the most bounds a piece's memory, and the least outweighs a task's overhead.
_MAX_PAIRS = {"sets": 1 << 23, "preorder": 1 << 23, "pairs": 1 << 20}
_LEAST_PAIRS = 1 << 15
_LEAST_ROWS_AT_MOST = 4096

_SURVEYS = 64
_MAX_FILES_PER_SURVEY = 500


def rows_per_piece(n_rows: int, n_pairs: int, width: int, detail: str) -> int:
    least = min(_LEAST_PAIRS // n_pairs, _LEAST_ROWS_AT_MOST)
    most = min(_MAX_ROWS, _MAX_PAIRS[detail] // n_pairs, _MAX_CELLS // width)
    return max(min(max(-(-n_rows // _PIECES), least), most), 1)


def make_plan(cluster: Cluster, assignment: Assignment, files: list[SourceFile]) -> Plan:
    model, request, work = assignment.model, assignment.request, assignment.work
    stored = work.note("plan.json")
    with suppress(FileNotFoundError, ValueError, TypeError):
        return Plan(**stored.read_json())
    surveys = _survey(cluster, work, files, request)
    n_rows = sum(part["rows"] for survey in surveys for part in survey["parts"])
    size = rows_per_piece(n_rows, len(model.pairs), model.schema.width, assignment.choices.detail)
    plan = plan_pieces(surveys, request, size)
    stored.write_json(plan._asdict(), compact=True)
    return plan


def _survey(
    cluster: Cluster, work: Workspace, files: list[SourceFile], request: Request
) -> list[dict]:
    size = min(-(-len(files) // _SURVEYS), _MAX_FILES_PER_SURVEY)
    batches = [files[start : start + size] for start in range(0, len(files), size)]
    results: dict[int, list[dict]] = {}
    with progress("Checking files", len(files)) as advance:
        shared = (request, work.note("input"))
        for index, surveys in cluster.as_completed(_survey_batch, shared, batches):
            results[index] = surveys
            advance(len(batches[index]))
    return [survey for index in sorted(results) for survey in results[index]]


def _survey_batch(shared: tuple[Request, Location], files: list[SourceFile]) -> list[dict]:
    return survey_files(files, *shared)

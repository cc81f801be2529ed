"""Cutting the input of `score` into pieces. The plan is stored, and is the same on any cluster."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from ..cluster.connection import Cluster
from ..engines.paper.predictor import DesignPredictor
from ..io.files import SourceFile
from ..io.locations import Location
from ..model.fitted import Model
from ..nights.input.plan import Plan, Survey, plan_pieces
from ..nights.input.request import Request
from ..nights.input.survey import PieceSize, survey_files
from ..progress import progress
from ..storage.manifest import ScoringChoices
from .answers import Assignment
from .piece_scoring import OUTCOMES

# Enough pieces to keep the workers busy to the end, where the limits below allow.
_PIECES = 64
# These bound a piece's memory: its rows, those times its columns or classes, and times its pairs.
_MAX_ROWS, _MAX_TEXT_ROWS = 1 << 17, 1 << 15
_MAX_CELLS = 1 << 22
_MAX_PAIRS = {"sets": 1 << 23, "preorder": 1 << 23, "pairs": 1 << 20}
# These give a piece enough work to outweigh a task's overhead.
_MIN_ROWS, _MIN_TEXT_ROWS = 4096, 512
_MIN_PAIRS = 1 << 15
_SLOWDOWN_BY_BECAUSE = 32

_SURVEYS = 512
_MAX_FILES_PER_SURVEY = 500


@dataclass(frozen=True)
class PieceRows:
    """The least and the most rows of a piece."""

    least: int
    most: int

    @classmethod
    def of(cls, model: Model, choices: ScoringChoices) -> Self:
        n_classes, has_text = len(model.classes), bool(model.schema.text_columns)
        n_pairs = n_classes * (n_classes - 1) // 2
        least, most = (_MIN_TEXT_ROWS, _MAX_TEXT_ROWS) if has_text else (_MIN_ROWS, _MAX_ROWS)
        most = min(most, _MAX_CELLS // max(model.schema.width, n_classes))
        solves_every_row = isinstance(model.predictor, DesignPredictor)
        if solves_every_row:
            least = min(least, _MIN_PAIRS // n_pairs)
        if solves_every_row or choices.detail != "sets":
            most = min(most, _MAX_PAIRS[choices.detail] // n_pairs)
        if choices.because:
            least, most = least // _SLOWDOWN_BY_BECAUSE, min(most, _MAX_ROWS // 8)
        return cls(least, most)

    def for_input(self, n_rows: int) -> int:
        return max(min(max(-(-n_rows // _PIECES), self.least), self.most), 1)


def make_plan(cluster: Cluster, assignment: Assignment, files: list[SourceFile]) -> Plan:
    work = assignment.work
    stored = work.note("plan.json")
    with suppress(FileNotFoundError, ValueError):
        return Plan.model_validate_json(stored.read_bytes())
    work.note(OUTCOMES).delete_folder()  # those of another plan's pieces
    rule = PieceRows.of(assignment.model, assignment.choices).for_input
    size = PieceSize(rule, sum(file.size for file in files))
    surveys = _survey(cluster, files, (assignment.request, work.note("input"), size))
    plan = plan_pieces(surveys, assignment.request, rule(sum(each.n_rows for each in surveys)))
    stored.write_bytes(plan.model_dump_json().encode())
    return plan


_Shared = tuple[Request, Location, PieceSize]


def _survey(cluster: Cluster, files: list[SourceFile], shared: _Shared) -> list[Survey]:
    size = min(-(-len(files) // _SURVEYS), _MAX_FILES_PER_SURVEY)
    batches = [files[start : start + size] for start in range(0, len(files), size)]
    results: dict[int, list[Survey]] = {}
    with progress("Checking files", len(files)) as advance:
        for index, surveys in cluster.as_completed(_survey_batch, shared, batches):
            results[index] = surveys
            advance(len(batches[index]))
    return [survey for index in sorted(results) for survey in results[index]]


def _survey_batch(shared: _Shared, files: list[SourceFile]) -> list[Survey]:
    return survey_files(files, *shared)

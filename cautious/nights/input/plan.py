"""Cut the surveyed input into pieces of equal size, whatever its files and the cluster are."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pydantic import BaseModel

from ...columns import cells, dates, passthrough
from ...columns.kinds.date import Signs
from ...columns.labels import unknown_labels_error
from ...io.files import SourceFile
from ...io.reading import limit_warnings
from .request import Request

_MAX_SEGMENTS = 250  # opening a file costs as much as scoring many rows


class Part(BaseModel):
    """Consecutive rows of one file. They are read from the copy `staged`, if there is one."""

    n_rows: int
    staged: str | None = None
    divisible: bool = True  # false if each piece with some of the rows would download them all


class Survey(BaseModel):
    """What the first look at one file found. Types are Arrow's, as text."""

    file: SourceFile
    parts: list[Part] = []
    kept_types: dict[str, str] = {}
    unfit_id_types: set[str] = set()  # those of `id_candidates` that would change an id
    absent: list[str] = []  # optional features
    date_signs: dict[str, Signs] = {}
    has_known_label: bool = False
    unknown_labels: list[str] = []  # a few, met before any known one
    was_trained_on: bool = False
    warnings: list[str] = []
    incomplete: list[str] = []

    @property
    def n_rows(self) -> int:
        return sum(part.n_rows for part in self.parts)


class Segment(BaseModel):
    """Consecutive rows of one part, which begin at `start` in the file that is read."""

    file: SourceFile
    staged: str | None
    start: int
    n_rows: int
    source_row: int


class Piece(BaseModel):
    """All that `read_piece` needs beside the request. `types` are the id's and kept columns'."""

    first_row_id: int
    types: dict[str, str]
    date_signs: dict[str, Signs] = {}  # of the whole night
    n_rows: int = 0
    segments: list[Segment] = []


class Plan(BaseModel):
    """`absent` are the optional features that some file with rows lacks.

    `incomplete` has a clause for each sign that the input is not whole. Each names its file, and
    none holds a cell's value.
    """

    pieces: list[Piece]
    n_rows: int
    warnings: list[str]
    absent: list[str]
    incomplete: list[str] = []

    def null_warnings(self, unreadable: Iterable[str]) -> list[str]:
        """The run's one warning, if any, on the absent features and on those with nonsense."""
        faults = []
        if self.absent:
            faults.append(f"has files without {cells.quote_all(self.absent)}")
        if names := sorted(set(unreadable)):
            faults.append(f"has cells that cannot be read in {cells.quote_all(names)}")
        if not faults:
            return []
        message = (
            f"The input {', and '.join(faults)}. Those values count as null, so the model has "
            "less to go on."
        )
        has_dates = any(name in self.pieces[0].date_signs for name in names)
        return [f"{message} {dates.DATE_ADVICE}" if has_dates else message]


def plan_pieces(surveys: Sequence[Survey], request: Request, rows_per_piece: int) -> Plan:
    """Plan from the surveys of all the files, in order. An input with no rows has one piece."""
    _require_known_label(surveys, request)
    types = _passthrough_types(surveys, request)
    signs: dict[str, Signs] = {}
    for survey in surveys:
        signs |= {n: own.plus(signs.get(n, Signs())) for n, own in survey.date_signs.items()}
    pieces = [Piece(first_row_id=0, types=types, date_signs=signs)]
    n_rows = 0
    for file, part, source_row in _parts(surveys):
        start = 0
        while start < part.n_rows:
            piece = pieces[-1]
            needed = 1 if part.divisible else part.n_rows
            is_full = piece.n_rows + needed > rows_per_piece or len(piece.segments) == _MAX_SEGMENTS
            if is_full and piece.n_rows:
                piece = Piece(first_row_id=n_rows, types=types, date_signs=signs)
                pieces.append(piece)
            rows = max(min(part.n_rows - start, rows_per_piece - piece.n_rows), needed)
            piece.segments.append(_segment(file, part, source_row, start, rows))
            piece.n_rows += rows
            start, n_rows = start + rows, n_rows + rows
    absent = dict.fromkeys(name for survey in surveys if survey.n_rows for name in survey.absent)
    return Plan(
        pieces=pieces,
        n_rows=n_rows,
        warnings=_warnings(surveys),
        absent=list(absent),
        incomplete=[sign for survey in surveys for sign in survey.incomplete],
    )


def plan_rows(survey: Survey, request: Request, start: int, stop: int) -> Piece:
    """A piece of the rows from `start` to `stop` of one file."""
    segments = []
    for file, part, source_row in _parts([survey]):
        first = max(start - source_row, 0)
        if (rows := min(stop - source_row, part.n_rows) - first) > 0:
            segments.append(_segment(file, part, source_row, first, rows))
    types = _passthrough_types([survey], request)
    return Piece(first_row_id=start, types=types, n_rows=stop - start, segments=segments)


def _parts(surveys: Sequence[Survey]) -> Iterator[tuple[SourceFile, Part, int]]:
    """Each part, with its first row in its file."""
    for survey in surveys:
        source_row = 0
        for part in survey.parts:
            yield survey.file, part, source_row
            source_row += part.n_rows


def _segment(file: SourceFile, part: Part, source_row: int, start: int, n_rows: int) -> Segment:
    return Segment(
        file=file,
        staged=part.staged,
        start=start if part.staged else source_row + start,
        n_rows=n_rows,
        source_row=source_row + start,
    )


def _passthrough_types(surveys: Sequence[Survey], request: Request) -> dict[str, str]:
    # A file with no rows often has made-up types, so it only counts if all are like it.
    deciding = [survey for survey in surveys if survey.n_rows] or surveys
    kinds = {}
    for name in request.keep:
        texts = dict.fromkeys(survey.kept_types.get(name, "null") for survey in deciding)
        kind = passthrough.common_type(map(passthrough.type_from_text, texts))
        kinds[name] = passthrough.type_to_text(pa.string() if kind == pa.null() else kind)
    if request.id is not None:
        unfit = set().union(*(survey.unfit_id_types for survey in surveys))
        candidates = map(passthrough.type_to_text, passthrough.id_candidates(request.id_type))
        kinds[request.id] = next(kind for kind in candidates if kind not in unfit)
    return kinds


def _require_known_label(surveys: Sequence[Survey], request: Request) -> None:
    unknown = [survey for survey in surveys if survey.unknown_labels]
    if unknown and not any(survey.has_known_label for survey in surveys):
        where = f"Column {cells.quote(request.label)} of {unknown[0].file.path}"
        raise unknown_labels_error(where, unknown[0].unknown_labels, request.classes)


def _warnings(surveys: Sequence[Survey]) -> list[str]:
    warnings = limit_warnings([warning for survey in surveys for warning in survey.warnings])
    if seen := [survey.file.path for survey in surveys if survey.was_trained_on]:
        others = f", and so are {len(seen) - 1:,} more files" if len(seen) > 1 else ""
        warnings.append(
            f"{seen[0]} is a training file of this model{others}. The model has seen these rows, "
            "so its scores on them are too good."
        )
    return warnings

"""Cut the surveyed input into pieces of equal size, whatever its files and the cluster are."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from ..columns import passthrough
from .reading import few
from .request import Request

_MAX_SEGMENTS = 250  # opening a file costs as much as scoring many rows


class Plan(NamedTuple):
    """Each piece is JSON, and holds all that `read_piece` needs beside the request."""

    pieces: list[dict[str, Any]]
    n_rows: int
    warnings: list[str]


def plan_pieces(surveys: Sequence[dict[str, Any]], request: Request, rows_per_piece: int) -> Plan:
    """Plan from the surveys of all the files, in order. An input with no rows has one piece."""
    kept = {name: _kept_type(surveys, name) for name in request.keep}
    pieces: list[dict[str, Any]] = [{"first_row_id": 0, "rows": 0, "segments": [], "kept": kept}]
    n_rows = 0
    for part in _parts(surveys):
        start = 0
        while start < part["rows"]:
            piece = pieces[-1]
            if piece["rows"] == rows_per_piece or len(piece["segments"]) == _MAX_SEGMENTS:
                piece = {"first_row_id": n_rows, "rows": 0, "segments": [], "kept": kept}
                pieces.append(piece)
            rows = min(part["rows"] - start, rows_per_piece - piece["rows"])
            piece["segments"].append(_segment(part, start, rows))
            piece["rows"] += rows
            start, n_rows = start + rows, n_rows + rows
    return Plan(pieces, n_rows, _warnings(surveys))


def plan_rows(survey: dict[str, Any], request: Request, start: int, stop: int) -> dict[str, Any]:
    """A piece of the rows from `start` to `stop` of one file."""
    segments = []
    for part in _parts([survey]):
        first = max(start - part["source_row"], 0)
        if (rows := min(stop - part["source_row"], part["rows"]) - first) > 0:
            segments.append(_segment(part, first, rows))
    kept = {name: _kept_type([survey], name) for name in request.keep}
    return {"first_row_id": start, "rows": stop - start, "segments": segments, "kept": kept}


def _segment(part: dict[str, Any], start: int, rows: int) -> dict[str, Any]:
    return part | {"start": start, "rows": rows, "source_row": part["source_row"] + start}


def _parts(surveys: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for survey in surveys:
        source_row = 0
        for part in survey["parts"]:
            yield part | {"file": survey["file"], "source_row": source_row}
            source_row += part["rows"]


def _kept_type(surveys: Sequence[dict[str, Any]], name: str) -> str:
    # A file with no rows often has made-up types, so it only counts if all are like it.
    filled = [survey for survey in surveys if any(part["rows"] for part in survey["parts"])]
    texts = dict.fromkeys(survey["kept"].get(name, "null") for survey in filled or surveys)
    kind = passthrough.common_type(map(passthrough.type_from_text, texts))
    return passthrough.type_to_text(pa.string() if kind == pa.null() else kind)


def _warnings(surveys: Sequence[dict[str, Any]]) -> list[str]:
    warnings = few([warning for survey in surveys for warning in survey["warnings"]])
    if seen := [survey["file"]["path"] for survey in surveys if survey["was_trained_on"]]:
        others = f", and so are {len(seen) - 1:,} more files" if len(seen) > 1 else ""
        warnings.append(
            f"{seen[0]} is a training file of this model{others}. The model has seen these rows, "
            "so its scores on them are too good."
        )
    return warnings

"""Run the table side of training and scoring, with no model and no cluster."""

import json
import tempfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from cautious.columns.class_table import NO_TABLE
from cautious.io.files import find_files
from cautious.io.locations import Location
from cautious.io.options import TextOptions
from cautious.io.reading import open_table
from cautious.nights.input.pieces import read_piece
from cautious.nights.input.plan import Plan, plan_pieces
from cautious.nights.input.request import Request
from cautious.nights.input.survey import PieceSize, survey_files


def through_json(value):
    return json.loads(json.dumps(value))


def read_for_scoring(data, trained, rows_per_piece=1000, **options):
    """All the rows of `data`, as the pieces of a model with `trained`'s schema give them."""
    roles = through_json(trained.roles)
    model = SimpleNamespace(
        schema=trained.schema, classes=trained.classes, roles=roles, class_table=NO_TABLE
    )
    request = Request.for_model(model, **options)
    with tempfile.TemporaryDirectory() as staging:
        size = PieceSize(lambda n_rows: rows_per_piece)
        surveys = survey_files(find_files(data), request, Location.parse(staging), size)
        planned = plan_pieces(surveys, request, rows_per_piece)
        plan = Plan.model_validate_json(planned.model_dump_json())
        pieces = [read_piece(piece, request) for piece in plan.pieces]
    unreadable = [name for piece in pieces for name in piece.unreadable]
    passthrough = pa.concat_tables(piece.passthrough for piece in pieces)
    return SimpleNamespace(
        plan=plan,
        warnings="\n".join(plan.warnings + plan.null_warnings(unreadable)),
        values=np.concatenate([piece.rows.values for piece in pieces]),
        codes=np.concatenate([piece.codes for piece in pieces]),
        passthrough=passthrough,
        pieces=pieces,
        rejected=pa.concat_tables(piece.rejected for piece in pieces),
    )


def sample(n_rows=60, seed=0):
    """Numbers, categories, dates and an id, with a few missing values."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"{row:03d}" for row in range(n_rows)],
            "amount": np.where(
                rng.random(n_rows) < 0.1, np.nan, rng.normal(0, 3000, n_rows).round(2)
            ),
            "visits": rng.integers(0, 9, n_rows),
            "town": rng.choice(["Zürich", "Le Havre", "Cork, City", 'the "Rock"', None], n_rows),
            "member": rng.random(n_rows) < 0.5,
            "joined": pd.date_range("2026-01-01", periods=n_rows),
            "label": rng.choice(["NA", "None", "café"], n_rows),
        }
    )


def sample_values(frame):
    """The matrix of `sample`, worked out without the code under test."""
    towns = sorted(frame["town"].dropna().unique())
    codes = frame["town"].map({town: code for code, town in enumerate(towns)})
    return np.column_stack([frame["amount"], frame["visits"], codes, frame["member"]]).astype(float)


def write(path, content):
    """Write text, bytes, or columns as Parquet, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        pq.write_table(pa.table(content), path)
    return path


def write_workbook(path, corner=(0, 0), **sheets):
    """Each sheet is a DataFrame or a list of rows, and begins at the cell `corner`."""
    options = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}
    with xlsxwriter.Workbook(path, options) as book:
        for name, rows in sheets.items():
            if isinstance(rows, pd.DataFrame):
                rows = [list(rows), *rows.astype(object).where(rows.notna(), None).values.tolist()]
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, corner[0]):
                sheet.write_row(number, corner[1], row)
    return path


def read_rows(data, **options):
    """The rows of all the files as dicts, or the cause where a row is faulty."""
    rows = []
    for file in find_files(data):
        with open_table(file, TextOptions(**options), allow_incomplete=True) as table:
            for batch in table.batches(range(len(table.names))):
                rows += [batch.errors.get(*row) for row in enumerate(batch.table.to_pylist())]
    return rows

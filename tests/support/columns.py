"""Learn and read single columns, in each of the forms in which a table reaches the package."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from cautious.columns.encoding import encode, encode_frame, learn_frame
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.io.files import find_files
from cautious.io.locations import Location
from cautious.nights.input.pieces import read_piece
from cautious.nights.input.plan import plan_pieces
from cautious.nights.input.request import Request
from cautious.nights.input.survey import survey_files
from cautious.training.reading import read_training

FORMS = ("frame", "parquet", "csv")


def learnt(columns, **options):
    """The features of some columns by name, and the encoded training values under each name."""
    schema, rows = learn_frame(pd.DataFrame(columns), **options)
    return {c.name: c for c in schema.columns}, pd.DataFrame(rows.values, columns=schema.names)


def encoded(column, cells):
    found = encode(Schema((column,)), pa.table({column.input: cells}))
    return found.rows.values.squeeze(), found.errors


def save(frame, path):
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_csv(path, index=False)
    return path


def read_night(schema, folder, staging, rows_per_piece=1000):
    """The rows of a night's files as scoring reads them. None may be rejected."""
    request = Request(schema, pa.array(["a", "b"]))
    surveys = survey_files(find_files(folder), request, Location.parse(staging))
    plan = plan_pieces(surveys, request, rows_per_piece)
    pieces = [read_piece(piece, request) for piece in plan.pieces]
    assert not any(len(piece.rejected) for piece in pieces)
    return Rows.concatenate([piece.rows for piece in pieces])


def night_as_read(form, train, night, folder):
    """Learn from `train`, and give the values and texts of `night` by the features' names."""
    train, night = pd.DataFrame(train), pd.DataFrame(night)
    # A second column, so that an empty cell is no empty line of a CSV file
    train, night = (t.assign(other=np.arange(len(t)) % 7) for t in (train, night))
    with warnings.catch_warnings(action="ignore"):
        if form == "frame":
            schema = learn_frame(train)[0]
            rows = encode_frame(schema, night)
        else:
            train = train.assign(label=np.resize(["a", "b"], len(train)))
            schema = read_training(save(train, folder / f"t.{form}"), "label", texts=True).schema
            rows = read_night(schema, save(night, folder / f"n.{form}"), folder / "staging")
    values = pd.DataFrame(rows.values, columns=schema.names).drop(columns="other")
    for column, texts in zip(schema.text_columns, rows.texts, strict=True):
        values[f"{column.name} text"] = texts.to_pylist()
    return values

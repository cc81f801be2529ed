"""Small inputs for the tests of this folder, and short ways to run the product on them."""

import numpy as np
import pandas as pd
import pyarrow as pa
from cautious.flows.cli import make_app
from typer.testing import CliRunner

from cautious.columns.encoding import encode_frame, learn_frame
from cautious.columns.schema import UNSEEN
from cautious.drift.detection import judge_drift
from cautious.drift.tally import tally_piece
from cautious.drift.verdict import Drift
from cautious.engines.settings import Settings
from cautious.model.fitting import fit_model
from cautious.training.training_set import TrainingSet

CLASSES = ["<img src=x onerror=alert(1)>", "=cmd|' /C calc'!A0", "fern & </svg>"]
LENGTH = "length <i>cm</i>"
CENTRES = np.array([[10.0, 0.0], [12.0, 0.0], [11.0, 4.0], [18.0, -6.0]])
NEW_CLASS = 3


def make_rows(n, seed, kinds=None):
    """Two classes that overlap and one apart, with a sparse, a patchy and a category column."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(0, 3, n) if kinds is None else np.asarray(kinds)
    length, width = (CENTRES[kinds] + rng.normal(size=(n, 2))).round(3).T
    return pd.DataFrame(
        {
            "tag": [f"<b>{seed}-{row:04}" for row in range(n)],
            LENGTH: length,
            "width": width,
            "refund": np.where(rng.random(n) < 0.85, 0, rng.lognormal(3, 1, n).round(2)),
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.integers(18, 90, n)),
            "site": rng.choice(["north", "south", "east"], n, p=[0.6, 0.3, 0.1]),
            "kind": np.array([*CLASSES, "newcomer"])[kinds],
        }
    )


def features(frame):
    return frame.drop(columns=["tag", "kind"])


def fit(frame, preset="paper", groups=None):
    schema, values = learn_frame(features(frame))
    classes, codes = np.unique(frame["kind"].to_numpy(), return_inverse=True)
    groups = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    return fit_model(TrainingSet(schema, values, classes, codes, groups), Settings(preset))


def tally(model, frame, first_row=0, detail="preorder"):
    rows = encode_frame(model.schema, frame)
    new_levels = {
        column.name: pa.array(
            frame[column.name][rows.values[:, place.start] == UNSEEN], pa.string()
        )
        for column, place in zip(model.schema.columns, model.schema.slices, strict=True)
        if column.kind == "category"
    }
    return tally_of(model, rows, model.decide(rows, detail), first_row, new_levels)


def tally_of(model, rows, decisions, first_row=0, new_levels=None):
    row_ids = first_row + np.arange(len(rows))
    files = pa.repeat("night.csv", len(rows))
    origin = pa.table({"row_id": row_ids, "source_file": files, "source_row": row_ids})
    predictions = origin.append_column("prediction", pa.array(decisions.prediction))
    rejected = origin.slice(0, 0).append_column("error", pa.array([], pa.string()))
    return tally_piece(model, rows, decisions, predictions, rejected, new_levels)


def judge(model, night, **labels):
    """The verdict as a result stores it."""
    drift = judge_drift(model, tally(model, night, detail="sets"), **labels)
    return Drift.model_validate_json(drift.model_dump_json())


def run(*arguments, status=0):
    """What the command printed."""
    result = CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output

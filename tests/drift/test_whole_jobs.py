"""Drift from files to summary, with the default model."""

import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import CautiousWarning
from tests.support.report_nights import make_rows

pytestmark = pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")


def write_day(folder, day, seed, **columns):
    """With the name of a caller, which says nothing and is often new."""
    callers = [f"caller {number}" for number in np.random.default_rng(seed).zipf(1.3, 200)]
    rows = make_rows(200, seed).drop(columns="tag").assign(caller=callers, **columns)
    partition = folder / f"year={day.year}" / f"month={day.month}" / f"day={day.day}"
    partition.mkdir(parents=True)
    rows.to_parquet(partition / "rows.parquet")


@pytest.fixture(scope="module")
def model(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("by_day")
    for seed, day in enumerate(pd.date_range("2026-05-28", periods=6)):
        write_day(folder / "training", day, seed)
    jobs.train(folder / "training", "kind", folder / "model", client=client)
    return folder / "model"


def test_a_new_day_with_new_callers_is_no_drift(model, client, tmp_path):
    write_day(tmp_path / "night", pd.Timestamp("2027-01-15"), seed=10)
    summary = jobs.score(tmp_path / "night", model, tmp_path / "out", client=client)
    assert not summary["drift"], summary["drift_columns"]


def test_a_new_category_is_named_on_the_console_and_the_page(model, client, tmp_path):
    write_day(tmp_path / "night", pd.Timestamp("2027-01-15"), seed=10, site="overseas")
    with pytest.warns(CautiousWarning, match="“site”.*New: “overseas”.*hardly uses"):
        jobs.score(tmp_path / "night", model, tmp_path / "out", client=client)
    assert "New: “overseas”" in (tmp_path / "out" / "report.html").read_text()

"""Through the real jobs: what DuckDB, Polars and pandas write is read, and they read the result."""

import csv
import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake

from cautious.jobs import score, train
from tests.support.files import sample, write, write_workbook

from .test_saved_forms import FRAME, TEXT_FORMS, WRITERS

pytestmark = pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")

FORMS = ["pandas", "Polars", "DuckDB", "Polars CSV", "DuckDB CSV", "unlike files"]
MANUAL = Path(__file__).parents[2] / "docs" / "input.md"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, client):
    """A model, and one night's result for each form of the same rows."""
    folder = tmp_path_factory.mktemp("tools")
    data = write(folder / "train.parquet", sample(90, seed=1))
    train(data, "label", folder / "model", id="id", preset="paper", client=client)
    for day, form in enumerate(FORMS, 1):
        WRITERS[form](folder / form)
        out, date = folder / "results" / f"2026-12-0{day}", f"2026-12-0{day}"
        score(
            folder / form,
            folder / "model",
            out,
            day=date,
            keep=["member"],
            no_follow=True,
            client=client,
        )
    return folder


def test_every_writer_gives_the_same_predictions(folder):
    nights = [pd.read_parquet(path) for path in sorted(folder.glob("results/*/predictions"))]
    first, *others = (
        n.drop(columns=["source_file", "source_row", "run_id", "day"]) for n in nights
    )
    assert first["id"].tolist() == FRAME["id"].tolist() and len(others) == len(FORMS) - 1
    for other in others:
        pd.testing.assert_frame_equal(other, first, check_exact=True)


@pytest.mark.parametrize(
    "table",
    ["predictions/*.parquet", "relations/*.parquet", "rejected/*.parquet", "[sb]*.parquet"],
)
def test_all_three_read_every_table(folder, table):
    paths = sorted(folder.glob(f"results/2026-12-01/{table}"))
    assert paths
    for path in paths:
        frame, polars = pd.read_parquet(path), pl.read_parquet(path)
        relation = duckdb.read_parquet(str(path))
        assert list(frame.columns) == polars.columns == relation.columns
        assert len(frame) == len(polars)
        assert relation.fetchall() == polars.rows()


def test_the_query_in_the_manual_reads_many_nights(folder, monkeypatch):
    monkeypatch.chdir(folder)
    query = re.search(r"```sql\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    nights = duckdb.sql(query).df()
    summary = pd.read_parquet("results/2026-12-01/summary.parquet")
    assert nights["n_rows"].tolist() == [len(FRAME)] * len(FORMS)
    assert nights["single_share"].tolist() == pytest.approx(
        [summary["single_share"][0]] * len(FORMS)
    )


def test_the_same_rows_train_the_same_model(tmp_path, client):
    paths = [write(tmp_path / "a", FRAME), write(tmp_path / "b", TEXT_FORMS["decimal commas"])]
    options = {"id": "id", "preset": "paper", "client": client}
    first, second = (train(path, "label", tmp_path / "m", **options)["model_id"] for path in paths)
    assert first == second


def test_predictions_for_a_spreadsheet_hold_no_formula(folder, tmp_path, client):
    night = write(tmp_path / "n.parquet", FRAME.assign(note="=2+2"))
    score(night, folder / "model", tmp_path / "out", keep=["note"], csv=True, client=client)
    with open(tmp_path / "out/predictions.csv", encoding="utf-8-sig", newline="") as source:
        rows = list(csv.DictReader(source))
    assert [(row["id"], row["note"]) for row in rows] == [(id, "'=2+2") for id in FRAME["id"]]


def test_the_version_of_a_delta_table_is_part_of_the_run_id(folder, tmp_path, client):
    def run_id(out):
        score(tmp_path / "table", folder / "model", tmp_path / out, client=client)
        return pd.read_parquet(tmp_path / out / "summary.parquet")["run_id"][0]

    write_deltalake(tmp_path / "table", FRAME)
    first, again = run_id("a"), run_id("b")
    DeltaTable(tmp_path / "table").alter.set_table_description("The files stay as they are.")
    assert first == again != run_id("c")


def test_a_night_that_spells_everything_differently(tmp_path, client):
    """The wait decides the class. Ids were floats in training, and now have 19 digits."""
    rng = np.random.default_rng(0)
    hours = rng.integers(3, size=450)
    waits = pd.to_timedelta(3600 * hours + rng.integers(600, size=450), "s")
    rows = pd.DataFrame({"wait": waits, "label": np.array(["fast", "slow", "stuck"])[hours]})
    data = write(tmp_path / "t.parquet", rows[:400].assign(key=[np.nan, *range(399)]))
    train(data, "label", tmp_path / "model", id="key", preset="paper", client=client)

    keys = [10**18 + 3 * n + 1 for n in range(50)]
    night = rows[400:].assign(label=rows["label"].str.upper(), key=list(map(str, keys)))
    write(tmp_path / "night/a.csv", night[:25].to_csv(index=False))
    write_workbook(tmp_path / "night/b.xlsx", Draft=night[:1], Final=night[25:].astype(str))
    score(tmp_path / "night", tmp_path / "model", tmp_path / "out", sheet="Final", client=client)
    predictions = pd.read_parquet(tmp_path / "out/predictions")
    assert predictions["key"].tolist() == keys and predictions["u65"].mean() > 0.9

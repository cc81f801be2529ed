"""Business tables as files, through `train` and `score` with the default preset."""

import numpy as np
import pandas as pd

from cautious import jobs
from cautious.storage.models import load_model
from cautious.training import sampling
from tests.support.business import clouds, coded


def train_and_score(folder, client, training, night, **options):
    jobs.train(training, "label", folder / "model", no_held_out=True, client=client, **options)
    return jobs.score(night, folder / "model", folder / "out", detail="sets", client=client)


def test_diagnosis_codes_in_a_csv_file_cost_no_row(tmp_path, client):
    codes = [f"{250 + n}.{n % 10}" for n in range(30)] + ["V45", "V58", "E849", "E878"]
    X, y = coded(np.random.default_rng(0), 1000, codes)
    rows = X.assign(label=y)
    rows[:600].to_csv(tmp_path / "train.csv", index=False)
    rows[600:].to_csv(tmp_path / "night.csv", index=False)
    summary = train_and_score(tmp_path, client, tmp_path / "train.csv", tmp_path / "night.csv")
    assert summary["n_rejected"] == 0 and summary["accuracy"] >= 0.9


def test_the_folders_of_a_later_day_do_not_look_strange(tmp_path, client):
    rng = np.random.default_rng(0)
    for name, month, day in [*(("train", 3, day) for day in range(1, 6)), ("night", 4, 20)]:
        folder = tmp_path / name / f"year=2026/month={month}/day={day}"
        folder.mkdir(parents=True)
        X, y = clouds(rng, 100)
        X.assign(label=y).to_parquet(folder / "rows.parquet")
    summary = train_and_score(tmp_path, client, tmp_path / "train", tmp_path / "night")
    assert summary["u65"] >= 0.9 and not summary["drift"]


def test_workers_learn_from_the_rows_that_the_command_does_not_hold(tmp_path, client, monkeypatch):
    monkeypatch.setattr(sampling, "MIN_HELD_ROWS", 300)
    monkeypatch.setattr(sampling, "MAX_HELD_ROWS", 300)
    rows = pd.DataFrame(np.random.default_rng(0).random((13_000, 2)), columns=["x", "y"])
    rows["label"] = (rows["x"] * 60).astype(int) % 2
    rows[1000:].to_csv(tmp_path / "train.csv", index=False)
    rows[:1000].to_parquet(tmp_path / "night.parquet")
    summary = train_and_score(tmp_path, client, tmp_path / "train.csv", tmp_path / "night.parquet")
    assert load_model(tmp_path / "model").profile.n_rows < 400 and summary["u65"] > 0.9

"""The whole loop on a table unlike the others in this folder."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cautious import PreorderClassifier, jobs
from tests.support.report_nights import run


def make_table(n, seed, shift=0.0):
    """Two integer classes, an embedding, a flag, and columns named like the result's own."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, n)
    return pa.table(
        {
            "row_id": np.arange(n) + 1000,
            "embedding": list((rng.normal(size=(n, 40)) + labels[:, None] + shift).astype("f4")),
            "flag": rng.random(n) < 0.3,
            "reason": pa.array(rng.choice(["x", "y"], n)).dictionary_encode(),
            "target": labels * 7,
        }
    )


@pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_embeddings_partitions_integer_classes_and_clashing_names(client, tmp_path, suffix):
    training, night, model, out = (tmp_path / name for name in ("t", "night", "model", "out"))
    training.mkdir()
    pq.write_table(make_table(120, seed=1), training / "first.parquet")
    rows = make_table(90, seed=2, shift=3.0)
    dated = rows.drop_columns("target").append_column("at", [[datetime.date(2026, 1, 1)] * 90])
    pq.write_to_dataset(dated, night, partition_cols=["reason"])
    jobs.train(training, "target", model, id="row_id", preset="paper", client=client)
    summary = jobs.score(night, model, out, keep=["reason", "at"], no_gate="columns", client=client)
    assert summary["drift_columns"] == ["embedding"]

    assert "input_row_id 1042" in " ".join(run("explain", out, "--where", "row_id=1042").split())

    file = training / f"review.{suffix}"
    run("review", out, "--budget", 10, "--to", file)
    sheet = pd.read_csv(file) if suffix == "csv" else pd.read_parquet(file)
    sheet["target"] = rows["target"].take(sheet.row_id.to_numpy() - 1000).to_numpy().astype(float)
    sheet.to_csv(file, index=False) if suffix == "csv" else sheet.to_parquet(file)
    run("report", out, "--labels", file, "--on", "row_id")
    by_class = pd.read_parquet(out / "labelled" / "by_class.parquet")
    assert by_class.label.tolist() == [0, 7] and by_class.n_labelled.sum() == 10

    jobs.train(training, "target", model, id="row_id", preset="paper", promote=True, client=client)
    retrained = PreorderClassifier.load(model)
    assert list(retrained.feature_names_in_) == ["embedding", "flag", "reason"]
    assert retrained.classes_.tolist() == [0, 7]


def test_a_model_saved_from_python_takes_its_labels_as_label(client, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(160, 2)), columns=["x", "y"])
    truth = rows.x + rows.y > 0
    PreorderClassifier.paper().fit(rows[:100], truth[:100]).save(tmp_path / "model")
    rows[100:].to_parquet(tmp_path / "night.parquet", index=False)
    jobs.score(tmp_path / "night.parquet", tmp_path / "model", tmp_path / "out", client=client)

    file = tmp_path / "review.csv"
    run("review", tmp_path / "out", "--budget", 5, "--to", file)
    sheet = pd.read_csv(file)
    assert list(sheet) == ["row_id", "x", "y", "prediction_set", "label"]
    sheet.assign(label=truth[sheet.row_id + 100].to_numpy()).to_csv(file, index=False)
    assert "5 of 60" in run("report", tmp_path / "out", "--labels", file, "--on", "row_id")

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

from cautious.columns.schema import UNSEEN
from cautious.errors import CautiousWarning
from cautious.io.locations import Location
from cautious.jobs import evaluate
from cautious.storage.results import read_manifest
from cautious.training.reading import read_training

from .conftest import labelled


@pytest.fixture
def run(client, tmp_path):
    def run(table, name="out", **options):
        table.to_parquet(tmp_path / f"{name}.parquet")
        results = evaluate(
            tmp_path / f"{name}.parquet", "label", tmp_path / name, client=client, **options
        )
        by_method = {row["method"]: row for row in results}
        return by_method, pd.read_parquet(tmp_path / name / "predictions")

    return run


def test_the_default_is_five_stratified_folds_once(run):
    results, predictions = run(labelled(load_iris))
    counts = predictions.query("method == 'preorder'").value_counts(["repeat", "fold", "label"])
    assert counts.tolist() == [10] * 15
    assert results["preorder"]["accuracy"] > 0.85


def test_the_papers_preset_is_ten_times_ten_plain_folds(run):
    _, predictions = run(labelled(load_iris).iloc[::3, [0, 1, 4]], preset="paper")
    ours = predictions.query("method == 'preorder'")
    assert ours.value_counts(["repeat", "fold"]).tolist() == [5] * 100
    assert ours.value_counts(["repeat", "fold", "label"]).max() > 2


def test_a_group_stays_in_one_fold_so_its_copies_give_nothing_away(run):
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.normal(size=(90, 3)), columns=list("abc"))
    patients = patients.assign(patient=np.arange(90), label=rng.integers(3, size=90))
    visits = pd.concat([patients] * 4, ignore_index=True)
    options = {"preset": "paper", "repeats": 1, "rivals": [KNeighborsClassifier(1)]}
    leaky, _ = run(visits, "leaky", drop="patient", **options)
    grouped, predictions = run(visits, group="patient", **options)
    assert (predictions.groupby(predictions.row_id % 90).fold.nunique() == 1).all()
    assert leaky["KNeighborsClassifier"]["accuracy"] > 0.95
    assert grouped["KNeighborsClassifier"]["accuracy"] < 0.5


@pytest.mark.parametrize("n_rows", [150, 50])
def test_a_class_of_one_row_is_tested_and_missed(run, n_rows):
    table = labelled(load_iris)[:n_rows]
    table.loc[7, "label"] = "rare"
    options = {"preset": "paper", "folds": 3, "repeats": 1, "rivals": KNeighborsClassifier()}
    results, predictions = run(table, **options)
    rare = predictions.query("label == 'rare'")
    assert rare.row_id.tolist() == [7] * 4
    assert not any("rare" in classes for classes in rare.prediction_set)
    assert all(row["n_labelled"] == n_rows and row["coverage"] > 0.8 for row in results.values())


def test_categories_nulls_and_unlabelled_rows_need_no_preparation(run):
    table = labelled(load_iris).assign(site=["north", "south", None] * 50)
    table.iloc[::7, 0] = np.nan
    table.loc[[0, 1], "label"] = None
    with pytest.warns(CautiousWarning, match="out: Left out 2 unlabelled rows"):
        results, predictions = run(table, preset="paper", repeats=1, rivals=KNeighborsClassifier())
    assert set(predictions.row_id) == set(range(2, 150))
    assert results["KNeighborsClassifier"]["accuracy"] > 0.85


def test_a_category_that_only_test_rows_have_is_unseen(tmp_path):
    table = labelled(load_iris).assign(site=["east", None] + ["north", "south"] * 74)
    table.to_parquet(tmp_path / "sites.parquet")
    tested = np.arange(150) < 3
    training, queries = read_training(tmp_path / "sites.parquet", "label").split(~tested, tested)
    assert queries.values[0, -1] == UNSEEN
    assert np.isnan(queries.values[1, -1])
    assert queries.values[2, -1] in training.values[:, -1]


def test_conformal_sets_are_calibrated_inside_each_fold(run, tmp_path):
    run(labelled(load_iris).iloc[:, [0, 1, 4]], preset="paper", folds=5, repeats=2, conformal=0.9)
    found = read_manifest(Location.parse(tmp_path / "out"))["datasets"][0]["conformal"]
    assert found["coverage"] > 0.85
    assert found["mean_set_size"] < 2.5
    assert "Conformal sets at 0.9" in (tmp_path / "out" / "report.html").read_text()

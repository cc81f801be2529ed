"""The tables of an evaluation, against the estimators and against each other."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

from cautious import NondetClassifier, PreorderClassifier, VoteClassifier
from cautious.io.locations import Location
from cautious.jobs import evaluate
from cautious.metrics import MEASURES, expected_utility_sets
from cautious.storage.results import read_manifest

METHODS = ["preorder", "vote", "nondet", "_<b>bayes"]


def read_predictions(out):
    table = pd.read_parquet(out / "predictions")
    size = table.prediction_set.map(len)
    hit = np.array([a in b for a, b in zip(table.label, table.prediction_set, strict=True)])
    return table.assign(size=size, hit=hit, u65=hit * (1.6 / size - 0.6 / size**2))


def test_the_tables_have_their_documented_columns(several, files):
    out, returned = several
    expected = {
        "results.parquet": ["dataset", "method", *MEASURES, "u65_se", "u80_se"],
        "folds.parquet": ["dataset", "method", "repeat", "fold", *MEASURES],
        "tests.parquet": ["score", "test", "first", "second", "p_value"],
        "predictions": ["dataset", "method", "repeat", "fold", "row_id", "label", "prediction_set"],
    }
    assert {name: list(pd.read_parquet(out / name)) for name in expected} == expected
    assert [(row["dataset"], row["method"]) for row in returned] == [
        (name, method) for name in files for method in METHODS
    ]
    assert (out / "_SUCCESS").exists()


def test_each_repeat_tests_every_row_once_in_folds_of_its_own(several):
    table = read_predictions(several[0]).query("dataset == 'wine'")
    for _, repeat in table.groupby(["method", "repeat"]):
        assert sorted(repeat.row_id) == list(range(178))
    folds = table.query("method == 'vote'").pivot(index="row_id", columns="repeat", values="fold")
    assert 0.5 < (folds[0] != folds[1]).mean() < 0.8


def test_a_fold_equals_the_estimators_fitted_on_the_other_rows(several, files):
    X = pd.read_parquet(files["wine"])
    y = X.pop("label")
    fold = read_predictions(several[0]).query("dataset == 'wine' and repeat == 1 and fold == 2")
    tested = X.index.isin(fold.row_id)
    estimators = [kind.paper() for kind in (PreorderClassifier, VoteClassifier, NondetClassifier)]
    sets = [one.fit(X[~tested], y[~tested]).predict_set(X[tested]) for one in estimators]
    bayes = GaussianNB().fit(X[~tested], y[~tested])
    sets.append(expected_utility_sets(bayes.predict_proba(X[tested])))
    for method, expected in zip(METHODS, sets, strict=True):
        found = fold[fold.method == method]
        assert found.label.tolist() == y[tested].tolist()
        assert list(map(set, found.prediction_set)) == [set(bayes.classes_[s]) for s in expected]


def test_scores_and_standard_errors_follow_from_the_predictions(several):
    out, _ = several
    table, keys = read_predictions(out), ["dataset", "method"]
    results = pd.read_parquet(out / "results.parquet").set_index(keys).sort_index()
    folds = pd.read_parquet(out / "folds.parquet").set_index([*keys, "repeat", "fold"]).sort_index()
    np.testing.assert_allclose(results.u65, table.groupby(keys).u65.mean())
    np.testing.assert_allclose(results.coverage, table.groupby(keys).hit.mean())
    np.testing.assert_allclose(folds.u65, table.groupby(folds.index.names).u65.mean())
    errors = folds.groupby(keys).u65.std() / np.sqrt(3)
    np.testing.assert_allclose(results.u65_se["iris"], errors["iris"])
    assert results.epistemic_share.notna().groupby("method").all().to_dict() == {
        method: method == "preorder" for method in METHODS
    }


def test_the_rank_tests_are_over_the_results(several):
    out, returned = several
    scores = pd.DataFrame(returned).pivot(index="dataset", columns="method", values="u80")
    tests = pd.read_parquet(out / "tests.parquet").query("score == 'u80'")
    expected = stats.friedmanchisquare(*scores.round(12).to_numpy().T).pvalue
    assert tests.test.tolist() == ["friedman", *["nemenyi"] * 6]
    assert tests.p_value.iloc[0] == pytest.approx(expected)


def test_the_plots_show_what_the_predictions_hold(several):
    out, _ = several
    facts = read_manifest(Location.parse(out))["datasets"][0]
    table = read_predictions(out).query("dataset == 'iris'")
    ours, vote, nondet = (table[table.method == method].reset_index() for method in METHODS[:3])
    listed = ours["size"] > 1
    assert facts["contrasts"]["preorder"] == {
        "n_several": listed.sum(),
        "n_either": (listed | (nondet["size"] > 1)).sum(),
        "n_covered": ours.hit[listed].sum(),
        "n_vote_right": vote.hit[listed].sum(),
        "n_listed": ours["size"][listed].sum(),
    }
    shares = {point["caution"]: point["single_share"] for point in facts["curve"]}
    assert shares[0.1] > shares[1] > shares[10]
    assert shares[1] == pytest.approx(1 - listed[ours.repeat == 0].mean())


def test_shuffled_labels_score_at_chance(client, tmp_path):
    """With as many columns as these, any label that reached a fit would be remembered."""
    rng = np.random.default_rng(0)
    labels = np.arange(240) % 3
    table = pd.DataFrame(rng.normal(size=(240, 60)) + labels[:, None]).add_prefix("x")
    table.assign(label=rng.permutation(labels)).to_parquet(tmp_path / "shuffled.parquet")
    results = evaluate(
        tmp_path / "shuffled.parquet",
        "label",
        tmp_path / "out",
        folds=2,
        rivals=True,
        client=client,
    )
    assert [row["method"] for row in results][3:] == ["forest", "svm", "logistic"]
    for row in results:
        # Three standard errors of a share of 240 rows are at most 0.1.
        assert row["accuracy"] == pytest.approx(1 / 3, abs=0.1)
        assert row["coverage"] == pytest.approx(row["mean_set_size"] / 3, abs=0.1)
    assert pd.read_parquet(tmp_path / "out" / "tests.parquet").empty

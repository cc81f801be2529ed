import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from cautious import PreorderClassifier, u65, u65_scorer, u80, u80_scorer
from tests.support.slow_solvers import blobs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("preset", ["paper", pytest.param("auto", marks=pytest.mark.slow)])
def test_scikit_learns_checks(preset):
    # The default preset takes a repeated row for a copy, which is no further evidence.
    repeats = {
        f"check_sample_weight_equivalence_on_{form}_data": "a weight is no copy"
        for form in ("dense", "sparse")
    }
    outcomes = check_estimator(
        PreorderClassifier(preset=preset),
        expected_failed_checks=repeats if preset == "auto" else {},
    )
    assert sum("sample_weight" in outcome["check_name"] for outcome in outcomes) >= 6
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_a_search_over_a_pipeline_scores_sets():
    X, y = blobs(90, 3, 2, 1.5)
    pipeline = make_pipeline(StandardScaler(), clone(PreorderClassifier.paper()))
    grid = {"preorderclassifier__caution": np.array([0.3, 1000.0])}
    search = GridSearchCV(pipeline, grid, scoring=u65_scorer, cv=3).fit(X, y)
    assert search.best_params_ == {"preorderclassifier__caution": 0.3}
    assert search.cv_results_["mean_test_score"][1] == pytest.approx(1.6 / 3 - 0.6 / 9)
    assert u80_scorer(search, X, y) >= u65_scorer(search, X, y) > 0.5


def test_scores_by_hand():
    sets = [[1, 0, 0], [1, 1, 0], [1, 1, 1], [0, 1, 1], [1, 1, 1]]
    y, classes = ["a", "b", "c", "a", "new"], ["a", "b", "c"]
    assert u65(y, sets, classes) == pytest.approx((1 + 0.65 + 7 / 15) / 5)
    assert u80(y, sets, classes) == pytest.approx((1 + 0.8 + 0.6) / 5)
    with pytest.raises(ValueError, match="one column for each class"):
        u65(y, sets, ["a", "b"])


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_a_saved_model_gives_the_same_bits(preset, tmp_path):
    X, y = blobs(90, 2, 3, 0.8)
    frame = pd.DataFrame(X, index=range(500, 590)).add_prefix("x")
    frame["kind"] = np.where(X[:, 0] > 0, "up", "down")
    labels = np.array(["no", "yes"])[y]
    model = PreorderClassifier(preset=preset, caution=2).fit(frame, labels)
    model.conformalize(frame, labels).save(tmp_path)
    expected = model.predict_frame(frame)
    assert expected.index.equals(frame.index)
    assert set(expected["set_size"]) == {1, 2}
    for other in PreorderClassifier.load(tmp_path), pickle.loads(pickle.dumps(model)):
        assert other.get_params() == model.get_params()
        found = other.predict_frame(frame.iloc[:, ::-1].assign(extra=1))
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
        assert (other.predict_conformal_set(frame) == model.predict_conformal_set(frame)).all()


def test_the_order_of_the_training_columns_does_not_matter():
    X, y = blobs(90, 3, 4, 1.0)
    forward, backward = (PreorderClassifier().fit(rows, y) for rows in (X, X[:, ::-1]))
    np.testing.assert_array_equal(forward.predict_proba(X), backward.predict_proba(X[:, ::-1]))


@pytest.mark.parametrize("labels", [[True, False], [7, -1], ["NA", "None"]], ids=str)
def test_labels_come_back_in_their_own_type(labels):
    y = np.arange(40) % 2
    X = y[:, None]
    series = pd.Series(labels).take(y).convert_dtypes()
    predicted = PreorderClassifier.paper().fit(X, series).predict(X).tolist()
    assert predicted == series.tolist()
    assert type(predicted[0]) is type(labels[0])


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({}, [1] * 6, "only one class, 1"),
        ({}, ["a", None] * 3, "in 3 rows"),
        ({"caution": 0}, [0, 1] * 3, "caution must be a number above 0"),
        ({"tolerance": 1e-9}, [0, 1] * 3, "tolerance must be"),
        ({"preset": "best"}, [0, 1] * 3, "'auto' or 'paper', not 'best'"),
        ({}, np.arange(3003) % 1001, "1,001 classes, and the limit is 1,000"),
        ({"preset": "paper"}, np.arange(603) % 201, "201 classes, and the limit is 200"),
    ],
)
def test_bad_input_is_named(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        PreorderClassifier(**parameters).fit(np.arange(len(y))[:, None], y)


def test_the_papers_preset_refuses_a_table_too_wide_for_it():
    with pytest.raises(ValueError, match="at most 2,000 features, and there are 2,001"):
        PreorderClassifier.paper().fit(np.eye(4, 2001), [0, 1, 0, 1])

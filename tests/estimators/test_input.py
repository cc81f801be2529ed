"""The forms of X and y that the estimators take, and those that they refuse."""

import numpy as np
import pandas as pd
import pytest

from cautious import PreorderClassifier, u65
from cautious.errors import InputError

X = np.random.default_rng(0).normal(size=(60, 3))
IS_HIGH = X[:, 0] > 0
pytestmark = pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")


def fit(X, y, **parameters):
    return PreorderClassifier.paper(**parameters).fit(X, y)


@pytest.mark.parametrize("y", [IS_HIGH, IS_HIGH + 7], ids=["booleans", "integers"])
@pytest.mark.parametrize("box", [np.asarray, pd.Series])
def test_labels_of_dtype_object(y, box):
    predicted = fit(X, box(y, dtype=object)).predict(X)
    assert predicted.dtype == y.dtype and (predicted == y).mean() > 0.8


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([1, "a"] * 30, dtype=object), r"int \(1\), str \('a'\)"),
        ([1, "1"] * 30, r"int \(1\), str \('1'\)"),
        (["", "a", "b"] * 20, "empty text in 20 rows"),
    ],
)
def test_mixed_or_empty_labels_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        fit(X, y)


@pytest.mark.parametrize("names", [None, ["a", "b", "c", "row"]])
def test_an_array_like_the_training_frame_works_after_load(names, tmp_path):
    frame = pd.DataFrame(
        np.column_stack([X, np.arange(60)]), columns=names
    )  # The counter is left out.
    model = fit(frame, IS_HIGH)
    model.save(tmp_path)
    loaded = PreorderClassifier.load(tmp_path)
    assert loaded.n_features_in_ == 4
    for one in (model, loaded):
        np.testing.assert_array_equal(
            one.predict_proba(frame.to_numpy()), model.predict_proba(frame)
        )


def test_a_frame_after_a_fit_on_an_array():
    model = fit(X, IS_HIGH)
    own_names = pd.DataFrame(X).add_prefix("column_").iloc[:, ::-1]
    for frame in (pd.DataFrame(X, columns=list("abc")), own_names):
        np.testing.assert_array_equal(model.predict_proba(frame), model.predict_proba(X))
    with pytest.raises(InputError, match="2 columns, but the model was fitted on an array of 3"):
        model.predict(pd.DataFrame(X[:, :2]))


@pytest.mark.parametrize(
    ("y", "classes"),
    [([1, 2], ["1", "2"]), (["1", "2"], [1, 2]), (["True", "False"], [False, True])],
)
def test_labels_of_another_type_than_the_classes_are_refused(y, classes):
    with pytest.raises(InputError, match="one type"):
        u65(y, np.eye(2), classes)


def test_labels_that_equal_the_classes_need_not_share_their_type():
    assert u65([1.0, 2.0], np.eye(2), [1, 2]) == 1


def test_column_kinds_override_the_guess():
    frame = pd.DataFrame({"Zip": np.arange(60) % 3 * 100, "x": X[:, 0]})
    model = fit(frame, IS_HIGH, column_kinds={"zip": "category"})
    assert model._model.schema.columns[0].categories == ("0", "100", "200")
    for kinds, message in (({"zap": "text"}, "no column 'zap'"), ({"x": "float"}, "The kinds are")):
        with pytest.raises(InputError, match=message):
            fit(frame, IS_HIGH, column_kinds=kinds)

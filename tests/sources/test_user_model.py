"""The user's own classifier, on a DataFrame."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from cautious import PreorderClassifier

pytestmark = pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(700, 3)), index=rng.permutation(700)).add_prefix("noise ")
    X["shop"] = pd.Categorical(rng.choice(list("abcd"), 700))
    y = X["shop"].isin(["a", "b"])
    shops = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop"]))
    own = make_pipeline(shops, LogisticRegression(C=100))
    model = PreorderClassifier(estimator=own).fit(X[:600], y[:600])
    assert model.choice_["features"] == "estimator"
    return model, X[600:]


def test_explain_gives_noise_nothing(fitted):
    model, night = fitted
    effects = model.explain(night[night.columns[::-1]]).abs().mean()
    assert effects["shop"] > 3 and effects.drop("shop").max() < 0.1


def test_a_new_level_of_the_deciding_column_is_epistemic(fitted):
    model, night = fitted
    assert (model.predict_frame(night.assign(shop="e"))["reason"] == "epistemic").all()
    assert (model.predict_frame(night)["reason"] == "epistemic").mean() < 0.03

"""Weights, from a file's column and from `sample_weight`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cautious import PreorderClassifier, jobs
from cautious.errors import InputError
from cautious.storage.models import load_model
from cautious.training.late_labels import LateLabels
from cautious.training.reading import read_training
from tests.support.business import TEAMS, clouds


@pytest.mark.parametrize("preset", ["paper", pytest.param("auto", marks=pytest.mark.slow)])
def test_a_class_sampled_at_a_fifth_and_weighted_by_five_gets_its_share(preset):
    rng = np.random.default_rng(0)
    (X, y), (night, truth) = clouds(rng, 2000, apart=1), clouds(rng, 4000, apart=1)
    kept = (y != TEAMS[0]) | (np.arange(2000) % 5 == 0)
    weights = np.where(y == TEAMS[0], 5, 1)[kept]
    model = PreorderClassifier(preset=preset).fit(X[kept], y[kept], sample_weight=weights)
    share = model.predict_proba(night)[:, 0].mean()
    assert share == pytest.approx((truth == TEAMS[0]).mean(), abs=0.03)


@pytest.mark.slow
def test_a_row_of_weight_0_is_absent_with_its_class_and_its_level():
    X, y = clouds(np.random.default_rng(0), 120)
    X["shop"], y[:20] = ["gone"] * 20 + ["north", "south"] * 50, "other"
    weights = np.repeat([0, 2.5], [20, 100])
    weighted = PreorderClassifier().fit(X, y, sample_weight=weights)
    absent = PreorderClassifier().fit(X[20:], y[20:])
    np.testing.assert_array_equal(weighted.predict_proba(X), absent.predict_proba(X))


def test_weights_count_in_the_held_out_figures_and_the_promise(tmp_path):
    """Half of the rows have labels that mean nothing, but they hardly weigh."""
    X, y = clouds(np.random.default_rng(0), 800, apart=5)
    y[400:] = np.random.default_rng(1).permutation(y[400:])
    rows = X.assign(label=y, w=np.repeat([1, 0.001, 0], [400, 390, 10]))
    rows.loc[790:, "label"] = "other"
    rows.to_csv(tmp_path / "rows.csv", index=False)
    options = {"weight": "w", "preset": "paper", "accept_accuracy": 0.9, "conformal": 0.9}
    with pytest.warns(UserWarning, match="10 rows of weight 0"):
        jobs.train(tmp_path / "rows.csv", "label", tmp_path / "model", **options)
    model = load_model(tmp_path / "model")
    assert model.schema.inputs == list(X) and model.classes.tolist() == TEAMS.tolist()
    assert model.held_out_figures["accuracy"] > 0.97 and model.acceptance.share(0.9) > 0.9
    assert model.calibration.thresholds(0.9, False, 3).min() > 0.5


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(-1, "negative"), (np.nan, "empty"), (np.inf, "infinite"), ("a lot", "empty")],
)
def test_a_bad_weight_is_named_by_its_row(tmp_path, bad, cause):
    X, y = clouds(np.random.default_rng(0), 30)
    weights = pd.Series([1] * 7 + [bad] + [2] * 22)
    with pytest.raises(InputError, match=f"sample_weight is {cause}.* in row 7"):
        PreorderClassifier.paper().fit(X, y, sample_weight=weights)
    X.assign(label=y, w=weights).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match=f"rows.csv, source_row 7: the weight .* 'w' is {cause}"):
        read_training(tmp_path / "rows.csv", "label", weight="w")


def test_late_labels_bring_their_weights(tmp_path):
    labels = pa.array(TEAMS[np.arange(40) % 3]).dictionary_encode()
    audited = LateLabels("row_id", np.arange(40), labels, np.tile([0.0, 1.0, 10.0, 1.0], 10))
    clouds(np.random.default_rng(0), 40)[0].assign(w=2).to_parquet(tmp_path / "rows.parquet")
    rows = read_training(tmp_path / "rows.parquet", "label", weight="w", late_labels=audited)
    assert rows.weights.tolist() == [2, 20, 2] * 10 and (rows.row_ids % 4).all()

import numpy as np
import pytest

from cautious import PreorderClassifier
from cautious.errors import InputError
from tests.support.changing import make_rows

FEATURES = ["x", "y"]


@pytest.fixture
def model():
    rows = make_rows(3000, seed=0)
    fitted = PreorderClassifier.paper().fit(rows[FEATURES][:2000], rows.label[:2000])
    return fitted.conformalize(rows[FEATURES][2000:], rows.label[2000:])


def test_the_promises_hold_over_nights_that_have_changed(model):
    rng, right, covered = np.random.default_rng(0), [], []
    for night in range(14):
        rows = make_rows(600, 10 + night, changed=True)
        X, y = rows[FEATURES], rows.label.to_numpy()
        accepted, sets = model.predict_accept(X, 0.85), model.predict_conformal_set(X, 0.9)
        right.append((model.predict(X) == y)[accepted])
        covered.append(sets[np.arange(600), np.searchsorted(model.classes_, y)])
        audit = rng.random(600) < 0.1
        labels = np.where(~accepted | audit, y, None)
        model.partial_conformalize(X, labels, accepted=accepted, audit=audit, conformal_sets=sets)
    assert right[0].mean() < 0.8 and covered[0].mean() < 0.87
    assert np.concatenate(right).mean() >= 0.835 and len(np.concatenate(right)) > 0.3 * 14 * 600
    assert np.mean(covered) >= 0.885


def test_nights_with_no_fair_labels_teach_nothing_and_calibration_forgets(model):
    rows = make_rows(600, seed=1, changed=True)
    X, before = rows[FEATURES], model.predict_proba(rows[FEATURES])
    model.partial_conformalize(X, rows.label.where(rows.index < 100))
    assert (model.predict_proba(X) == before).all()
    assert (model.partial_conformalize(X, rows.label).predict_proba(X) != before).any()
    assert (model.conformalize(X, rows.label).predict_proba(X) == before).all()
    with pytest.raises(InputError, match=r"audit has the shape \(3,\)"):
        model.partial_conformalize(X, rows.label, audit=[1, 0, 1])

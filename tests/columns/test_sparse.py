"""The estimator takes a sparse matrix of any width."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from cautious import PreorderClassifier
from cautious.errors import InputError

RNG = np.random.default_rng(0)
LABELS = RNG.integers(0, 3, 400)


def test_a_narrow_matrix_gives_the_answers_of_a_dense_one():
    dense = (RNG.random((400, 4)) < 0.3) * (LABELS[:, None] + RNG.random((400, 4)))
    fitted = (PreorderClassifier.paper().fit(X, LABELS) for X in (dense, sparse.csc_array(dense)))
    assert_array_equal(*(model.predict_proba(sparse.coo_matrix(dense)) for model in fitted))


def test_a_wide_matrix_is_learnt_from_its_rare_columns_and_the_model_can_be_saved(tmp_path):
    telling = 1000 * LABELS + RNG.integers(0, 15, 400)
    columns = np.column_stack([telling, RNG.integers(5000, 2**20, (400, 3))]).ravel()
    X = sparse.csr_array((np.ones(1600), (np.repeat(np.arange(400), 4), columns)), (400, 2**20))
    PreorderClassifier().fit(X[:300], LABELS[:300]).save(tmp_path)
    assert np.mean(PreorderClassifier.load(tmp_path).predict(X[300:]) == LABELS[300:]) > 0.95
    with pytest.raises(InputError, match="needs the default preset"):
        PreorderClassifier.paper().fit(X, LABELS)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cautious._native.jit import jit
from cautious._native.simd import LANES, absolute, exp, fma, load, pad_rows, transform
from cautious._native.vector_type import maximum, minimum, store


@jit(_nrt=False)
def apply_all(operands, out):
    a, b = load(operands, 0), load(operands, LANES)
    results = a + b, a - b, a * b, a / b, minimum(a, b), maximum(a, b), absolute(a)
    for place in range(len(results)):
        store(out, place * LANES, results[place])
    store(out, 7 * LANES, fma(a, b, a))
    store(out, 8 * LANES, exp(a))


@given(arrays(float, (2, LANES), elements=st.floats(-400, 400)))
def test_the_vector_operations_equal_numpys(operands):
    (a, b), out = operands, np.empty((9, LANES))
    apply_all(operands, out)
    with np.errstate(all="ignore"):
        exact = [a + b, a - b, a * b, a / b, np.minimum(a, b), np.maximum(a, b), np.abs(a)]
    np.testing.assert_array_equal(out[:7], exact)
    np.testing.assert_allclose(out[7], a * b + a, rtol=0, atol=1e-10)
    np.testing.assert_allclose(out[8], np.exp(a.clip(-300, 300)), rtol=1e-12)


@given(st.data(), st.integers(0, 20), st.integers(1, 9), st.integers(1, 9))
def test_a_product_equals_numpys_and_ignores_other_rows(data, n_rows, n_in, n_out):
    rows = data.draw(arrays(float, (n_rows, n_in), elements=st.floats(-10, 10)))
    matrix = pad_rows(data.draw(arrays(float, (n_out, n_in), elements=st.floats(-10, 10))))
    found = transform(rows, matrix)
    np.testing.assert_allclose(found, rows @ matrix.T, rtol=0, atol=1e-11)
    np.testing.assert_array_equal(transform(rows[::-1].copy(), matrix), found[::-1])

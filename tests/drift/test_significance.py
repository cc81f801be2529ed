import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from cautious.drift.significance import _fishers_chance

COUNTS = st.integers(0, 30) | st.integers(0, 50_000)


@given(COUNTS, COUNTS, COUNTS, COUNTS)
def test_fishers_chance_is_scipys(hits, misses, other_hits, other_misses):
    expected = fisher_exact([[hits, misses], [other_hits, other_misses]], "greater").pvalue
    found = _fishers_chance(hits, hits + misses, other_hits, other_hits + other_misses)
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-200)

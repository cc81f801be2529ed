import subprocess
import sys

import pytest

# In a process of its own, where no other test has called the solvers.
PROGRAM = """
from sklearn.datasets import load_iris
from cautious import PreorderClassifier
from cautious.engines.blended.sets import settle_sets
from cautious.engines.blended.tiers import space_tiers
from cautious.model.warm_up import compile_solvers
from cautious.pairs.score_supports import largest_doubts, supports_among

solvers = space_tiers, settle_sets, largest_doubts, supports_among
compile_solvers()
print([len(solver.signatures) for solver in solvers])
X, y = load_iris(return_X_y=True)
PreorderClassifier().fit(X, y).predict_preorder(X)
print([len(solver.signatures) for solver in solvers])
"""


@pytest.mark.slow
def test_a_real_model_needs_no_other_code_than_the_warm_up_compiled():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.splitlines() == ["[1, 1, 1, 1]"] * 2

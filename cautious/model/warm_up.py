"""Compile the solvers before a model needs them."""

import numpy as np

from ..engines.blended.evidence import ScoreEvidence, ScorePairs


def compile_solvers() -> None:
    """Solve a few made-up rows, in the order in which a fit and a night come to each solver."""
    log_probabilities = np.log(np.eye(3) * 0.7 + 0.1)
    pairs = ScorePairs.fit(log_probabilities, np.arange(3), "u65")
    evidence = ScoreEvidence(pairs, log_probabilities, np.zeros(3), 1e-3, by_grid=False)
    for detail in ("sets", "preorder"):
        evidence.decide(pairs.weights, detail, prove_optimal=False)

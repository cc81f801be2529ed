"""The default model's pairs on calibrated scores: what their sets earn, and what a row costs.

    python -m benchmarks.score_pairs

The scores are drawn at random, and the classes from the scores. Times are CPU time on one thread,
and leave out the score sources.
"""

import argparse
import io

import numpy as np
from scipy.special import log_softmax

from cautious.decisions.decisions import Decisions
from cautious.engines.blended.evidence import ScoreEvidence, ScorePairs
from cautious.metrics import ALEATORIC, EPISTEMIC, expected_utility_sets, set_utility

from .common import Figure, print_figures, timed

FLAT, PEAKED = 0.5, 4.0  # The standard deviation of a row's scores.
TRAINING_ROWS = 5000
NOVEL_SHARE = 0.05
BLOCK_CELLS = 500_000


def draw(n_rows: int, n_classes: int, scale: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    scores = log_softmax(scale * random.standard_normal((n_rows, n_classes), np.float32), axis=1)
    return scores, np.argmax(scores + random.gumbel(size=scores.shape), axis=1)


def decide(
    n_classes: int, scale: float, detail: str, novel_share: float, utility: str = "u65"
) -> tuple[Decisions, float]:
    """One block's decisions, and the microseconds that a row took."""
    pairs = ScorePairs.fit(*draw(TRAINING_ROWS, n_classes, scale, 0), utility)
    n_rows = max(BLOCK_CELLS // n_classes ** (1 if detail == "sets" else 2), 2000)
    scores, random = draw(n_rows, n_classes, scale, 1)[0].astype(float), np.random.default_rng(2)
    widths = np.exp(random.normal(0.5, 2, n_rows)) * (random.random(n_rows) < novel_share)

    def run() -> Decisions:
        return ScoreEvidence(pairs, scores, widths, 1e-3, False).decide(
            pairs.weights, detail, False
        )

    run()
    decisions, seconds = timed(run)
    return decisions, 1e6 * seconds / n_rows


def utility_figure(utility: str) -> Figure:
    losses = []
    for n_classes, scale in [(m, scale) for m in (3, 10, 150) for scale in (FLAT, PEAKED)]:
        found = decide(n_classes, scale, "sets", 0.0, utility)[0]
        best, ours = (
            np.mean(
                (found.probabilities * sets).sum(axis=1) * set_utility(sets.sum(axis=1), utility)
            )
            for sets in (expected_utility_sets(found.probabilities, utility), found.sets)
        )
        losses.append(100 * (best - ours))
    work, worst = f"expected {utility}, 3 to 150 classes", max(losses)
    return Figure(work, "the best sets", f"{worst:.3f} points less", "0.03", worst <= 0.03)


def reason_figure() -> Figure:
    found = decide(10, 1.0, "sets", 0.7)[0]
    agrees = (found.reason == EPISTEMIC) == (found.epistemic > found.aleatoric)
    share = agrees[np.isin(found.reason, (ALEATORIC, EPISTEMIC))].mean()
    return Figure("reasons that name the larger degree", "", f"{share:.2%}", "90%", share >= 0.9)


def growth_figure(scale: float, utility: str) -> Figure:
    sizes = 5, 20, 100, 200, 1000
    cost = {m: decide(m, scale, "sets", NOVEL_SHARE, utility)[1] for m in sizes}
    growth = max(cost[200] / cost[20], cost[1000] / cost[100])
    return Figure(
        f"{utility} sets, {'flat' if scale == FLAT else 'peaked'}, of {sizes} classes",
        "a tenth of the classes",
        ", ".join(f"{value:.1f}" for value in cost.values()) + f" µs; {growth:.1f}×",
        "15×",
        growth <= 15,
    )


def preorder_figure(n_classes: int, limit: float) -> Figure:
    runs = [decide(n_classes, scale, "preorder", NOVEL_SHARE) for scale in (FLAT, PEAKED)]
    cost = max(cost for _, cost in runs)
    proven = min((found.optimality_gap == 0).mean() for found, _ in runs)
    return Figure(
        f"whole preorders, {n_classes} classes",
        "",
        f"{cost:.0f} µs; {proven:.2%} proven",
        f"{limit:.0f} µs; 99%",
        cost <= limit and proven >= 0.99,
    )


def size_figure(n_rows: int) -> Figure:
    pairs, seconds = timed(ScorePairs.fit, *draw(n_rows, 1000, FLAT, 0), "u65")
    seconds += timed(lambda: pairs.weights)[1]
    file = io.BytesIO()
    np.savez_compressed(file, **pairs.to_arrays())
    measured = f"{file.tell() / 1e6:.1f} MB; {seconds:.1f} s"
    return Figure(f"1,000 classes on {n_rows:,} rows", "", measured, "10 MB", file.tell() <= 10e6)


def figures(largest_fit: int = 50_000) -> list[Figure]:
    return [
        *map(utility_figure, ("u65", "u80")),
        reason_figure(),
        growth_figure(PEAKED, "u65"),
        growth_figure(FLAT, "u80"),
        preorder_figure(10, 40),
        preorder_figure(26, 400),
        size_figure(largest_fit),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=50_000, help="for the fit of 1,000 classes")
    print_figures(figures(parser.parse_args().rows))

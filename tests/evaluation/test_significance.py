import numpy as np
import pytest

from benchmarks.published import published_scores
from cautious.evaluation.significance import rank_methods
from cautious.report.evaluation_plots import alike_groups


@pytest.mark.parametrize(
    ("score", "mean_ranks", "friedman", "nemenyi", "digits"),
    [
        ("u80", [2.73, 1.27, 2.00], "0.0003138", [0.00017, 0.11017, 0.11017], 5),
        ("u65", [1.93, 1.40, 2.67], "0.002319", [0.3101, 0.1102, 0.0015], 4),
    ],
)
def test_the_published_scores_give_the_published_ranks_and_tests(
    score, mean_ranks, friedman, nemenyi, digits
):
    ranking = rank_methods(published_scores(score))
    assert ranking.mean_ranks.round(2).tolist() == mean_ranks
    assert f"{ranking.friedman_p:.4g}" == friedman
    assert ranking.nemenyi_p[np.triu_indices(3, 1)].round(digits).tolist() == nemenyi


def test_the_critical_difference_is_where_nemenyis_test_turns():
    # With q = 2.343 for three methods at the level 0.05.
    ranking = rank_methods(published_scores("u65"))
    assert ranking.critical_difference == pytest.approx(2.343 * np.sqrt(2 / 15), abs=1e-3)


def test_ties_share_their_rank_and_give_no_evidence():
    ranking = rank_methods([[0.3, 0.1 + 0.2, 0.3], [1, 1, 1]])
    assert ranking.mean_ranks.tolist() == [2, 2, 2]
    assert ranking.friedman_p == 1
    assert (ranking.nemenyi_p == 1).all()


def test_a_bar_joins_each_longest_run_of_close_ranks():
    assert alike_groups(np.array([1.0, 1.5, 1.9, 2.7, 4.5]), 1.0) == [(0, 2), (2, 3)]

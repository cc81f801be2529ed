import numpy as np
import pytest

from cautious import most_probable_preorder
from cautious.preorder import solving
from cautious.preorder.solving import solve

from .reference import cost, is_preorder, noisy_rankings, random_quadruples, restricted


@pytest.mark.parametrize("budget", [0, 300, 5000])
def test_the_gap_bounds_what_a_short_search_misses(budget, monkeypatch):
    quadruples = noisy_rankings(40, 16, noise=2.5)
    optimum = cost(quadruples, solve(quadruples, (1, 1), prove_optimal=True).relation)
    monkeypatch.setattr(solving, "BUDGET", budget)
    found = most_probable_preorder(quadruples)
    missed = cost(quadruples, found.relation) - optimum
    assert is_preorder(found.relation).all()
    assert (missed > 1e-3).any()
    assert (missed >= -1e-6).all()
    assert (missed <= found.optimality_gap + 1e-6).all()


def test_prove_optimal_lifts_the_budget(monkeypatch):
    quadruples = noisy_rankings(2, 13, noise=2.5)
    expected = most_probable_preorder(quadruples)
    monkeypatch.setattr(solving, "BUDGET", 0)
    assert most_probable_preorder(quadruples).optimality_gap.any()
    proven = most_probable_preorder(quadruples, prove_optimal=True)
    assert not proven.optimality_gap.any()
    np.testing.assert_array_equal(proven.relation, expected.relation)


@pytest.mark.parametrize("weights", [(1, 1), (0.001, 5), (1e-30, 1e30)])
@pytest.mark.parametrize("n_classes", [40, 150])
def test_many_classes_get_a_valid_preorder(n_classes, weights):
    quadruples = np.concatenate(
        [random_quadruples("ties", 1, n_classes), noisy_rankings(1, n_classes)]
    )
    found = most_probable_preorder(quadruples, weights)
    assert is_preorder(found.relation).all()
    assert found.sets.any(axis=1).all()
    assert np.isfinite(cost(quadruples, found.relation, weights)).all()
    assert (found.optimality_gap >= 0).all()


def test_a_row_does_not_depend_on_its_neighbours(monkeypatch):
    monkeypatch.setattr(solving, "BUDGET", 5000)
    quadruples = noisy_rankings(20, 18, noise=2)
    together = most_probable_preorder(quadruples)
    assert together.optimality_gap.any()
    for row in range(len(quadruples)):
        alone = most_probable_preorder(quadruples[row : row + 1])
        np.testing.assert_array_equal(alone.relation[0], together.relation[row])
        assert alone.optimality_gap[0] == together.optimality_gap[row]


@pytest.mark.parametrize("weights", [(1, 1), (0.01, 0.1), (20, 1)])
@pytest.mark.parametrize("n_classes", [4, 9, 20])
def test_solving_only_the_top_gives_the_same_sets(n_classes, weights, monkeypatch):
    monkeypatch.setattr(solving, "BUDGET", 5000)
    quadruples = noisy_rankings(100, n_classes)
    whole, top = solve(quadruples, weights), solve(quadruples, weights, top_only=True)
    among_members = whole.sets[:, :, None] & whole.sets[:, None, :]
    np.testing.assert_array_equal(top.sets, whole.sets)
    np.testing.assert_array_equal(top.relation[among_members], whole.relation[among_members])
    assert (top.optimality_gap <= whole.optimality_gap).all()


@pytest.mark.parametrize("kind", ["supports", "ties"])
@pytest.mark.parametrize("group_size", [5, 15])
def test_a_group_above_all_others_can_be_solved_alone(group_size, kind, monkeypatch):
    monkeypatch.setattr(solving, "BUDGET", 5000)
    n_classes = 20
    inside = np.random.default_rng(0).permutation(n_classes) < group_size
    members = np.flatnonzero(inside)
    first, second = np.triu_indices(n_classes, 1)
    quadruples = random_quadruples(kind, 10, n_classes)
    barely = np.nextafter(0.4, 1)
    quadruples[:, inside[first] & ~inside[second]] = (barely, 0, 0.4, 0.2)
    quadruples[:, ~inside[first] & inside[second]] = (0, barely, 0.2, 0.4)
    whole = solve(quadruples, (1, 1), top_only=True)
    alone = solve(restricted(quadruples, n_classes, members), (1, 1), top_only=True)
    assert not whole.sets[:, ~inside].any()
    np.testing.assert_array_equal(whole.sets[:, inside], alone.sets)
    np.testing.assert_array_equal(whole.relation[:, inside][:, :, inside], alone.relation)
    np.testing.assert_array_equal(whole.optimality_gap, alone.optimality_gap)


def test_incomparable_groups_are_solved_apart_and_all_reach_the_set():
    n_groups, size = 6, 5
    group_of = np.arange(n_groups * size) % n_groups
    first, second = np.triu_indices(len(group_of), 1)
    groups = random_quadruples("supports", n_groups, size)
    quadruples = np.tile((0.1, 0, 0.8, 0.1), (1, len(first), 1))
    for group in range(n_groups):
        quadruples[0, (group_of[first] == group) & (group_of[second] == group)] = groups[group]
    found = solve(quadruples, (1, 1), top_only=True)
    np.testing.assert_array_equal(found.sets.reshape(size, -1).T, solve(groups, (1, 1)).sets)
    assert not found.optimality_gap.any()


@pytest.mark.slow
def test_a_thousand_classes_with_a_cycle_among_them():
    n_classes, cycle = 1000, [0, 500, 999]
    first, second = np.triu_indices(n_classes, 1)
    quadruples = np.tile((0.0, 0.0, 0.1, 0.9), (1, len(first), 1))
    quadruples[0, np.isin(first, cycle)] = (0.9, 0, 0, 0.1)
    quadruples[0, np.isin(second, cycle)] = (0, 0.9, 0, 0.1)
    among = np.isin(first, cycle) & np.isin(second, cycle)
    quadruples[0, among] = (0.9, 0, 0.05, 0.05), (0, 0.4, 0.3, 0.3), (0.9, 0, 0.05, 0.05)
    found = most_probable_preorder(quadruples)
    level = ~np.isin(np.arange(n_classes), cycle)
    alone = most_probable_preorder(quadruples[:, among]).relation[0]
    expected = level[:, None] <= level
    expected[np.ix_(cycle, cycle)] = alone
    np.testing.assert_array_equal(found.relation[0], expected)
    assert not found.optimality_gap.any()

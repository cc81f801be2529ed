from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import highspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cautious import most_probable_preorder
from cautious.preorder import solving

from .reference import all_preorders, cost, is_preorder, noisy_rankings, random_quadruples

KINDS = ["dense", "supports", "ties"]
WEIGHTS = [(1, 1), (0.001, 0.3), (5, 0.001)]


def test_the_reference_counts_the_known_numbers_of_preorders():
    assert [len(all_preorders(size)) for size in (2, 3, 4, 5)] == [4, 29, 355, 6942]


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [2, 3, 4, 5])
def test_the_cost_equals_that_of_enumeration(n_classes, kind, weights):
    quadruples = random_quadruples(kind, 60, n_classes)
    found = most_probable_preorder(quadruples, weights)
    least = [cost(row, all_preorders(n_classes), weights).min() for row in quadruples]
    assert is_preorder(found.relation).all()
    np.testing.assert_allclose(cost(quadruples, found.relation, weights), least, rtol=0, atol=1e-8)
    assert not found.optimality_gap.any()


@pytest.mark.parametrize(("solver", "n_rows"), [("auto", 120), ("ilp", 15)])
@pytest.mark.parametrize("n_classes", [3, 4, 5])
def test_ties_go_to_the_first_optimum_in_the_documented_order(n_classes, solver, n_rows):
    quadruples = random_quadruples("ties", n_rows, n_classes, seed=1)
    found = most_probable_preorder(quadruples, solver=solver).relation
    candidates, n_tied = all_preorders(n_classes), 0
    for row, relation in zip(quadruples, found, strict=True):
        costs = cost(row, candidates)
        optima = candidates[costs < costs.min() + 1e-9]
        n_tied += len(optima) > 1
        np.testing.assert_array_equal(relation, optima[0])
    assert n_tied > n_rows / 3


@pytest.mark.parametrize(
    ("n_classes", "kind", "weights"),
    [
        *((6, kind, weights) for kind in KINDS for weights in WEIGHTS),
        *((8, kind, (1, 1)) for kind in KINDS),
        (10, "supports", (0.01, 0.3)),
        (12, "supports", (1, 1)),
    ],
)
@pytest.mark.slow
def test_the_cost_equals_that_of_the_integer_program(n_classes, kind, weights):
    quadruples = random_quadruples(kind, 3 if n_classes == 6 else 1, n_classes)
    found = most_probable_preorder(quadruples, weights)
    program = most_probable_preorder(quadruples, weights, solver="ilp")
    assert is_preorder(found.relation).all()
    np.testing.assert_allclose(
        cost(quadruples, found.relation, weights),
        cost(quadruples, program.relation, weights),
        rtol=0,
        atol=1e-7,
    )


@pytest.mark.parametrize("n_classes", [9, 11, 12, 14])
@pytest.mark.slow
def test_model_like_rows_equal_the_integer_program(n_classes):
    quadruples = noisy_rankings(3, n_classes, noise=1.2)
    found = most_probable_preorder(quadruples)
    program = most_probable_preorder(quadruples, solver="ilp")
    np.testing.assert_array_equal(found.relation, program.relation)
    np.testing.assert_array_equal(found.sets, program.sets)


@pytest.mark.parametrize("kind", KINDS)
def test_twelve_classes_are_always_proven(kind):
    found = most_probable_preorder(random_quadruples(kind, 15, 12, seed=2))
    assert is_preorder(found.relation).all()
    assert not found.optimality_gap.any()


@pytest.mark.parametrize("kind", KINDS)
def test_the_program_finishes_what_the_search_cannot(kind, monkeypatch):
    quadruples = random_quadruples(kind, 3, 6, seed=3)
    expected = most_probable_preorder(quadruples)
    monkeypatch.setattr(solving, "TRIALS", 0)
    monkeypatch.setattr(solving, "BUDGET", 0)
    found = most_probable_preorder(quadruples)
    np.testing.assert_array_equal(found.relation, expected.relation)
    assert not found.optimality_gap.any()


@pytest.mark.parametrize("solver", ["auto", "ilp"])
def test_the_papers_example_gives_classes_1_and_2(solver):
    degrees = dict.fromkeys(combinations(range(1, 6), 2), (0.7, 0, 0.1, 0.2))
    degrees[1, 2] = (0.1, 0, 0.6, 0.3)
    degrees[4, 5] = (0, 0.1, 0.1, 0.8)
    # On its own this pair would be incomparable. Transitivity through class 3 overrules it.
    degrees[1, 5] = (0.4, 0, 0.5, 0.1)
    found = most_probable_preorder([list(degrees.values())], solver=solver)
    assert found.sets.tolist() == [[True, True, False, False, False]]
    assert found.relation[0].astype(int).tolist() == [
        [1, 0, 1, 1, 1],
        [0, 1, 1, 1, 1],
        [0, 0, 1, 1, 1],
        [0, 0, 0, 1, 1],
        [0, 0, 0, 1, 1],
    ]


def test_a_cycle_of_certain_preferences_is_broken_at_the_floor():
    first_over_second, second_over_first = (1, 0, 0, 0), (0, 1, 0, 0)
    quadruples = np.array([[first_over_second, second_over_first, first_over_second]])
    found = most_probable_preorder(quadruples)
    assert is_preorder(found.relation).all()
    assert cost(quadruples, found.relation) == pytest.approx(-2 * np.log(1e-4))
    assert found.sets.tolist() == [[True, True, False]]


@pytest.mark.parametrize("trials", [0, 10**9], ids=["branch and bound", "backtracking"])
@given(
    quadruples=st.sampled_from([3, 6, 10]).flatmap(
        lambda n_pairs: arrays(
            float,
            (1, n_pairs, 4),
            elements=st.sampled_from([0, 0.25, 0.5, 1]) | st.floats(0, 1),
            fill=st.nothing(),
        )
    ),
    weights=st.tuples(*[st.sampled_from([1e-30, 0.01, 0.5, 1, 7, 1e30])] * 2),
)
def test_each_search_finds_the_optimum_of_any_degrees(trials, quadruples, weights):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solving, "TRIALS", trials)
        found = most_probable_preorder(quadruples, weights).relation
    least = cost(quadruples, all_preorders(found.shape[1]), weights).min()
    assert is_preorder(found).all()
    assert cost(quadruples, found, weights) == pytest.approx(least, rel=0, abs=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [4, 6, 7])
def test_both_searches_break_ties_alike(n_classes, kind, monkeypatch):
    quadruples, found = random_quadruples(kind, 20, n_classes), []
    for trials in (0, 10**9):
        monkeypatch.setattr(solving, "TRIALS", trials)
        found.append(most_probable_preorder(quadruples).relation)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("users_solve_first", [True, False])
def test_the_program_and_a_users_own_solves_may_differ_in_threads(users_solve_first):
    def users():
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("threads", 2)
        x = highs.addIntegral(0, 5)
        highs.addConstr(2 * x <= 7)
        highs.maximize(x)
        assert highs.getObjectiveValue() == 3

    def ours():
        quadruples = random_quadruples("dense", 1, 4)
        found = most_probable_preorder(quadruples, solver="ilp")
        np.testing.assert_array_equal(found.relation, most_probable_preorder(quadruples).relation)

    with ThreadPoolExecutor(1) as unused_thread:
        for step in (users, ours) if users_solve_first else (ours, users):
            unused_thread.submit(step).result()

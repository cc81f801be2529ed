import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cautious.columns.schema import UNSEEN, Column, Schema
from cautious.novelty.search import nearest, squared_distances, without_near_copies
from cautious.novelty.space import Space


@pytest.mark.parametrize("rank", [1, 5])
def test_the_search_agrees_with_sorting_all_distances(rank):
    rng = np.random.default_rng(0)
    points, anchors = rng.normal(size=(37, 5)), rng.normal(size=(43, 5))
    groups, anchor_groups = rng.integers(3, size=37), rng.integers(3, size=43)
    every = cdist(points, anchors, "sqeuclidean")
    np.testing.assert_allclose(squared_distances(points, anchors), every)
    np.testing.assert_allclose(nearest(points, anchors, rank=rank)[0], np.sort(every)[:, rank - 1])
    every[groups[:, None] == anchor_groups] = np.inf
    squares, places = nearest(points, anchors, groups, anchor_groups, rank)
    assert (places == every.argsort()[:, rank - 1]).all()
    assert (
        nearest(points[3:9], anchors, groups[3:9], anchor_groups, rank)[0] == squares[3:9]
    ).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_anchors", [1, 49, 97, 1000])
@pytest.mark.parametrize("rank", [1, 3])
def test_of_equally_near_anchors_in_any_leaves_the_first_wins(dtype, n_anchors, rank):
    rng = np.random.default_rng(n_anchors)
    points, anchors = (rng.integers(9, size=(n, 3)).astype(dtype) for n in (300, n_anchors))
    points[:20] *= 50
    groups, anchor_groups = rng.integers(4, size=300), rng.integers(4, size=n_anchors)
    every = np.pad(cdist(points, anchors, "sqeuclidean"), ((0, 0), (0, 2)), constant_values=np.inf)
    every[:, :-2][groups[:, None] == anchor_groups] = np.inf
    squares, places = nearest(points, anchors, groups, anchor_groups, rank)
    assert (squares == np.sort(every)[:, rank - 1]).all()
    assert (places == every.argsort(kind="stable")[:, rank - 1])[np.isfinite(squares)].all()


def test_with_no_anchor_every_point_is_infinitely_far():
    assert np.isinf(nearest(np.zeros((2, 3)), np.zeros((0, 3)))[0]).all()


def test_a_dropped_point_drops_no_other():
    kept = without_near_copies(np.arange(600.0)[:, None], radius=1.5)
    assert (kept == (np.arange(600) % 2 == 0)).all()


def test_a_space_has_standard_deviations_and_a_direction_for_each_level():
    schema = Schema((Column("shop", "category", ("a", "b", "c")), Column("amount")))
    amounts = np.r_[np.random.default_rng(0).normal(50, 10, 2000), 99999]
    space = Space.learn(schema, np.c_[np.arange(2001) % 3, amounts], np.arange(2), farthest=20)
    cells = np.array([[0, 80], [1, 80], [UNSEEN, 1e12], [np.nan, np.nan]])[:, space.features]
    points = space.place(cells)
    np.testing.assert_allclose(points[:, 0], [3, 3, 20, 0], atol=0.1)
    assert squared_distances(points[:1], points[1:2]) == pytest.approx(2)
    pooled = space.keeping_levels([np.array([0])]).place(cells)[:, 1:]
    assert (pooled[1] == pooled[2]).all()
    assert (pooled[0] != pooled[1]).any()

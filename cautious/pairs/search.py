"""The compiled search for supports: bounds first, then quasi-Newton steps until a proof holds.

Each query keeps its own state and stops by its own proof. Queries only share the pass over the
training rows, in which each has a SIMD lane.
"""

import math
from typing import NamedTuple

import numpy as np

from .._native.jit import jit
from .._native.simd import LANES
from .crossing import crossing, degree
from .landscape import Bounds, WhitenedRows
from .proofs import Visit, at_least, at_least_unread, at_most, at_most_unread, stage_error
from .quasi_newton import MEMORY, apply_inverse, combine, dot
from .row_pass import BLOCK, CURVATURE, DROP, LARGEST_SQUARE, visit_rows

MAX_VISITS = 200
# A proof that has not come by then is dearer than solving the support.
MAX_VISITS_FOR_CEILING = 8
# The share of the tolerance that the proofs use. The rest is far more than rounding needs.
PROVEN_SHARE = 0.98

OPEN, PROVEN, GIVEN_UP = range(3)
_SEARCHING, _NEXT_STAGE = 3, 4


class Queries(NamedTuple):
    """One entry for each support. The margin of a query is peak + q·z.

    A query with a ceiling above 0 only asks for a proof that its support is at most that.
    """

    q: np.ndarray  # (n, d)
    peaks: np.ndarray
    ceilings: np.ndarray
    tolerance: float
    values: np.ndarray  # the estimates
    states: np.ndarray  # OPEN, PROVEN or GIVEN_UP
    points: np.ndarray  # (n, d): the next z to visit
    multipliers: np.ndarray  # the Lagrange multipliers that led there


class _State(NamedTuple):
    """The search state of one query."""

    gradient: np.ndarray  # (d,) at the point just visited
    base: np.ndarray  # (2, d): the last accepted z, and the gradient there
    steps: np.ndarray  # (MEMORY, d)
    gradient_changes: np.ndarray  # (MEMORY, d)
    numbers: np.ndarray  # f at the base, the pairs in memory, the visits so far


_BASE_DROP, _REMEMBERED, _VISITS = range(3)


@jit(_nrt=False)
def _far_enough(ceiling: float, tolerance: float) -> float:
    """The drop beyond which a search has nothing more to learn."""
    return -1.5 * math.log(ceiling) + 0.2 if ceiling > 0.0 else 1.0 - math.log(tolerance)


@jit(_nrt=False)
def settle_by_bounds(bounds: Bounds, queries: Queries) -> None:
    """Solve the quadratic model. Accept its answer where that is proven, else start from it."""
    slack = PROVEN_SHARE * queries.tolerance
    for n in range(len(queries.peaks)):
        q, peak, ceiling = queries.q[n], queries.peaks[n], queries.ceilings[n]
        width = math.sqrt(dot(q, q))
        if ceiling > 0.0 and at_most_unread(bounds.curvature, bounds.errors, peak, width, ceiling):
            queries.states[n] = PROVEN
            continue
        margin = crossing(0.0, peak, width)
        value = queries.values[n] = degree(margin)
        if (
            ceiling == 0.0
            and at_least_unread(bounds.errors, peak, width, value - slack)
            and at_most_unread(bounds.curvature, bounds.errors, peak, width, value + slack)
        ):
            queries.states[n] = PROVEN
            continue
        radius = min((margin - peak) / width, math.sqrt(2 * _far_enough(ceiling, slack)))
        queries.multipliers[n] = radius / width
        combine(queries.points[n], radius / width, q, 0.0, q)


@jit
def settle_by_rows(bounds: Bounds, rows: WhitenedRows, queries: Queries) -> None:
    """Search on ever more of the training rows, for the queries that are still open."""
    for stage in range(1, len(bounds.heads)):
        waiting = np.empty(len(queries.states), np.int64)
        count = 0
        for n in range(len(waiting)):
            if queries.states[n] == OPEN and _is_worth_trying(bounds, stage, queries, n):
                waiting[count] = n
                count += 1
        _search_stage(bounds, rows, stage, queries, waiting[:count])


@jit(_nrt=False)
def _is_worth_trying(bounds: Bounds, stage: int, queries: Queries, n: int) -> bool:
    """Whether the stage's own error is likely to leave room for a proof."""
    radius = math.sqrt(dot(queries.points[n], queries.points[n]))
    error = stage_error(bounds.errors, stage, 1.2 * radius)
    if queries.ceilings[n] > 0.0:
        return error <= -0.3 * math.log(queries.ceilings[n])
    value = queries.values[n]
    # How far the support moves for each unit of error in the drop.
    response = 1.0 / (1.0 / max(value, queries.tolerance) + 2.0 * queries.multipliers[n])
    return error * response <= queries.tolerance


@jit
def _search_stage(
    bounds: Bounds, rows: WhitenedRows, stage: int, queries: Queries, waiting: np.ndarray
) -> None:
    """Keep the lanes full: when a query ends, the next one takes its lane."""
    size = len(bounds.penalty)
    points, gradients = np.zeros((size, LANES)), np.empty((size, LANES))
    sums, changes = np.empty((4, LANES)), np.empty((BLOCK, LANES))
    partial = np.empty((size, LANES))
    gradient, vectors, scratch = np.empty(size), np.empty((2, size)), np.empty((MEMORY, 3))
    bases, numbers = np.empty((LANES, 2, size)), np.empty((LANES, 3))
    steps, gradient_changes = np.empty((LANES, MEMORY, size)), np.empty((LANES, MEMORY, size))
    owners = np.full(LANES, -1)
    started = ended = 0
    while ended < len(waiting):
        for i in range(LANES):
            if owners[i] < 0 and started < len(waiting):
                owners[i] = waiting[started]
                started += 1
                bases[i], numbers[i] = 0.0, 0.0
            for k in range(size):
                points[k, i] = queries.points[owners[i], k] if owners[i] >= 0 else 0.0
        head = bounds.heads[stage]
        visit_rows(rows.directions, rows.terms, head, points, gradients, sums, changes, partial)
        for i in range(LANES):
            n = owners[i]
            if n < 0:
                continue
            for k in range(size):
                gradient[k] = gradients[k, i]
            z = queries.points[n]
            visit = Visit(
                sums[DROP, i],
                math.sqrt(dot(z, z)),
                dot(queries.q[n], z),
                dot(gradient, z),
                max(sums[CURVATURE, i], 0.0),
                math.sqrt(sums[LARGEST_SQUARE, i]),
            )
            state = _State(gradient, bases[i], steps[i], gradient_changes[i], numbers[i])
            outcome = _advance(bounds, stage, queries, n, visit, state, vectors, scratch)
            if outcome != _SEARCHING:
                queries.states[n] = OPEN if outcome == _NEXT_STAGE else outcome
                owners[i] = -1
                ended += 1


@jit(_nrt=False)
def _advance(
    bounds: Bounds,
    stage: int,
    queries: Queries,
    n: int,
    visit: Visit,
    state: _State,
    vectors: np.ndarray,
    scratch: np.ndarray,
) -> int:
    """Choose the query's next point from this visit, and see whether the visit proves enough."""
    state.numbers[_VISITS] += 1
    if not _back_off(queries, n, visit, state):
        _remember(queries.points[n], visit, state)
        _step(queries, n, visit, state, vectors, scratch)
    last = len(bounds.heads) - 1
    if visit.drop < math.inf:
        if _is_proven(bounds, stage, queries, n, visit, state.gradient):
            return PROVEN
        if stage < last and _is_proven(bounds, last, queries, n, visit, state.gradient):
            return _NEXT_STAGE  # Only the rows left out stand in the way.
    if state.numbers[_VISITS] < (MAX_VISITS_FOR_CEILING if queries.ceilings[n] else MAX_VISITS):
        return _SEARCHING
    return GIVEN_UP if stage == last or queries.ceilings[n] else _NEXT_STAGE


@jit(_nrt=False)
def _is_proven(
    bounds: Bounds, stage: int, queries: Queries, n: int, visit: Visit, gradient: np.ndarray
) -> bool:
    slack, peak, top = PROVEN_SHARE * queries.tolerance, queries.peaks[n], queries.ceilings[n]
    if top == 0.0:
        top = queries.values[n] + slack
        if not at_least(bounds.errors, stage, visit, peak, queries.values[n] - slack):
            return False
    penalty, curvature, errors = bounds.penalty, bounds.curvature, bounds.errors
    return at_most(penalty, curvature, errors, stage, visit, queries.q[n], gradient, peak, top)


@jit(_nrt=False)
def _back_off(queries: Queries, n: int, visit: Visit, state: _State) -> bool:
    """If the step raised the Lagrangian f − multiplier · q·z, retreat towards the base."""
    z, base, multiplier = queries.points[n], state.base[0], queries.multipliers[n]
    gained = multiplier * (visit.gain - dot(queries.q[n], base))
    rise = visit.drop - state.numbers[_BASE_DROP] - gained
    if rise <= 1e-10:
        return False
    slope = dot(state.base[1], z) - dot(state.base[1], base) - gained
    share = min(max(-0.5 * slope / (rise - slope), 0.25), 0.5) if rise < math.inf else 0.2
    combine(z, share, z, 1.0 - share, base)
    return True


@jit(_nrt=False)
def _remember(z: np.ndarray, visit: Visit, state: _State) -> None:
    """Make z the base. Memory slot 0 holds the exact curvature along z, and the rest past steps."""
    count = int(state.numbers[_REMEMBERED])
    if count == MEMORY:
        count -= 1
        for m in range(1, count):
            combine(state.steps[m], 1.0, state.steps[m + 1], 0.0, z)
            combine(state.gradient_changes[m], 1.0, state.gradient_changes[m + 1], 0.0, z)
    combine(state.steps[count], 1.0, z, -1.0, state.base[0])
    combine(state.gradient_changes[count], 1.0, state.gradient, -1.0, state.base[1])
    combine(state.steps[0], 1.0, z, 0.0, z)
    along_z = visit.curvature / max(visit.slope, 1e-200)
    combine(state.gradient_changes[0], along_z, state.gradient, 0.0, z)
    combine(state.base[0], 1.0, z, 0.0, z)
    combine(state.base[1], 1.0, state.gradient, 0.0, z)
    state.numbers[_BASE_DROP], state.numbers[_REMEMBERED] = visit.drop, count + 1


@jit(_nrt=False)
def _step(
    queries: Queries, n: int, visit: Visit, state: _State, vectors: np.ndarray, scratch: np.ndarray
) -> None:
    """Solve the local quadratic model of f for the support, and move to its answer."""
    q, z, g = queries.q[n], queries.points[n], state.gradient
    along, downhill = vectors[0], vectors[1]
    combine(along, 1.0, q, 0.0, q)
    combine(downhill, 1.0, g, 0.0, q)
    apply_inverse(
        state.steps, state.gradient_changes, int(state.numbers[_REMEMBERED]), vectors, scratch
    )
    width = math.sqrt(dot(q, along))
    peak = queries.peaks[n] + visit.gain - dot(q, downhill)
    floor = visit.drop - 0.5 * dot(g, downhill)
    margin = crossing(floor, peak, width)
    far = _far_enough(queries.ceilings[n], PROVEN_SHARE * queries.tolerance)
    multiplier = min((margin - peak) / width, math.sqrt(2.0 * max(far - floor, 0.0))) / width
    queries.values[n], queries.multipliers[n] = degree(margin), multiplier
    combine(along, multiplier, along, -1.0, downhill)
    combine(z, 1.0, z, 1.0, along)

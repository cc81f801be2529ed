"""Proofs that a support is at least, or at most, a given value.

The support of a query with margin `peak + q·z` is at least v if some z reaches the margin
2 artanh v with f(z) ≤ −log v. It is at most v if no z does. See `landscape` for f and its bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from .._native.jit import jit
from .crossing import margin_of
from .landscape import RADII


class Visit(NamedTuple):
    """What one pass over the rows says about a point z, with g the gradient of f there."""

    drop: float  # f(z)
    radius: float  # ‖z‖
    gain: float  # q·z
    slope: float  # g·z
    curvature: float  # the second derivative of f along z
    largest_change: float  # max |aₙ·z|


@jit(_nrt=False)
def stage_error(errors: np.ndarray, stage: int, radius: float) -> float:
    """The most that f can differ from a stage's stand-in within `radius`."""
    if stage == len(errors) - 1:
        return 0.0
    for k in range(1, len(RADII)):
        if radius <= RADII[k]:
            # The table is convex in the radius, so its chord lies above it.
            share = (radius - RADII[k - 1]) / (RADII[k] - RADII[k - 1])
            return 0.5 * radius**2 * (share * errors[stage, k] + (1 - share) * errors[stage, k - 1])
    return math.inf


@jit(_nrt=False)
def radius_of(curvature: np.ndarray, drop: float) -> float:
    """A radius at and beyond which f is at least `drop`: the least curvature, integrated twice."""
    value = slope = 0.0
    for k in range(1, len(RADII)):
        span = RADII[k] - RADII[k - 1]
        reached = value + span * (slope + 0.5 * span * curvature[k])
        if reached >= drop:
            left = drop - value
            return RADII[k - 1] + 2 * left / (slope + math.sqrt(slope**2 + 2 * curvature[k] * left))
        value, slope = reached, slope + span * curvature[k]
    return RADII[-1] + (drop - value) / slope


@jit(_nrt=False)
def at_least_unread(errors: np.ndarray, peak: float, width: float, value: float) -> bool:
    """From the bounds alone, for a query with ‖q‖ = width."""
    if value <= 0.0:
        return True
    radius = (margin_of(value) - peak) / width
    return radius <= 0.0 or 0.5 * radius**2 + stage_error(errors, 0, radius) <= -math.log(value)


@jit(_nrt=False)
def at_most_unread(
    curvature: np.ndarray, errors: np.ndarray, peak: float, width: float, value: float
) -> bool:
    """From the bounds alone. f grows along rays, so its least value on a sphere holds beyond."""
    if value >= 1.0:
        return True
    radius, allowed = (margin_of(value) - peak) / width, -math.log(value)
    if radius <= 0.0 or 0.5 * radius**2 < allowed:
        return False
    return (
        radius >= radius_of(curvature, allowed)
        or 0.5 * radius**2 - stage_error(errors, 0, radius) >= allowed
    )


@jit(_nrt=False)
def at_least(errors: np.ndarray, stage: int, visit: Visit, peak: float, value: float) -> bool:
    """By stretching the visited point to the margin needed, with a bound on f along that ray."""
    if value <= 0.0:
        return True
    needed, allowed = margin_of(value) - peak, -math.log(value)
    if needed <= 0.0:
        return True
    if visit.gain <= 0.0:
        return False
    stretch = needed / visit.gain - 1.0
    growth = math.exp(min(abs(stretch) * visit.largest_change, 300.0))
    drop = visit.drop + stretch * (visit.slope + 0.5 * stretch * visit.curvature * growth)
    if stretch < 0.0:
        drop = min(drop, (1.0 + stretch) * visit.drop)
    return drop + stage_error(errors, stage, (1.0 + stretch) * visit.radius) <= allowed


@jit(_nrt=False, fastmath={"reassoc", "contract", "arcp"})
def at_most(
    penalty: np.ndarray,
    curvature: np.ndarray,
    errors: np.ndarray,
    stage: int,
    visit: Visit,
    q: np.ndarray,
    g: np.ndarray,
    peak: float,
    value: float,
) -> bool:
    """By a paraboloid under f that touches it at the visited point.

    Its curvature holds within a ball. If its lowest point on the plane lies within a smaller ball
    around z, convexity carries the bound to the whole plane. The penalty's holds anywhere.
    """
    if value >= 1.0:
        return True
    allowed = -math.log(value)
    allowed += stage_error(errors, stage, radius_of(curvature, allowed))
    to_go = margin_of(value) - peak - visit.gain
    weakest = curvature[-1]
    for k in range(1, len(RADII) + 1):
        room = RADII[k] - visit.radius if k < len(RADII) else math.inf
        if room <= 0.0:
            continue
        # A blend of two lower bounds on the Hessian is a lower bound too.
        least = curvature[k]
        blend = weakest / least
        qq = qg = gg = 0.0
        for i in range(len(q)):
            inverse = 1.0 / (blend * penalty[i] + (1.0 - blend) * least)
            qq += q[i] * q[i] * inverse
            qg += q[i] * g[i] * inverse
            gg += g[i] * g[i] * inverse
        multiplier = max((to_go + qg) / qq, 0.0)
        residual = max(multiplier * (multiplier * qq - 2.0 * qg) + gg, 0.0)
        if visit.drop + multiplier * to_go - 0.5 * residual < allowed:
            return False
        if residual <= room**2 * (blend * weakest + (1.0 - blend) * least):
            return True
    return False

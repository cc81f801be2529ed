"""Where a parabola for the drop in log likelihood meets the margin's own degree.

A support is tanh(t/2) at the margin t where the drop G(t) equals level(t) = −log tanh(t/2).
"""

import math

from .._native.jit import helper, jit


@jit(_nrt=False)
def level(margin: float) -> float:
    """−log tanh(margin / 2). The function is its own inverse."""
    if margin < 1e-5:
        return math.log(2.0 / max(margin, 1e-300))
    small = math.exp(-margin)
    return 2.0 * small if small < 1e-5 else math.log((1.0 + small) / (1.0 - small))


@jit(_nrt=False)
def degree(margin: float) -> float:
    """tanh(margin / 2) for a margin of 0 or more."""
    if margin < 1e-5:
        return 0.5 * margin
    small = math.exp(-margin)
    return (1.0 - small) / (1.0 + small)


@helper
def margin_of(support: float) -> float:
    """The inverse of `degree`."""
    return math.log((1.0 + support) / (1.0 - support))


@jit(_nrt=False)
def crossing(floor: float, peak: float, width: float) -> float:
    """The margin t ≥ max(peak, 0) at which floor + ½((t − peak) / width)² = level(t).

    Newton's method on (t − peak) / width − √(2(level(t) − floor)), which is increasing and close
    to concave, kept inside a bracket. It only steers the search: the proofs do not rely on it.
    """
    low = max(peak, 0.0)
    high = level(max(floor + 0.5 * ((low - peak) / width) ** 2, 1e-14))
    if high <= low + 1e-9:
        return max(high, low)
    t = low if low > 0.5 else min(high, low + 1.5 * width, 3.0)
    for _ in range(60):
        room = level(t) - floor
        moved = -1.0
        if room > 0.0:
            radius = math.sqrt(2.0 * room)
            miss = (t - peak) / width - radius
            small = math.exp(-t)
            moved = t - miss / (1.0 / width + 2.0 * small / ((1.0 - small * small) * radius))
            if abs(moved - t) <= 1e-3 * min(width * radius, t, 1.0):
                return max(moved, low)
            if miss < 0.0:
                low = t
            else:
                high = t
        else:
            high = t
        t = moved if low < moved < high else low + 0.25 * (high - low)
    return t

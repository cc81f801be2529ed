"""One pair's likelihood around its maximum, laid out for the support solver.

In coordinates z that whiten the Hessian at β̂, the drop in log likelihood is

    f(z) = l(β̂) − l(β) = ½‖z‖² + Σₙ rₙ(aₙ·z)

where rₙ is what row n's loss has beyond its second-order expansion. The loss has
|third derivative| ≤ second derivative, so within a radius r its curvature wₙ changes by at most the
factor exp(±‖aₙ‖r). Every table here follows from that.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from .._native.simd import STRIP, pad_rows
from .likelihood import information

RADII = np.array([0.0, 0.4, 1.0, 2.0, 3.0, 4.0, 6.0, 9.0, 14.0])
FIRST_HEAD, HEAD_GROWTH = 128, 4
# The radius at which rows are ranked by how far from quadratic they can get.
TYPICAL_RADIUS = 4.0
# Rows whose lengths differ by less than this factor share one Gram matrix.
LENGTH_STEP = 2**0.25
TINY, HUGE = 1e-130, 1e100


class Bounds(NamedTuple):
    """What is known of f without reading a row.

    Stage s takes the first `heads[s]` rows exactly and the others as quadratic. Stage 0 has no
    rows, and the last stage has all.
    """

    whitening: np.ndarray  # (d padded, d): the margin of x is x·β̂ + (whitening @ x)·z
    penalty: np.ndarray  # (d padded,): the penalty's curvature, which is diagonal in z
    curvature: np.ndarray  # (radii + 1,): the least Hessian of f within each radius, and anywhere
    heads: np.ndarray  # (stages,)
    errors: np.ndarray  # (stages, radii): within each radius, |f − f_stage| ≤ error · ½‖z‖²


class WhitenedRows(NamedTuple):
    """The training rows, least quadratic first, each turned to face away from its fitted side."""

    directions: np.ndarray  # (n padded, d padded): aₙ
    terms: np.ndarray  # (n padded, 3): log pₙ, pₙ ≤ ½ and wₙ = pₙ(1 − pₙ)


def survey(rows: np.ndarray, penalty: float, beta: np.ndarray) -> tuple[Bounds, WhitenedRows]:
    """The bounds and the whitened rows of the likelihood whose maximum is at `beta`."""
    scales, axes = np.linalg.eigh(information(rows, penalty, beta))
    scales = np.maximum(scales, penalty)
    whitening = pad_rows(axes.T / np.sqrt(scales)[:, None])
    shares = pad_rows(penalty / scales, 1.0)
    whitened = whiten(rows, beta, whitening)
    heads = _head_sizes(len(whitened.terms))
    curvature, errors = _tables(whitened, shares, heads)
    return Bounds(whitening, shares, curvature, heads, errors), whitened


def whiten(rows: np.ndarray, beta: np.ndarray, whitening: np.ndarray) -> WhitenedRows:
    margins = rows @ beta
    directions = rows @ whitening.T
    directions *= np.where(margins > 0, -1.0, 1.0)[:, None]
    log_p = log_expit(-np.abs(margins))
    lengths = np.sqrt(np.einsum("nd,nd->n", directions, directions)) + TINY
    reach = log_p + 3 * np.log(lengths) + 0.5 * TYPICAL_RADIUS * lengths
    order = np.argsort(-reach, kind="stable")
    p = np.maximum(np.exp(log_p), TINY)
    terms = pad_rows(np.column_stack([log_p, p, p * (1 - p)])[order])
    terms[len(rows) :, 0] = -HUGE
    return WhitenedRows(pad_rows(directions[order]), terms)


def _head_sizes(n_rows: int) -> np.ndarray:
    sizes, head = [0], FIRST_HEAD
    while 3 * head <= n_rows:
        sizes.append(head - head % STRIP)
        head *= HEAD_GROWTH
    return np.array([*sizes, n_rows])


def _tables(
    rows: WhitenedRows, penalty: np.ndarray, heads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`Bounds.curvature` and `Bounds.errors`, from one pass over the rows."""
    radii, size = RADII[1:, None], len(penalty)
    lower = np.tile(np.diag(penalty), (len(radii), 1, 1))
    excess = np.zeros_like(lower)
    errors = np.zeros((len(heads), len(RADII)))
    for stage in reversed(range(len(heads) - 1)):
        part = slice(heads[stage], heads[stage + 1])
        lengths, grams = _grams_by_length(rows.directions[part], rows.terms[part, 2])
        lower += (np.exp(-radii * lengths) @ grams).reshape(-1, size, size)
        excess += (_excess(radii * lengths) @ grams).reshape(-1, size, size)
        errors[stage, 1:] = np.minimum(np.linalg.eigvalsh(excess)[:, -1], HUGE)
    curvature = np.maximum(np.linalg.eigvalsh(lower)[:, 0], penalty.min())
    return np.concatenate([[1.0], curvature, [penalty.min()]]), errors


def _grams_by_length(directions: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Σ wₙaₙaₙᵀ, flattened, for each band of ‖aₙ‖, and the longest length in each band."""
    lengths = np.sqrt(np.einsum("nd,nd->n", directions, directions))
    bands = np.ceil(np.log(np.clip(lengths, 1e-4, 1e3)) / np.log(LENGTH_STEP)).astype(np.int16)
    order = np.argsort(bands, kind="stable")
    starts = np.flatnonzero(np.diff(bands[order], prepend=np.iinfo(np.int16).min // 2))
    weighted = directions[order] * np.sqrt(weights[order])[:, None]
    grams = [(band.T @ band).ravel() for band in np.split(weighted, starts[1:])]
    # A pair with no rows, as in a tuning fold, has no band.
    return np.maximum.reduceat(lengths[order], starts), np.array(grams)[: len(starts)]


def _excess(change: np.ndarray) -> np.ndarray:
    """|r(δ)| / (½wδ²) at most, for |δ| ≤ change: 2(eᵘ − 1 − u)/u² − 1, which is convex in u."""
    u = np.clip(change, 1e-2, 600.0)
    # Below the clip, convexity lets the chord from 0 stand in for a form that would cancel.
    return (2 * (np.expm1(u) - u) / u**2 - 1) * np.minimum(change / 1e-2, 1.0)

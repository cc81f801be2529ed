"""Supports straight from their definition. Shares no code with the package."""

from itertools import combinations

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax


def least_loss(x, y, penalty, origin, basis):
    """The least penalised loss, and its β, over β = origin + basis @ u."""

    def loss(u):
        beta = origin + basis @ u
        margins = y * (x @ beta)
        slope = penalty * beta - x.T @ (y * expit(-margins))
        return np.logaddexp(0, -margins).sum() + penalty / 2 * beta @ beta, basis.T @ slope

    def hessian(u):
        p = expit(x @ (origin + basis @ u))
        return basis.T @ ((x.T * (p * (1 - p))) @ x + penalty * np.eye(x.shape[1])) @ basis

    start = np.zeros(basis.shape[1])
    found = minimize(loss, start, jac=True, hess=hessian, method="trust-exact", tol=1e-9)
    return found.fun, origin + basis @ found.x


def pair_supports(x, y, penalty, query):
    least, best = least_loss(x, y, penalty, np.zeros(x.shape[1]), np.eye(x.shape[1]))

    def support(row):
        plane = null_space(row[None])

        def excess(margin):
            origin = best + row * (margin - row @ best) / (row @ row)
            return np.exp(least - least_loss(x, y, penalty, origin, plane)[0]) - np.tanh(margin / 2)

        low = max(row @ best, 0)
        if excess(low) <= 1e-9:
            return np.tanh(low / 2)
        return (
            1.0 if excess(low + 25) > 0 else np.tanh(brentq(excess, low, low + 25, xtol=1e-8) / 2)
        )

    return support(query), support(-query)


def offset_supports(leads, y, penalty, lead, width):
    """Both supports for the margin lead + b + width * v, from training rows with these leads."""

    def loss(b):
        return np.logaddexp(0, -y * (leads + b)).sum() + penalty / 2 * b**2

    def slope(b):
        return penalty * b - y @ expit(-y * (leads + b))

    best = brentq(slope, -50, 50, xtol=1e-14)

    def support(sign):
        def excess(margin):
            b = needed = sign * margin - lead
            if width:
                b = brentq(lambda b: slope(b) + (b - needed) / width**2, -200, 200, xtol=1e-14)
            drop = loss(b) - loss(best) + (((needed - b) / width) ** 2 / 2 if width else 0)
            return np.exp(-drop) - np.tanh(margin / 2)

        low = max(sign * (lead + best), 0)
        if excess(low) <= 1e-10:
            return np.tanh(low / 2)
        return np.tanh(brentq(excess, low, low + 45, xtol=1e-10) / 2)

    return support(1), support(-1)


def calibrated_scores(n_rows, n_classes, scale, seed=0):
    """Log probabilities, and classes drawn from them. A small `scale` makes them flat."""
    random = np.random.default_rng(seed)
    priors = 0.5 * np.random.default_rng(n_classes).normal(size=n_classes)
    scores = log_softmax(priors + scale * random.normal(size=(n_rows, n_classes)), axis=1)
    return scores, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def paper_supports(X, y, queries):
    """(n, P, 2) under the paper's settings."""
    medians = np.nanmedian(X, axis=0)
    X, queries = (np.where(np.isnan(rows), medians, rows) for rows in (X, queries))
    low, span = X.min(axis=0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    X, queries = (np.insert((rows - low) / span, 0, 1, axis=1) for rows in (X, queries))
    found = []
    for first, second in combinations(np.unique(y), 2):
        used = (y == first) | (y == second)
        signs = np.where(y[used] == first, 1.0, -1.0)
        found.append([pair_supports(X[used], signs, 1.0, query) for query in queries])
    return np.transpose(found, (1, 0, 2))


def blobs(n_rows, n_classes, width, apart, seed=0):
    """Unit Gaussians. The centres depend on the shape alone, and the rows on the seed too."""
    centres = apart * np.random.default_rng([n_classes, width]).normal(size=(n_classes, width))
    y = np.arange(n_rows) % n_classes
    return centres[y] + np.random.default_rng(seed).normal(size=(n_rows, width)), y

"""Small made-up tables with the traits of business data."""

import numpy as np
import pandas as pd

TEAMS = np.array(["claims", "legal", "returns"])


def clouds(rng, n_rows, apart=3.0):
    """Each team lies along its own axis. The column `noise` says nothing."""
    teams = rng.integers(3, size=n_rows)
    points = rng.normal(size=(n_rows, 4))
    points[np.arange(n_rows), teams] += apart
    return pd.DataFrame(points, columns=["x", "y", "z", "noise"]), TEAMS[teams]


def coded(rng, n_rows, levels, n_classes=3):
    """The column `code` gives the class, but for a tenth of the rows, whose class is drawn anew."""
    frame, _ = clouds(rng, n_rows, apart=0)
    index = rng.integers(len(levels), size=n_rows)
    classes = rng.integers(n_classes, size=len(levels))[index]
    redrawn = rng.random(n_rows) < 0.1
    classes[redrawn] = rng.integers(n_classes, size=redrawn.sum())
    return frame.assign(code=np.asarray(levels)[index]), classes


WORDS = {
    "claims": ["damage", "accident", "storm", "policy", "flood", "insured"],
    "legal": ["contract", "lawyer", "court", "clause", "privacy", "lawsuit"],
    "returns": ["refund", "parcel", "exchange", "size", "label", "shipping"],
}
FILLERS = ["please", "help", "my", "about", "the", "today", "again", "with", "need", "thanks"]


def sentences(rng, topics):
    """One for each list of words, with two of them among some fillers."""
    return [
        " ".join(rng.permutation([*rng.choice(words, 2), *rng.choice(FILLERS, 5)]))
        for words in topics
    ]


def share_of(model, rows, reason):
    return (model.predict_frame(rows)["reason"] == reason).mean()

"""Conformal sets against MAPIE's LAC sets on a forest, and the plain sets beside both.

    python -m benchmarks.coverage FOLDER_OF_PARQUET

Each model is fitted on half of a set, twice. Each time, the other half is split 20 times at random
into calibration rows and test rows. An empty set of MAPIE's counts as size 1.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer

from cautious import PreorderClassifier, u65
from cautious.decisions.conformal import Calibration
from cautious.evaluation.rivals import standard_rivals
from cautious.metrics import class_codes, holds_truth

from .common import Figure, folder_parser, load, print_figures, print_header, print_row, split

SETS = ("vehicle", "vowel", "yeast", "wine_quality", "optdigits", "segment", "page_blocks")
LEVELS = (0.9, 0.95)
FITS, SPLITS = 2, 20


class Answered(ClassifierMixin, BaseEstimator):
    """A classifier whose rows are its own probabilities, so that each split need not ask again."""

    def fit(self, X: np.ndarray, y: Any = None) -> "Answered":
        self.classes_, self.n_features_in_ = np.arange(X.shape[1]), X.shape[1]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X.argmax(axis=1)


def outcomes(folder: Path, name: str) -> Iterator[dict[str, Any]]:
    X, y = load(folder, name)
    for seed in range(FITS):
        train, rest = split(len(X), [0.5], seed)
        model = PreorderClassifier().fit(X[train], y[train])
        filled = SimpleImputer(strategy="median").fit(X[train]).transform(X)
        forest = standard_rivals()["forest"].fit(filled[train], y[train])
        rest = rest[np.isin(y[rest], model.classes_)]  # MAPIE refuses a class that it never saw.
        ours, theirs = model.predict_proba(X[rest]), forest.predict_proba(filled[rest])
        truth, own_sets = class_codes(y[rest], model.classes_), model.predict_set(X[rest])
        for repeat in range(SPLITS):
            known, test = split(len(rest), [0.5], repeat)
            calibration = Calibration.of(ours[known], truth[known])
            mapie = SplitConformalClassifier(Answered().fit(theirs), list(LEVELS))
            lac = mapie.conformalize(theirs[known], truth[known]).predict_set(theirs[test])[1]
            found = {
                ("predict_set", 0.0): own_sets[test],
                ("forest", 0.0): theirs[test].argmax(axis=1)[:, None] == np.arange(ours.shape[1]),
            }
            for place, level in enumerate(LEVELS):
                found["conformal", level] = calibration.sets(ours[test], level, False)
                found["per class", level] = calibration.sets(ours[test], level, True)
                found["MAPIE", level] = lac[:, :, place]
            for (method, level), sets in found.items():
                covered = holds_truth(truth[test], sets)
                yield {
                    "set": name,
                    "method": method,
                    "level": level,
                    "coverage": covered.mean(),
                    "size": np.maximum(sets.sum(axis=1), 1).mean(),
                    "u65": u65(truth[test], sets, np.arange(sets.shape[1])),
                    "by class": pd.Series(covered).groupby(truth[test]).mean(),
                }


def coverage_figure(work: str, coverages: pd.DataFrame, level: float) -> Figure:
    """`coverages` has a row for each split. No column may be two standard errors short."""
    means = coverages.mean()
    worst = means.idxmin()
    measured = f"the least is {means[worst]:.3f} ± {coverages[worst].sem():.3f}"
    met = bool((means + 2 * coverages.sem() >= level).all())
    return Figure(work, "", measured, f"{level}, within 2 errors", met)


def main() -> None:
    folder = folder_parser(__doc__).parse_args().folder
    # A split may leave a rare class with no calibration row.
    warnings.filterwarnings("ignore", "WARNING: your conformalization dataset has less labels")
    records = pd.DataFrame(record for name in SETS for record in outcomes(folder, name))
    means = records.groupby(["method", "level"])[["coverage", "size", "u65"]].mean()
    print_header("method", "level", "coverage", "mean size", "u65")
    for (method, level), row in means.iterrows():
        print_row(method, level or "", *(f"{value:.3f}" for value in row))
    figures = []
    for level in LEVELS:
        at_level = records[records["level"] == level]
        overall = at_level[at_level["method"] == "conformal"].groupby("set")["coverage"]
        by_set = pd.DataFrame({name: column.to_numpy() for name, column in overall})
        blocks = at_level[(at_level["method"] == "per class") & (at_level["set"] == "page_blocks")]
        by_class = pd.DataFrame(list(blocks["by class"]))
        ours, theirs = (means.loc[(method, level), "size"] for method in ("conformal", "MAPIE"))
        figures += [
            coverage_figure("coverage on each set", by_set, level),
            coverage_figure("coverage of each class of page_blocks", by_class, level),
            Figure(
                f"size at {level}",
                f"MAPIE, {theirs:.3f}",
                f"{ours:.3f}",
                "no larger",
                ours <= theirs,
            ),
        ]
    print_figures(figures)


if __name__ == "__main__":
    main()

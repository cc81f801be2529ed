"""What an evaluation found, in the orders and words in which it is shown."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ..columns.wording import counted, listing
from ..engines.settings import PRESETS
from ..metrics import Measures
from .significance import Ranking, rank_methods

Score = Literal["u65", "u80"]
SCORES: tuple[Score, Score] = ("u65", "u80")


class ResultRow(Measures):
    """One method on one data set, as `results.parquet` holds it."""

    dataset: str
    method: str
    u65_se: float
    u80_se: float


class MeanRow(TypedDict):
    """One method over all data sets."""

    method: str
    scores: dict[Score, float]
    ranks: dict[Score, float]


class ShownSettings(TypedDict):
    preset: str
    utility: Score
    caution: float
    random_state: int


class ShownOptions(TypedDict):
    """What is shown of the options that the manifest stores."""

    settings: ShownSettings
    group: str | None
    folds: int
    repeats: int
    stratified: bool
    conformal: float | None
    time: NotRequired[str]
    accept_accuracy: NotRequired[float]


class CurvePoint(Measures):
    caution: float


class Accepted(TypedDict):
    """Over all test rows. The accuracy is None if none was accepted."""

    share: float
    accuracy: float | None


class DatasetFacts(TypedDict):
    """What the manifest stores and the report shows of one data set, besides its results."""

    name: str
    n_rows: int
    n_classes: int
    curve: list[CurvePoint]
    conformal: Measures | None
    accepted: NotRequired[Accepted]
    time: NotRequired[str | None]  # the column that its folds follow
    contrasts: dict[str, dict[str, int]]  # for each method, the sums behind the paper's plots
    warnings: list[str]


@dataclass(frozen=True)
class Findings:
    """`options` and `datasets` are as in the manifest.

    `results` are the rows of `results.parquet`: every method for the first data set, then for the
    next.
    """

    options: ShownOptions
    datasets: list[DatasetFacts]
    results: list[ResultRow]

    @property
    def utility(self) -> Score:
        return self.options["settings"]["utility"]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(row["method"] for row in self.results))

    @property
    def protocol_text(self) -> str:
        options, settings = self.options, self.options["settings"]
        kind = "stratified" if options["stratified"] else "shuffled"
        phrases = [f"{options['folds']} {kind} folds"]
        if time := options.get("time"):
            phrases = [f"{options['folds']} folds of the later half by '{time}'"]
        elif in_order := [facts["name"] for facts in self.datasets if facts.get("time")]:
            phrases[0] += f", but in order of time for {listing(in_order)}"
        if options["group"]:
            phrases[0] += f" that keep each '{options['group']}' together"
        if options["repeats"] > 1:
            phrases.append(counted(options["repeats"], "repeat"))
        is_paper = PRESETS[settings["preset"]].is_published
        phrases.append("the paper's settings" if is_paper else f"tuned for {self.utility} in each")
        if settings["caution"] != 1:
            phrases.append(f"caution {settings['caution']:g}")
        return ", ".join([*phrases, f"seed {settings['random_state']}"])

    @cached_property
    def rankings(self) -> dict[Score, Ranking]:
        """For each score. One data set has no ranks to test."""
        if len(self.datasets) < 2:
            return {}
        return {score: rank_methods(self.scores(score)) for score in SCORES}

    def scores(self, score: Score) -> np.ndarray:
        """(data sets, methods)."""
        return np.reshape(
            [score_of(row, score)[0] for row in self.results], (len(self.datasets), -1)
        )

    def ranked(self, dataset: str) -> list[ResultRow]:
        """One data set's results, best first."""
        own = (row for row in self.results if row["dataset"] == dataset)
        return sorted(own, key=lambda row: -score_of(row, self.utility)[0])

    def overall(self) -> list[MeanRow]:
        """Best first."""
        rows = [
            MeanRow(
                method=method,
                scores={score: self.scores(score)[:, place].mean() for score in SCORES},
                ranks={score: self.rankings[score].mean_ranks[place] for score in SCORES},
            )
            for place, method in enumerate(self.methods)
        ]
        return sorted(rows, key=lambda r: (r["ranks"][self.utility], -r["scores"][self.utility]))

    def tests(self) -> list[tuple[str, list[float]]]:
        """Each test's title, and its p-value for each score."""
        rankings, methods = self.rankings.values(), self.methods
        return [("Friedman: all methods", [ranking.friedman_p for ranking in rankings])] + [
            (f"Nemenyi: {methods[i]}, {methods[j]}", [r.nemenyi_p[i, j] for r in rankings])
            for i, j in combinations(range(len(methods)), 2)
        ]


def score_of(row: ResultRow, score: Score) -> tuple[float, float]:
    """With its standard error."""
    return row[score] or 0.0, row["u65_se"] if score == "u65" else row["u80_se"]


def with_error(row: ResultRow, score: Score) -> str:
    return "{:.3f} ± {:.3f}".format(*score_of(row, score))


def p_text(p_value: float) -> str:
    return (
        "<0.00001" if p_value < 1e-5 else np.format_float_positional(p_value, 2, True, False, "-")
    )

"""What an evaluation found, in the orders and words in which it is shown."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ..columns.wording import counted, listing
from ..engines.settings import PRESETS
from ..metrics import Measures
from .significance import Ranking, rank_methods

SCORES = ("u65", "u80")

Row = dict[str, Any]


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

    options: dict[str, Any]
    datasets: list[DatasetFacts]
    results: list[Row]

    @property
    def utility(self) -> str:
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
    def rankings(self) -> dict[str, Ranking]:
        """For each score. One data set has no ranks to test."""
        if len(self.datasets) < 2:
            return {}
        return {score: rank_methods(self.scores(score)) for score in SCORES}

    def scores(self, score: str) -> np.ndarray:
        """(data sets, methods)."""
        return np.reshape([row[score] for row in self.results], (len(self.datasets), -1))

    def ranked(self, dataset: str) -> list[Row]:
        """One data set's results, best first."""
        own = (row for row in self.results if row["dataset"] == dataset)
        return sorted(own, key=lambda row: -row[self.utility])

    def overall(self) -> list[Row]:
        """Each method's mean scores and mean ranks, best first."""
        rows = [
            {"method": method}
            | {score: self.scores(score)[:, place].mean() for score in SCORES}
            | {f"{score}_rank": self.rankings[score].mean_ranks[place] for score in SCORES}
            for place, method in enumerate(self.methods)
        ]
        return sorted(rows, key=lambda row: (row[f"{self.utility}_rank"], -row[self.utility]))

    def tests(self) -> list[tuple[str, list[float]]]:
        """Each test's title, and its p-value for each score."""
        rankings, methods = self.rankings.values(), self.methods
        return [("Friedman: all methods", [ranking.friedman_p for ranking in rankings])] + [
            (f"Nemenyi: {methods[i]}, {methods[j]}", [r.nemenyi_p[i, j] for r in rankings])
            for i, j in combinations(range(len(methods)), 2)
        ]


def with_error(row: Row, score: str) -> str:
    return f"{row[score]:.3f} ± {row[f'{score}_se']:.3f}"


def p_text(p_value: float) -> str:
    return (
        "<0.00001" if p_value < 1e-5 else np.format_float_positional(p_value, 2, True, False, "-")
    )

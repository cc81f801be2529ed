"""What a model asks of its fitted pairs, whichever preset or format they come from."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np
from typing_extensions import TypedDict

from ..columns.rows import Rows
from ..decisions.correction import Correction
from ..decisions.decisions import Decisions
from .ceiling import Capped
from .settings import Settings

Weights = tuple[float, float]  # epistemic and aleatoric


class Evidence(Protocol):
    """What the pairs say of one block of n rows, for M classes and P pairs."""

    @property
    def capped(self) -> Capped:
        """The corrected class probabilities, under the ceiling that epistemic doubt sets."""

    @property
    def margins(self) -> np.ndarray:
        """x·β̂ (n, P)."""

    def supports(self) -> np.ndarray:
        """(n, P, 2)."""

    def sets(self, weights: Weights, prove_optimal: bool) -> np.ndarray:
        """bool (n, M): the sets of `decide`, with no more work than they need."""

    def decide(self, weights: Weights, detail: str, prove_optimal: bool) -> Decisions:
        """All that a result holds at this level of detail: "sets", "preorder" or "pairs"."""


class Predictor(Protocol):
    engine: ClassVar[str]  # under which it is stored; it never changes

    def block_rows(self, every_pair: bool) -> int:
        """How many rows to take at once, with or without an array over all their pairs."""

    def evidence(self, rows: Rows, settings: Settings, correction: Correction) -> Evidence: ...

    def fitted_probabilities(self, rows: Rows) -> np.ndarray:
        """(n, M), before any correction and the ceiling."""

    def mean_errors(self) -> np.ndarray:
        """(P,): the mean probability that each pair gives its training rows' wrong class."""

    def unknown_words(self, rows: Rows) -> list[list[list[str]]] | None:
        """For each row and text column, the words that training never saw, if it can tell."""

    def to_arrays(self) -> dict[str, np.ndarray]: ...

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self: ...


class Choice(TypedDict):
    """What tuning chose."""

    features: str
    penalty: float
    description: str


class Fit(NamedTuple):
    predictor: Predictor
    weights: Weights
    choice: Choice
    importances: np.ndarray | None = None  # of the schema's columns
    # The positions of some rows, and their log probabilities from the sources' folds
    held_out: tuple[np.ndarray, np.ndarray] | None = None

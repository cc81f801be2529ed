"""The options that shape a model, checked in one place."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from os import PathLike
from typing import Any, NamedTuple

from ..errors import InputError


class Traits(NamedTuple):
    """All that the rest of the program may know of a preset."""

    engine: str
    reads_texts: bool  # and dates, and the scores of the user's own models
    samples_rows: bool  # of a large table; else it holds them all
    is_calibrated: bool
    # It is tested as in the paper: on plain shuffled folds, which may part copies, and with no
    # boosted trees beside it.
    is_published: bool
    folds_and_repeats: tuple[int, int]  # of `evaluate`


PRESETS = {
    "auto": Traits(
        "blended",
        reads_texts=True,
        samples_rows=True,
        is_calibrated=True,
        is_published=False,
        folds_and_repeats=(5, 1),
    ),
    "paper": Traits(
        "design",
        reads_texts=False,
        samples_rows=False,
        is_calibrated=False,
        is_published=True,
        folds_and_repeats=(10, 10),
    ),
}
UTILITIES = ("u65", "u80")
SUPPORT_SOLVERS = ("auto", "grid")
SMALLEST_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Settings:
    """See `PreorderClassifier` for the meaning of each field. Models store them by name."""

    preset: str = "auto"
    utility: str = "u65"
    caution: float = 1.0
    tolerance: float = 1e-3
    support_solver: str = "auto"
    prove_optimal: bool = False
    random_state: int = 0
    column_kinds: dict[str, str] | None = None
    text_encoder: str | None = None
    scores: str | None = None
    estimator: Any = None

    def __post_init__(self) -> None:
        choices = {
            "preset": tuple(PRESETS),
            "utility": UTILITIES,
            "support_solver": SUPPORT_SOLVERS,
        }
        for name, allowed in choices.items():
            self._require(name, getattr(self, name) in allowed, " or ".join(map(repr, allowed)))
        self._require(
            "caution", isinstance(self.caution, Real) and 0 < self.caution < inf, "a number above 0"
        )
        self._require(
            "tolerance",
            isinstance(self.tolerance, Real) and SMALLEST_TOLERANCE <= self.tolerance <= 0.1,
            f"a number from {SMALLEST_TOLERANCE} to 0.1",
        )
        self._require("prove_optimal", self.prove_optimal in (True, False), "True or False")
        self._require(
            "random_state",
            isinstance(self.random_state, Integral) and 0 <= self.random_state < 2**32,
            "a whole number from 0 to 2**32 - 1",
        )
        self._require(
            "column_kinds",
            isinstance(self.column_kinds, Mapping | None),
            "a dict such as {'zip': 'category'}",
        )
        self._require("scores", isinstance(self.scores, str | None), "a prefix such as 'p_'")
        self._require(
            "text_encoder",
            isinstance(self.text_encoder, str | PathLike | None),
            "a name or a folder",
        )
        self._require(
            "estimator",
            self.estimator is None
            or (hasattr(self.estimator, "predict") and not isinstance(self.estimator, type)),
            "a scikit-learn classifier",
        )
        for name in ("text_encoder", "scores", "estimator"):
            is_allowed = self.traits.reads_texts or getattr(self, name) is None
            self._require(name, is_allowed, "left out under the paper's preset")
        if self.text_encoder is not None:
            object.__setattr__(self, "text_encoder", str(self.text_encoder))
        if self.column_kinds is not None:
            kinds = {str(name): kind for name, kind in self.column_kinds.items()}
            object.__setattr__(self, "column_kinds", kinds)
        # NumPy scalars, as a grid search gives, would not go into JSON.
        types = {"caution": float, "tolerance": float, "prove_optimal": bool, "random_state": int}
        for name, kind in types.items():
            object.__setattr__(self, name, kind(getattr(self, name)))

    @property
    def traits(self) -> Traits:
        return PRESETS[self.preset]

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise InputError(f"{name} must be {expected}, not {getattr(self, name)!r}.")

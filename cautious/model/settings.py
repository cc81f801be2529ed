"""The options that shape a model, checked in one place."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real

from ..errors import InputError

PRESETS = ("auto", "paper")
UTILITIES = ("u65", "u80")
SUPPORT_SOLVERS = ("auto", "grid")
SMALLEST_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Settings:
    """See `PreorderClassifier` for the meaning of each field."""

    preset: str = "auto"
    utility: str = "u65"
    caution: float = 1.0
    tolerance: float = 1e-3
    support_solver: str = "auto"
    prove_optimal: bool = False
    random_state: int = 0

    def __post_init__(self) -> None:
        choices = {"preset": PRESETS, "utility": UTILITIES, "support_solver": SUPPORT_SOLVERS}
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
        # NumPy scalars, as a grid search gives, would not go into JSON.
        plain = {"caution": float, "tolerance": float, "prove_optimal": bool, "random_state": int}
        for name, kind in plain.items():
            object.__setattr__(self, name, kind(getattr(self, name)))

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise InputError(f"{name} must be {expected}, not {getattr(self, name)!r}.")

"""A classifier that gives each row one class or a short list, and says why it doubts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators.baselines import NondetClassifier, VoteClassifier
    from .estimators.preorder import PreorderClassifier
    from .metrics import u65, u65_scorer, u80, u80_scorer
    from .preorder.solving import most_probable_preorder

__all__ = [
    "NondetClassifier",
    "PreorderClassifier",
    "VoteClassifier",
    "most_probable_preorder",
    "u65",
    "u65_scorer",
    "u80",
    "u80_scorer",
]

# Imported on first use, so that `cautious --help` waits for neither scikit-learn nor numba.
_MODULES = {
    "NondetClassifier": "estimators.baselines",
    "PreorderClassifier": "estimators.preorder",
    "VoteClassifier": "estimators.baselines",
    "most_probable_preorder": "preorder.solving",
    "u65": "metrics",
    "u65_scorer": "metrics",
    "u80": "metrics",
    "u80_scorer": "metrics",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__

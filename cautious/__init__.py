"""A classifier that gives each row one class or a short list, and says why it doubts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators.baselines import NondetClassifier as NondetClassifier
    from .estimators.baselines import VoteClassifier as VoteClassifier
    from .estimators.preorder import PreorderClassifier as PreorderClassifier
    from .metrics import u65 as u65
    from .metrics import u65_scorer as u65_scorer
    from .metrics import u80 as u80
    from .metrics import u80_scorer as u80_scorer
    from .preorder.solving import most_probable_preorder as most_probable_preorder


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
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__

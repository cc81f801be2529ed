"""The commands as functions, run on a Dask cluster."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .backtesting import backtest
    from .charting import history
    from .comparing import compare
    from .evaluation import evaluate
    from .explaining import explain
    from .labelling import report
    from .reviewing import review
    from .scoring import score
    from .training import train

__all__ = [
    "backtest",
    "compare",
    "evaluate",
    "explain",
    "history",
    "report",
    "review",
    "score",
    "train",
]

# Imported on first use, so that a scheduler or a worker loads only what its tasks need.
# No module has its job's name, since importing it would then hide the job.
_MODULES = {
    "backtest": "backtesting",
    "compare": "comparing",
    "evaluate": "evaluation",
    "explain": "explaining",
    "history": "charting",
    "report": "labelling",
    "review": "reviewing",
    "score": "scoring",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)

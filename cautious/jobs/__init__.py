"""The commands as functions, run on a Dask cluster."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .backtesting import backtest as backtest
    from .charting import history as history
    from .comparing import compare as compare
    from .evaluation import evaluate as evaluate
    from .explaining import explain as explain
    from .labelling import report as report
    from .reviewing import review as review
    from .scoring import score as score
    from .training import train as train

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
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)

"""Running work on Dask, which no other folder imports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dask.base import tokenize
    from distributed import Client

__all__ = ["Client", "tokenize"]

# Imported on first use, so that `cautious --help` does not wait for Dask.
_MODULES = {"Client": "distributed", "tokenize": "dask.base"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

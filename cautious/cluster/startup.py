"""A quicker start and end for the processes that we own."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_modules() -> Iterator[None]:
    """Modules live as long as the process, so the collector's passes over them are wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

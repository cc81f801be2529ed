"""Compile hot loops with numba, and keep the machine code between runs."""

import getpass
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike

from .code_cache import CodeCache

# For functions that only compiled code calls. They are cached with their caller, and compile faster
# than with `jit`, as they need no wrapper for Python.
helper = register_jitable(error_model="numpy", no_cfunc_wrapper=True)
inlined = register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` on its first call. Use as `@jit` or `@jit(option=...)`.

    The code is kept beside the source, or in the user's cache folder if the package is read-only.
    Where there is no home either, as in many containers, a private temporary folder serves.
    """
    if function is None:
        return lambda function: jit(function, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    compiled: Any = numba.njit(**options)(function)
    if (cache := _cache_of(function)) is not None:
        compiled._cache = cache  # numba has no public way to give a function another cache.
    return compiled


def plain_array(array: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """C-ordered and writable. numba would compile again for any other form."""
    return np.require(array, dtype, ["C", "W"])


def _cache_of(function: Callable[..., Any]) -> CodeCache | None:
    with suppress(RuntimeError, OSError):
        return CodeCache(function)
    folder = _private_temporary_folder()
    if folder is None:
        return None
    config: Any = numba.config
    before, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return CodeCache(function)
    except (RuntimeError, OSError):  # The function has no source file.
        return None
    finally:
        config.CACHE_DIR = before


def _private_temporary_folder() -> Path | None:
    """Cached code is run, so a folder that another user could write to is no use."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    try:
        folder = Path(tempfile.gettempdir()) / f"cautious-numba-{user}"
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    if isinstance(user, int) and (status.st_uid != user or status.st_mode & 0o022):
        return None
    return folder if os.access(folder, os.W_OK) else None

"""Compile hot loops with numba, and keep the machine code between runs."""

import getpass
import hashlib
import inspect
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` on its first call. Use as `@jit` or `@jit(option=...)`.

    numba caches beside the source, or in the user's cache folder if the package is read-only.
    Where there is no home either, as in many containers, a private temporary folder serves.
    """
    if function is None:
        return lambda function: jit(function, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return _cached(function, options)
    except RuntimeError:
        folder = _private_temporary_folder()
    if folder is None:
        return numba.njit(**options)(function)
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    return _cached(function, options)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """numba notices a change to a kernel's own file only, so after an upgrade it could run old code
    from another. Stamp the cache with every file that the kernel may call into."""
    compiled = numba.njit(cache=True, **options)(function)
    with suppress(AttributeError):  # With the compiler switched off, there is no cache.
        compiled._cache._cache_file._source_stamp = _stamp(Path(inspect.getfile(function)).parent)
    return compiled


@cache
def _stamp(folder: Path) -> str:
    shared = [Path(__file__).with_name(name) for name in ("jit.py", "simd.py", "vector_type.py")]
    files = [*sorted(folder.glob("*.py")), *shared]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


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

"""Machine code on disk, which neither a kill, a second writer nor an upgrade can spoil.

numba's own cache writes an index and then a numbered data file. A kill between the two, or two
processes that pick the same number, leave an index that points to other code. It also notices a
change to a function's own file only. No setting mends that, so here each entry is one file, renamed
into place, that starts with a checksum of its code and of all the sources behind it.
"""

import hashlib
import inspect
import os
import pickle
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numba.cpython.hashing  # defines symbols that loaded code may link to
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = 32


class CodeCache(NullCache):
    """The cache of one function. Raises `RuntimeError` if numba finds no folder to write to."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(inspect.getfile(function))
        self._format = CompileResultCacheImpl(function)
        self._sources = sources_digest(source)
        self._closure = [cell.cell_contents for cell in function.__closure__ or ()]
        # An image may carry code beside its sources, where its user cannot write.
        self._folders = [Path(self.cache_path)]
        if not os.environ.get("NUMBA_CACHE_DIR"):
            self._folders.append(source.parent / "__pycache__")

    @property
    def cache_path(self) -> str:
        return self._format.locator.get_cache_path()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba loads its whole compiler here. Finished code needs only the memory runtime.
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in self._folders:
            with suppress(OSError):
                entry = (folder / name).read_bytes()
                code = entry[_CHECKSUM_BYTES:]
                if entry[:_CHECKSUM_BYTES] == self._checksum(code):
                    return self._format.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._format.check_cachable(compiled):
            return
        code = dumps(self._format.reduce(compiled))
        path = self._folders[0] / self._file_name(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with suppress(OSError):  # A full disk costs the next run a compilation, and no more.
            try:
                draft.write_bytes(self._checksum(code) + code)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        target = signature, codegen.magic_tuple(), numba.__version__, np.__version__
        key = hashlib.sha256(repr(target).encode() + dumps(self._closure)).hexdigest()
        return f"{self._format.filename_base}.{key[:20]}.nbc"

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._sources + code).digest()


@cache
def sources_digest(file: Path) -> bytes:
    """A hash of a module and of all that it reaches by relative imports."""
    reached, pending = {file}, [file]
    while pending:
        new = _imported_files(pending.pop()) - reached
        reached |= new
        pending += new
    return hashlib.sha256(b"".join(_read(path) for path in sorted(reached))).digest()


@cache
def _imported_files(file: Path) -> set[Path]:
    found: set[Path] = set()
    for dots, module, names in _RELATIVE_IMPORT.findall(_read(file)):
        target = file.parents[len(dots) - 1].joinpath(*module.decode().split("."))
        if target.is_dir():
            modules = ["__init__", *re.findall(r"\w+", names.decode())]
            found.update(filter(Path.is_file, (target / f"{name}.py" for name in modules)))
        else:
            found.add(target.with_suffix(".py"))
    return found


@cache
def _read(file: Path) -> bytes:
    """Once, at import, so that the hash is of the code that runs even if the file is replaced."""
    return file.read_bytes()

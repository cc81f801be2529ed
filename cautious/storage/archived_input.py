"""Know a night's input file again by its content, once it has been moved or touched."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

import numpy as np

from ..io.files import SourceFile

# A digest covers so many evenly spaced blocks, which is all of a file of up to 4 MiB.
_BLOCKS, _BLOCK_BYTES = 8, 1 << 19
# A night of more files is not read again for their digests.
_MAX_FILES = 64


def input_digests(files: Sequence[SourceFile]) -> dict[str, str]:
    """By each file's path."""
    return {file.path: _digest(file) for file in files[:_MAX_FILES]}


def find_again(
    scored: SourceFile, digest: str | None, among: Sequence[SourceFile]
) -> SourceFile | None:
    """The file of that size and digest whose path ends most like that of `scored`. It keeps the
    partitions of the folder that it was scored in."""
    alike = [file for file in among if file.size == scored.size]
    alike.sort(key=lambda file: -len(commonprefix([file.path[::-1], scored.path[::-1]])))
    found = next((file for file in alike if digest is None or _digest(file) == digest), None)
    return found and replace(scored, path=found.path, stamp=found.stamp)


def _digest(file: SourceFile) -> str:
    digest, n_blocks = hashlib.sha256(), min(-(-file.size // _BLOCK_BYTES), _BLOCKS)
    with file.location.open() as source:
        for start in np.linspace(0, max(file.size - _BLOCK_BYTES, 0), n_blocks).tolist():
            digest.update(source.read_at(_BLOCK_BYTES, int(start)))
    return digest.hexdigest()[:16]

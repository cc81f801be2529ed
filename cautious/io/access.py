"""Who may read a local file, so that what is made from it can be kept from everybody else."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# The groups to all of which a user other than the owner must belong.
Readers = frozenset[int]
EVERYONE: Readers = frozenset()
OWNER_ONLY: Readers = frozenset({-1})
OWN_GROUP: Readers = frozenset({-2})  # whichever group the new file gets

_READ, _ENTER = 0o4, 0o1


def readers_of(files: Iterable[str], output: str) -> Readers:
    """Who may read all of `files`. A folder that holds `output` too guards both, so is left out."""
    paths = [Path(os.path.realpath(file)) for file in files]
    folders = {folder for parent in {p.parent for p in paths} for folder in (parent / "_").parents}
    folders -= set(Path(os.path.realpath(output), "_").parents)
    return EVERYONE.union(
        *(_granted(path, _READ) for path in paths), *(_granted(path, _ENTER) for path in folders)
    )


def widest_mode(readers: Readers, folder: str) -> int:
    """The permissions that a new file or folder in `folder` may have, before the umask."""
    if readers == EVERYONE:
        return 0o777
    parent = os.stat(folder)
    group = parent.st_gid if parent.st_mode & 0o2000 else os.getegid()
    return 0o770 if readers <= OWN_GROUP | {group} else 0o700


def _granted(path: Path, right: int) -> Readers:
    with suppress(OSError):
        status = path.stat()
        if status.st_mode >> 3 & status.st_mode & right:
            return EVERYONE
        if status.st_mode >> 3 & right and not _has_access_list(path):
            return frozenset({status.st_gid})
    return OWNER_ONLY


def _has_access_list(path: Path) -> bool:
    """If so, the group's bits are only a ceiling, and do not say what the group may do."""
    with suppress(OSError, AttributeError):  # not every system has such lists
        return "system.posix_acl_access" in os.listxattr(path)
    return False

"""The file systems that an address may be on: the local disk, and three clouds' object stores."""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, ClassVar

from ..errors import InputError
from .access import Readers, widest_mode

if TYPE_CHECKING:
    from pyarrow import fs

    from .clouds import Connection

_LARGEST_COPY = 5 * 10**9  # that S3 makes in one request
_CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".json": "application/json",
    ".parquet": "application/vnd.apache.parquet",
}


@dataclass(frozen=True)
class Disk:
    """A path is absolute."""

    is_remote: ClassVar[bool] = False
    writes_whole: ClassVar[bool] = False  # whether a file appears only once it is closed
    threads: ClassVar[int] = 1  # for many small changes

    def address(self, path: str) -> str:
        return path

    def filesystem(self, path: str) -> fs.FileSystem:
        from pyarrow import fs

        return fs.LocalFileSystem()

    def entries(self, path: str, recursive: bool) -> list[fs.FileInfo]:
        return _listing(self, path, recursive)

    def without_links(self, path: str) -> str:
        return os.path.realpath(path)

    def stamp(self, info: fs.FileInfo) -> int:
        """The time of a file's last change."""
        return info.mtime_ns

    @contextmanager
    def create(self, path: str, final_name: str, readers: Readers) -> Iterator[BinaryIO]:
        mode = widest_mode(readers, os.path.dirname(path)) & 0o666
        with open(path, "wb", opener=lambda path, flags: os.open(path, flags, mode)) as sink:
            yield sink
            sink.flush()
            os.fsync(sink.fileno())

    def move(self, path: str, target: str) -> None:
        self.filesystem(path).move(path, target)

    def make_folder(self, path: str, readers: Readers) -> None:
        if not os.path.isdir(path):
            self.make_folder(parent := os.path.dirname(path), readers)
            os.makedirs(path, widest_mode(readers, parent), exist_ok=True)

    def delete_folder(self, path: str) -> None:
        shutil.rmtree(path)

    def delete_if_empty(self, path: str) -> None:
        os.rmdir(path)

    def delta_options(self, path: str) -> dict[str, str]:
        """What deltalake needs to reach a table here."""
        return {}


@dataclass(frozen=True)
class Cloud:
    """A path is `bucket/key`. `host` is an Azure account's, if the address names it."""

    scheme: str
    host: str = ""

    is_remote: ClassVar[bool] = True
    threads: ClassVar[int] = 16  # each request waits for a round trip

    @property
    def writes_whole(self) -> bool:
        return self.scheme != "abfs"  # Arrow first makes an empty blob there

    def address(self, path: str) -> str:
        bucket, slash, key = path.partition("/")
        return f"{self.scheme}://{bucket}{self.host and '@'}{self.host}{slash}{key}"

    def filesystem(self, path: str) -> fs.FileSystem:
        return self._connection(path).filesystem

    def entries(self, path: str, recursive: bool) -> list[fs.FileInfo]:
        from pyarrow import fs

        if self.scheme != "gs" or recursive:
            return _listing(self, path, recursive)
        # There Arrow lists only the folders that have a marker, and most have none.
        found = {}
        for info in _listing(self, path, recursive=True):
            name, slash, _ = info.path[len(path) + 1 :].partition("/")
            found[name] = fs.FileInfo(f"{path}/{name}", fs.FileType.Directory) if slash else info
        return list(found.values())

    def without_links(self, path: str) -> str:
        return path

    def stamp(self, info: fs.FileInfo) -> int:
        return info.mtime_ns // 10**9  # a listing may be more exact than a single object's answer

    def create(self, path: str, final_name: str, readers: Readers) -> BinaryIO:
        kind = _CONTENT_TYPES.get(posixpath.splitext(final_name)[1].lower())
        metadata = {"Content-Type": kind or "application/octet-stream"}
        return self.filesystem(path).open_output_stream(path, compression=None, metadata=metadata)

    def move(self, path: str, target: str) -> None:
        from pyarrow import fs

        store = self.filesystem(path)
        if (store.get_file_info(path).size or 0) > _LARGEST_COPY and self.scheme == "s3":
            fs.copy_files(path, target, source_filesystem=store, destination_filesystem=store)
        else:
            store.copy_file(path, target)
        store.delete_file(path)

    def make_folder(self, path: str, readers: Readers) -> None:
        """A key needs no folder."""

    def delete_folder(self, path: str) -> None:
        from pyarrow import fs

        if self.filesystem(path).get_file_info(path).type == fs.FileType.Directory:
            self.filesystem(path).delete_dir(path)

    def delete_if_empty(self, path: str) -> None:
        # Only Arrow's marker is left. A claim written just now goes too; its run then stops.
        if not self.entries(path, recursive=False):
            self.delete_folder(path)

    def delta_options(self, path: str) -> dict[str, str]:
        return self._connection(path).delta_options()

    def _connection(self, path: str) -> Connection:
        from .clouds import connect

        return connect(self.scheme, self.host, path.partition("/")[0])


@dataclass(frozen=True)
class Database(Cloud):
    """A path is `HOST/DB`. It holds no files: a job first copies the rows of a query."""

    def _connection(self, path: str) -> Connection:
        raise InputError(
            f"{self.address(path)} is a database. It can be DATA or --labels, with --query."
        )


Store = Disk | Cloud


def _listing(store: Store, path: str, recursive: bool) -> list[fs.FileInfo]:
    from pyarrow import fs

    selector = fs.FileSelector(path, allow_not_found=True, recursive=recursive)
    return store.filesystem(path).get_file_info(selector)

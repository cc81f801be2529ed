"""Paths on a local disk or on S3, behind one small interface."""

from __future__ import annotations

import json
import os
import posixpath
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO

from ..errors import InputError
from .access import EVERYONE, Readers, readers_of, widest_mode

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow import fs

S3_PREFIX = "s3://"
_LARGEST_S3_COPY = 5 * 10**9  # in one request
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".json": "application/json",
    ".parquet": "application/vnd.apache.parquet",
}
# Ends the hidden name of a local file that is still being written.
PARTIAL_SUFFIX = ".partial"


@dataclass(frozen=True, order=True)
class Location:
    """An absolute local path, or `bucket/key` on S3.

    It holds no credentials: each process takes them from its own environment. `readers` limits
    who may read what is created here, and passes on to every address that is made from this one.
    """

    path: str
    on_s3: bool = False
    readers: Readers = field(default=EVERYONE, compare=False)

    @classmethod
    def parse(cls, address: str | os.PathLike[str] | Location) -> Location:
        if isinstance(address, Location):
            return address
        text = os.fspath(address)
        if not text:
            raise InputError("A path is empty. Give a file, a folder or an s3:// address.")
        scheme = _SCHEME.match(text)
        if scheme is None:
            return cls(os.path.abspath(os.path.expanduser(text)).replace(os.sep, "/"))
        rest = text[scheme.end() :]
        if scheme[1].lower() == "file":
            return cls.parse(rest)
        if scheme[1].lower() != "s3":
            raise InputError(
                f"Addresses that start with {scheme[0]} are not supported. "
                "Give a local path or an s3:// address."
            )
        # A bucket's name has neither sign, and a secret key may hold a slash before the "@".
        if re.search("[:@]", rest.partition("/")[0]) or re.search(r"\?[\w-]+=", rest):
            raise InputError(
                "An s3:// address must hold only a bucket and a key. Put credentials in "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a host in AWS_ENDPOINT_URL."
            )
        if not rest.strip("/"):
            raise InputError(f"{text} names no bucket. Write s3://BUCKET/KEY.")
        return cls("/".join(part for part in rest.split("/") if part), on_s3=True)

    def __str__(self) -> str:
        return S3_PREFIX + self.path if self.on_s3 else self.path

    def __truediv__(self, name: str) -> Location:
        return self.at(posixpath.join(self.path, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def bucket(self) -> str:
        return self.path.partition("/")[0]

    @property
    def parent(self) -> Location:
        return self.at(posixpath.dirname(self.path) or self.path)

    def at(self, path: str) -> Location:
        """Another path on the same file system, as in the `FileInfo` of a listing."""
        return Location(path, self.on_s3, self.readers)

    def no_more_readable_than(self, files: Iterable[Location]) -> Location:
        """This address, as a place for what is made from `files`."""
        if self.on_s3:
            return self
        readers = readers_of((file.path for file in files if not file.on_s3), self.path)
        return replace(self, readers=self.readers | readers)

    def contains(self, other: Location) -> bool:
        """Whether `other` is this location or lies under it."""
        if self.on_s3 != other.on_s3:
            return False
        return (other.path + "/").startswith(self.path.rstrip("/") + "/")

    @property
    def filesystem(self) -> fs.FileSystem:
        from pyarrow import fs

        if not self.on_s3:
            return fs.LocalFileSystem()
        from .s3 import connect

        return connect(self.bucket).filesystem

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        from pyarrow import fs

        return self.info().type != fs.FileType.NotFound

    def is_file(self) -> bool:
        return self.info().is_file

    def is_folder(self) -> bool:
        from pyarrow import fs

        return self.info().type == fs.FileType.Directory

    def entries(self, recursive: bool = False) -> list[fs.FileInfo]:
        """The files and folders in this folder, in path order; none if it does not exist."""
        from pyarrow import fs

        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        return sorted(self.filesystem.get_file_info(selector), key=lambda info: info.path)

    def files(self, recursive: bool = False) -> list[Location]:
        return [self.at(info.path) for info in self.entries(recursive) if info.is_file]

    def open(self) -> pa.NativeFile:
        """Open for reading at any offset."""
        return self.filesystem.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open() as source:
            return source.read()

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def read_table(self, columns: list[str] | None = None) -> pa.Table:
        """Read one Parquet file."""
        import pyarrow.parquet as pq

        with self.open() as source:
            return pq.ParquetFile(source).read(columns, use_threads=False)

    def make_folder(self) -> None:
        if not self.on_s3 and not os.path.isdir(self.path):  # S3 has no folders
            self.parent.make_folder()
            os.makedirs(self.path, widest_mode(self.readers, self.parent.path), exist_ok=True)

    def write_bytes(self, content: bytes | memoryview | pa.Buffer) -> None:
        """Write the whole file or leave the old one: a reader never sees a part."""
        with self._s3_stream(self.name) if self.on_s3 else self.writing() as sink:
            sink.write(content)

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """A stream whose content becomes this file only if the block ends well."""
        self.parent.make_folder()
        partial = self.partial()
        try:
            with partial._s3_stream(self.name) if self.on_s3 else partial._create() as sink:
                yield sink
                if not self.on_s3:
                    sink.flush()
                    os.fsync(sink.fileno())
            partial.move_to(self)
        except BaseException as error:
            if (
                isinstance(error, OSError)
                and error.errno
                and error.filename in (None, partial.path)
            ):
                error.filename = str(self)
            with suppress(OSError):
                partial.delete()
            raise

    def _create(self) -> BinaryIO:
        mode = widest_mode(self.readers, self.parent.path) & 0o666
        return open(self.path, "wb", opener=lambda path, flags: os.open(path, flags, mode))

    def _s3_stream(self, final_name: str) -> pa.NativeFile:
        kind = _CONTENT_TYPES.get(posixpath.splitext(final_name)[1].lower())
        metadata = {"Content-Type": kind or "application/octet-stream"}
        return self.filesystem.open_output_stream(self.path, compression=None, metadata=metadata)

    def partial(self) -> Location:
        """A new hidden name beside this file, to write it under."""
        return self.parent / f".{self.name}.{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}"

    def delete_partials(self) -> None:
        """Delete what writers of this file left when they were killed."""
        for file in self.parent.files():
            if file.name.startswith(f".{self.name}.") and file.name.endswith(PARTIAL_SUFFIX):
                file.delete()

    def write_json(self, value: Any, compact: bool = False) -> None:
        self.write_bytes((json.dumps(value, indent=None if compact else 1) + "\n").encode())

    def write_table(self, table: pa.Table, **options: Any) -> None:
        """Write one Parquet file, whole or not at all."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, **options)
        self.write_bytes(sink.getvalue())

    def move_to(self, target: Location) -> None:
        """Move a file over `target`. On S3 this is a copy and then a deletion."""
        target.parent.make_folder()
        if self.on_s3 and self.info().size > _LARGEST_S3_COPY:
            from pyarrow import fs

            s3 = self.filesystem
            fs.copy_files(self.path, target.path, source_filesystem=s3, destination_filesystem=s3)
            self.delete()
        else:
            self.filesystem.move(self.path, target.path)

    def delete(self) -> None:
        """Delete this file, if it is there."""
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path)

    def delete_folder(self) -> None:
        """Delete this folder with all that it holds, if it is there."""
        with suppress(FileNotFoundError):
            if self.on_s3:
                self.filesystem.delete_dir(self.path)
            else:
                shutil.rmtree(self.path)


Address = str | os.PathLike[str] | Location

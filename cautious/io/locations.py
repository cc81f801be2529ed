"""Paths on a local disk or in a cloud, behind one small interface."""

from __future__ import annotations

import json
import os
import posixpath
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import unquote

from ..errors import InputError
from .access import EVERYONE, OWN_GROUP, Readers, readers_of
from .stores import Cloud, Database, Disk, Store

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow import fs

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_CLOUDS = {"s3": "s3", "gs": "gs", "gcs": "gs", "abfs": "abfs", "abfss": "abfs", "az": "abfs"}
_AZURE_HOST = re.compile(r"^[\w$-]+(@(\w+\.(?:dfs|blob)\.[\w.]+))(?=/|$)")
_PASSWORD = re.compile(r"(?is)postgres(ql)?(\+\w+)?://.*:.*@|(^|[\s?&;])(ssl)?password\s*=")
# Ends the hidden name of a file that is still being written.
PARTIAL_SUFFIX = ".partial"


@dataclass(frozen=True, order=True)
class Location:
    """An absolute local path, or `bucket/key` in a cloud.

    It holds no credentials: each process takes them from its own environment. `readers` limits
    who may read what is created here, and passes on to every address that is made from this one.
    """

    path: str
    store: Store = Disk()
    readers: Readers = field(default=EVERYONE, compare=False)

    @classmethod
    def parse(cls, address: str | os.PathLike[str] | Location) -> Location:
        if isinstance(address, Location):
            return address
        text = os.fspath(address)
        if not text:
            raise InputError("A path is empty. Give a file, a folder or a cloud's address.")
        if _PASSWORD.search(unquote(text)):
            raise InputError(
                "An address must hold no password, since it is logged and stored. Put a "
                "database's in PGPASSWORD or ~/.pgpass, and write postgresql://USER@HOST/DB."
            )
        scheme = _SCHEME.match(text)
        if scheme is None:
            return cls(os.path.abspath(os.path.expanduser(text)).replace(os.sep, "/"))
        rest = text[scheme.end() :]
        if scheme[1].lower() == "file":
            return cls.parse(rest)
        if scheme[1].lower() in ("postgresql", "postgres"):
            return cls(rest, Database("postgresql"))
        if (cloud := _CLOUDS.get(scheme[1].lower())) is None:
            raise InputError(
                f"Addresses that start with {scheme[0]} are not supported. "
                "Give a local path, or an s3://, gs://, abfs:// or postgresql:// address."
            )
        host = ""
        if cloud == "abfs" and (account := _AZURE_HOST.match(rest)):
            host, rest = account[2], rest.replace(account[1], "", 1)
        # A bucket's name has neither sign, and a secret key may hold a slash before the "@".
        if re.search("[:@]", rest.partition("/")[0]) or re.search(r"\?[\w-]+=", rest):
            raise InputError(
                f"An address that starts with {scheme[0]} must hold only a bucket and a key. Put "
                "credentials in the cloud's own variables, such as AWS_SECRET_ACCESS_KEY, and a "
                "host in AWS_ENDPOINT_URL."
            )
        if not rest.strip("/"):
            raise InputError(f"{text} names no bucket. Write {scheme[0]}BUCKET/KEY.")
        return cls("/".join(part for part in rest.split("/") if part), Cloud(cloud, host))

    def __str__(self) -> str:
        return self.store.address(self.path)

    def __truediv__(self, name: str) -> Location:
        return self.at(posixpath.join(self.path, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_remote(self) -> bool:
        """Whether each read costs a request."""
        return self.store.is_remote

    @property
    def is_database(self) -> bool:
        return isinstance(self.store, Database)

    @property
    def parent(self) -> Location:
        return self.at(posixpath.dirname(self.path) or self.path)

    def at(self, path: str) -> Location:
        """Another path on the same file system, as in the `FileInfo` of a listing."""
        return Location(path, self.store, self.readers)

    def no_more_readable_than(self, files: Sequence[Location]) -> Location:
        """This address, as a place for what is made from `files`."""
        if self.is_remote:  # a bucket has its own rules
            return self
        readers = readers_of((file.path for file in files if not file.is_remote), self.path)
        if any(file.is_database for file in files):  # it asks for a login, so it is not public
            readers |= OWN_GROUP
        return replace(self, readers=self.readers | readers)

    def contains(self, other: Location) -> bool:
        """Whether `other` is this location or lies under it."""
        if self.store != other.store:
            return False
        return (other.path + "/").startswith(self.path.rstrip("/") + "/")

    @property
    def filesystem(self) -> fs.FileSystem:
        return self.store.filesystem(self.path)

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
        return sorted(self.store.entries(self.path, recursive), key=lambda info: info.path)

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
        self.store.make_folder(self.path, self.readers)

    def write_bytes(self, content: bytes | memoryview | pa.Buffer) -> None:
        """Write the whole file or leave the old one: a reader never sees a part."""
        store, is_whole = self.store, self.store.writes_whole
        with (
            store.create(self.path, self.name, self.readers) if is_whole else self.writing() as sink
        ):
            sink.write(content)

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """A stream whose content becomes this file only if the block ends well."""
        self.parent.make_folder()
        partial = self.partial()
        try:
            with self.store.create(partial.path, self.name, self.readers) as sink:
                yield sink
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
        """Move a file over `target`. In a cloud this is a copy and then a deletion."""
        target.parent.make_folder()
        self.store.move(self.path, target.path)

    def delete(self) -> None:
        """Delete this file, if it is there."""
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path)

    def delete_folder(self) -> None:
        """Delete this folder with all that it holds, if it is there."""
        with suppress(FileNotFoundError):
            self.store.delete_folder(self.path)

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            self.store.delete_if_empty(self.path)


Address = str | os.PathLike[str] | Location

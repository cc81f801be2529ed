"""Tell a file's format from its first bytes, and open it."""

import codecs
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import pyarrow as pa

from ..errors import InputError
from .files import SourceFile

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SMALL_FILE = 1 << 20
_CODECS = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
_CODECS |= {b"BZh%d" % level: "bz2" for level in range(1, 10)}
_FOREIGN = {
    (b"\xd0\xcf\x11\xe0",): "an Excel workbook",
    (b"ARROW1", b"FEA1", b"\xff\xff\xff\xff"): "an Arrow or Feather file",
    (b"ORC\n", b"ORC\0", b"ORC\x11"): "an ORC file",
    (b"Obj\x01",): "an Avro file",
    (b"SQLite format",): "an SQLite database",
    (b"%PDF",): "a PDF file",
    (b"PARE\x15", b"PARE\0"): "an encrypted Parquet file",
    (b"PAR1\x15",): "a compressed Parquet file",
    (b'{"', b"{\n", b"{\r", b'{ "', b"[{", b"[\n", b"[\r"): "a JSON file",
    (b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<html"): "an XML or HTML file",
    (b"version https://git-lfs",): "a Git LFS pointer",
}
_DAMAGE = (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, EOFError)
_PACKING_DAMAGE = (lzma.LZMAError, zlib.error, zipfile.BadZipFile)


@contextmanager
def naming_faults(file: SourceFile) -> Iterator[None]:
    """Turn a failure to read the file into a message that names it."""
    try:
        yield
    except PermissionError:
        raise InputError(f"{file.path} may not be read. Check its permissions.") from None
    except UnicodeError as error:
        raise InputError(
            f"{file.path} cannot be decoded ({error}). If it is whole, give its --encoding."
        ) from None
    except _DAMAGE + _PACKING_DAMAGE as error:
        if isinstance(error, FileNotFoundError):
            file.check_unchanged()
        # Arrow raises OSError for damage too, but only a disk or S3 gives a fault that may pass.
        if getattr(error, "errno", None) or "AWS Error" in str(error):
            raise
        cause = "".join(filter(str.isprintable, str(error).partition("\n")[0]))[:200].rstrip(".")
        raise InputError(
            f"{file.path} is truncated or damaged ({cause}). Write or copy it again."
        ) from None


def open_bytes(file: SourceFile) -> pa.NativeFile:
    """Open for reading at any offset. A small file is fetched at once, in one request."""
    if file.size <= _SMALL_FILE:
        return pa.BufferReader(file.location.read_bytes())
    return file.location.open()


def is_parquet(file: SourceFile, source: pa.NativeFile) -> bool:
    start = source.read_at(5, 0)
    is_text = start[4:].isalnum() or start[4:] in (b",", b";", b"\t", b"_", b" ")  # PAR1,PAR2,...
    if start.startswith(b"PAR1") and not is_text:
        return True
    if start and file.path.lower().endswith((".parquet", ".parq", ".pq")):
        raise InputError(
            f"{file.path} is not a Parquet file, despite its name. Write it again, or rename it "
            "if it is CSV."
        )
    return False


def open_text(file: SourceFile, source: pa.NativeFile, encoding: str | None) -> TextIO:
    """Decompress and decode, by the BOM, else by `encoding`, else as UTF-8 with faults escaped."""
    stream = io.BufferedReader(_decompressed(file, source), 1 << 16)
    start = stream.peek(64)[:64]
    for signatures, kind in _FOREIGN.items():
        if start.startswith(signatures):
            raise foreign_file(file, kind)
    found = json.detect_encoding(start)  # the standard library's test for a BOM and for UTF-16
    if start.startswith(_BOMS):
        encoding = None
    lenient = encoding is None and found.startswith("utf-8")
    return io.TextIOWrapper(stream, encoding or found, "surrogateescape" if lenient else "strict")


def foreign_file(file: SourceFile, kind: str) -> InputError:
    return InputError(
        f"{file.path} is {kind}, and only Parquet, CSV and TSV are read. Save it as one of those, "
        "or leave it out with a glob such as '*.parquet'."
    )


def _decompressed(file: SourceFile, source: pa.NativeFile) -> Any:
    start = source.read_at(6, 0)
    source.seek(0)
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=source, mode="rb")
    if start == b"\xfd7zXZ\0":
        return lzma.LZMAFile(source)
    if start[:4] in _CODECS:
        return pa.CompressedInputStream(source, _CODECS[start[:4]])
    if start.startswith(b"PK\x03\x04"):
        return _only_member(file, zipfile.ZipFile(source))
    return source


def _only_member(file: SourceFile, archive: zipfile.ZipFile) -> Any:
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise foreign_file(file, "an Excel workbook or another office document")
    if len(members) != 1:
        raise foreign_file(file, f"an archive of {len(members)} files")
    try:
        return archive.open(members[0])
    except RuntimeError:
        raise foreign_file(file, "an archive with a password or an unusual compression") from None

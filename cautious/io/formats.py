"""Tell a file's format from its first bytes, and open it."""

import codecs
import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
from xopen import xopen

from ..errors import InputError, quote
from .arrow import FILE_SIGNATURE, STREAM_SIGNATURE, ArrowTable, OrcTable
from .delta import DeltaFile
from .files import SourceFile
from .json_lines import JsonLinesTable
from .lines import Lines
from .options import TextOptions
from .parquet import ParquetTable
from .stored import StoredTable
from .text import TextTable

SMALL_FILE_BYTES = 1 << 17
_REQUEST_BYTES = 8 << 20
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ZIP, _LZ4, _OLD_EXCEL = b"PK\x03\x04", b"\x04\x22\x4d\x18", b"\xd0\xcf\x11\xe0"
_PARQUET = re.compile(rb"PAR1(?![\w,;\t ])")  # unlike the header PAR1,PAR2
_JSON_LINES = re.compile(r'(?:\s|(?:#|//|```).*)*+\{ *["}]')  # perhaps under a comment
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
_CLOUD_FAULT = re.compile("AWS Error|Azure Error|google::cloud")
_FOREIGN = {
    ("FEA1",): "a Feather file of version 1",
    ("Obj\x01",): "an Avro file",
    ("SQLite format",): "an SQLite database",
    ("%PDF",): "a PDF file",
    ("PARE\x15", "PARE\0"): "an encrypted Parquet file",
    ("PAR1\x15",): "a compressed Parquet file",
    ("{\n", "{\r", "[{", "[\n", "[\r"): "a JSON file that has not one object on each line",
    ("<?xml", "<!DOCTYPE", "<!doctype", "<html"): "an XML or HTML file",
    ("version https://git-lfs",): "a Git LFS pointer",
}
# Each decompressor has an error class of its own, with no base in common.
_DECOMPRESSORS = ("zlib", "lzma", "zipfile", "zstd", "isal", "igzip")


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
    except pa.ArrowNotImplementedError as error:
        raise InputError(
            f"{file.path} has a type or an encoding that Arrow cannot read ({_cause(error)}). "
            "Write it again without that."
        ) from None
    except Exception as error:
        if isinstance(error, FileNotFoundError):
            file.check_unchanged()
        # Arrow raises OSError for damage too, but only a disk or a cloud gives a transient fault.
        if (
            getattr(error, "errno", None)
            or _CLOUD_FAULT.search(str(error))
            or not _is_damage(error)
        ):
            raise
        raise InputError(
            f"{file.path} is truncated or damaged ({_cause(error)}). Write or copy it again."
        ) from None


def open_bytes(file: SourceFile) -> pa.NativeFile:
    """Open for reading at any offset. A small file is fetched at once, in one request."""
    if file.size <= SMALL_FILE_BYTES:
        return pa.BufferReader(file.location.read_bytes())
    return file.location.open()


def open_stored(
    file: SourceFile, source: pa.NativeFile, options: TextOptions, expected: Sequence[str]
) -> StoredTable:
    """The reader for the file's format."""
    start = source.read_at(8, 0)
    if _PARQUET.match(start):
        parquet = ParquetTable(file, source)
        return DeltaFile(parquet, file.delta) if file.delta else parquet
    if start and file.path.lower().endswith((".parquet", ".parq", ".pq")):
        raise InputError(
            f"{file.path} is not a Parquet file, despite its name. Write it again, or rename it "
            "if it is CSV."
        )
    if start.startswith((FILE_SIGNATURE, STREAM_SIGNATURE)):
        return ArrowTable(file, source, is_stream=start != FILE_SIGNATURE)
    if start.startswith(b"ORC") and b"\0" in source.read_at(1024, 0):  # unlike the header ORCID
        return OrcTable(file, source)
    if start.startswith(_OLD_EXCEL) or (start.startswith(_ZIP) and _is_office_archive(source)):
        from .excel import ExcelTable

        return ExcelTable(file, source.read_at(file.size, 0), options, expected)
    lines, text = _open_lines(file, source, start, options.encoding)
    if _JSON_LINES.match(text):
        return JsonLinesTable(
            file, lines, lambda: _open_lines(file, source, start, options.encoding)[0]
        )
    return TextTable(file, lines, options, expected)


def _open_lines(
    file: SourceFile, source: pa.NativeFile, start: bytes, encoding: str | None
) -> tuple[Lines, str]:
    """Decompress, and decode by the BOM, else by `encoding`. Returns the first characters too."""
    stream = io.BufferedReader(_decompressed(file, source, start), 1 << 16)
    head = stream.peek(4096)[:4096]
    unicode = json.detect_encoding(head) if head.strip(b"\0") else "utf-8"  # with a BOM or without
    if head.startswith(_BOMS) or (encoding is None and unicode != "utf-8"):
        encoding = unicode
    text = head.decode(encoding or "utf-8", "replace").rstrip("\0")
    for signatures, kind in _FOREIGN.items():
        if text.startswith(signatures):
            raise _foreign_file(file, kind)
    if len(_CONTROL.findall(text)) > max(len(text) / 20, 2):
        raise _foreign_file(file, "a binary file")
    return Lines(stream, encoding, file.path), text


def _decompressed(file: SourceFile, source: pa.NativeFile, start: bytes) -> Any:
    # A view of its own, since closing a reader closes what is under it.
    view = source if start.startswith(_ZIP) else source.get_stream(0, file.size)
    packed: IO[bytes] = io.BufferedReader(view, max(min(file.size, _REQUEST_BYTES), 64))
    if start.startswith(_LZ4):  # xopen knows gzip, bzip2, xz and zstd, but neither lz4 nor zip
        return pa.CompressedInputStream(packed, "lz4")
    if not start.startswith(_ZIP):
        return xopen(packed, "rb", threads=0)
    archive = zipfile.ZipFile(packed)
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1:
        raise _foreign_file(file, f"an archive of {len(members)} files")
    try:
        return archive.open(members[0])
    except RuntimeError:
        raise _foreign_file(file, "an archive with a password or an unusual compression") from None


def _is_office_archive(source: pa.NativeFile) -> bool:
    return bool({"[Content_Types].xml", "mimetype"} & set(zipfile.ZipFile(source).namelist()))


def _foreign_file(file: SourceFile, kind: str) -> InputError:
    return InputError(
        f"{file.path} is {kind}, which cannot be read. Save it as Parquet, CSV, JSON Lines, Excel, "
        "Arrow or ORC, or leave it out with a glob such as '*.parquet'."
    )


def _is_damage(error: Exception) -> bool:
    if isinstance(error, pa.ArrowInvalid | OSError | EOFError):
        return True
    return any(name in type(error).__module__ for name in _DECOMPRESSORS)


def _cause(error: Exception) -> str:
    return quote(str(error).partition("\n")[0].rstrip("."), 200)

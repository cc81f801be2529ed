"""Bytes to lines of bounded length, with their line ends as written."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from ..errors import InputError

MAX_LINE_LENGTH = 4_000_000
BLOCK_BYTES = MAX_LINE_LENGTH
CUT = "ends in mid-row"

_ZEROS = re.compile("\0{512,}")  # a disk's sector, and more than pads any cell
_DETECTED_LINES = 2_000
# A name or two, such as Genève, fit several encodings about as well. Most such files are Western.
_PRIOR_ODDS = {"Windows-1252": 2}


class Lines:
    """Reads a stream by the line or by the block. Both give "" at the end.

    With no `encoding` the stream is UTF-8, or else what chardet takes it for. `incomplete` has the
    signs, so far, that it is not whole.
    """

    def __init__(self, stream: IO[bytes], encoding: str | None, where: str) -> None:
        self.where = where
        self.warnings: list[str] = []
        self.incomplete: set[str] = set()
        self._blocks = self._whole_lines(self._decoded(stream, encoding))
        self._begun = io.StringIO()

    def line(self) -> str:
        if line := self._begun.readline():
            return line
        self._begun = io.StringIO(self.block(), newline="")
        return self._begun.readline()

    def block(self) -> str:
        """The next run of whole lines."""
        return self._begun.read() or next(self._blocks, "")

    def _whole_lines(self, chunks: Iterator[str]) -> Iterator[str]:
        rest = ""
        for chunk in chunks:
            text = rest + chunk
            if "\0" in text and _ZEROS.search(text):
                self.incomplete.add("is padded with zero bytes")
                text = _ZEROS.sub("", text)
            if len(text) > MAX_LINE_LENGTH and not re.search("[\r\n]", text[: MAX_LINE_LENGTH + 1]):
                raise InputError(
                    f"{self.where} has a line of more than {MAX_LINE_LENGTH:,} characters, which "
                    "is the limit. If it is a table, save it as Parquet."
                )
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1  # "\n" may follow a last "\r"
            rest = text[end:]
            if end:
                yield text[:end]
        if rest.endswith("\0\0"):
            self.incomplete.add("is padded with zero bytes")
        if rest := rest.rstrip("\0"):
            yield rest

    def _decoded(self, stream: IO[bytes], encoding: str | None) -> Iterator[str]:
        # The first byte that is no ASCII may come on any line, and the encoding is open until then.
        decoder, is_open = codecs.getincrementaldecoder(encoding or "utf-8")(), encoding is None
        for chunk in chain(iter(lambda: stream.read(BLOCK_BYTES), b""), [b""]):
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                if is_open and not _is_mostly_utf8(error.object):
                    decoder = codecs.getincrementaldecoder(self._detect(error.object))("replace")
                    text = decoder.decode(error.object)
                elif error.object[error.end :].strip(b"\0") or error.reason == "invalid start byte":
                    raise
                else:  # the last character is not whole
                    self.incomplete.add(CUT)
                    yield error.object[: error.start].decode(error.encoding)
                    return
            is_open = is_open and text.isascii()
            yield text

    def _detect(self, content: bytes) -> str:
        """Judges the first line and the distinct cells that are no ASCII: numbers only mislead."""
        import chardet

        first, *lines = content.splitlines()
        sample = b"\t".join([line for line in lines if not line.isascii()][:_DETECTED_LINES])
        cells = {cell: None for cell in re.split(rb'[,;\t"\0]', sample) if not cell.isascii()}
        guesses = chardet.detect_all(
            b" ".join([first.strip(b"\0"), *cells]),
            ignore_threshold=True,
            prefer_superset=True,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
        )
        best = max(guesses, key=lambda g: g["confidence"] * _PRIOR_ODDS.get(g["encoding"] or "", 1))
        encoding = best["encoding"] or "Windows-1252"
        self.warnings.append(
            f"{self.where} is not UTF-8, and is read as {encoding}. "
            "If it has another encoding, give that with --encoding."
        )
        return encoding


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode(errors="replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))

"""Decoded lines of bounded length, with their line ends as written."""

from typing import TextIO

from ..errors import InputError

MAX_LINE_LENGTH = 4_000_000
BLOCK_LENGTH = MAX_LINE_LENGTH

# A detector such as charset-normalizer judges a sample, but the first byte that is no UTF-8 may
# come on any line. So such bytes are escaped, and this is what Windows-1252 means by each.
_WINDOWS_1252 = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(128, 256)}


class Lines:
    """Reads a stream by the line or by the block. Both give "" at the end."""

    def __init__(self, stream: TextIO, where: str) -> None:
        self.warnings: list[str] = []
        self._stream, self._where = stream, where

    def line(self, begun: int = 0) -> str:
        """The next line, or the rest of one of which `begun` characters are read."""
        line = self._stream.readline(MAX_LINE_LENGTH + 2 - begun)
        if begun + len(line.rstrip("\r\n")) > MAX_LINE_LENGTH:
            raise InputError(
                f"{self._where} has a line of more than {MAX_LINE_LENGTH:,} characters, which is "
                "the limit. If it is a table, save it as Parquet."
            )
        return self._decoded(line)

    def block(self) -> str:
        """The next run of whole lines."""
        block = self._stream.read(BLOCK_LENGTH)
        begun = len(block) - max(block.rfind("\n"), block.rfind("\r")) - 1
        return self._decoded(block) + self.line(begun)

    def _decoded(self, text: str) -> str:
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                self.warnings = [
                    f"{self._where} is not UTF-8, so it is read as Windows-1252. "
                    "If it has another encoding, give that with --encoding."
                ]
                return text.translate(_WINDOWS_1252)
        return text

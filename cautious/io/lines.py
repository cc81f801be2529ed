"""Decoded lines of bounded length."""

from typing import TextIO

from ..errors import InputError

MAX_LINE_LENGTH = 4_000_000
BLOCK_LENGTH = MAX_LINE_LENGTH

# What Windows-1252 means by each byte that UTF-8 decoding had to escape.
_WINDOWS_1252 = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(128, 256)}


class Lines:
    """Reads a stream by the line or by the block. Both give "" at the end."""

    def __init__(self, stream: TextIO, where: str) -> None:
        self.used_windows_1252 = False
        self._stream, self._where = stream, where

    def line(self, begun: int = 0) -> str:
        """The next line, or the rest of one of which `begun` characters are read."""
        line = self._stream.readline(MAX_LINE_LENGTH + 1 - begun)
        if begun + len(line.removesuffix("\n")) > MAX_LINE_LENGTH:
            raise InputError(
                f"{self._where} has a line of more than {MAX_LINE_LENGTH:,} characters, which is "
                "the limit. If it is a table, save it as Parquet."
            )
        return self._decoded(line)

    def block(self) -> str:
        """The next run of whole lines."""
        block = self._stream.read(BLOCK_LENGTH)
        return self._decoded(block) + self.line(begun=len(block) - block.rfind("\n") - 1)

    def _decoded(self, text: str) -> str:
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                self.used_windows_1252 = True
                return text.translate(_WINDOWS_1252)
        return text

"""The options that settle what a text file does not tell about itself."""

import io
from dataclasses import asdict, dataclass

from ..errors import InputError

SPACES = " "  # as a delimiter: any run of spaces and tabs
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES}


@dataclass(frozen=True)
class TextOptions:
    """How to read CSV, TSV and workbooks. Whatever is None is found from each file."""

    no_header: bool = False
    skip_rows: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None  # a name, or a number from 1

    def to_json(self) -> dict[str, bool | int | str | None]:
        """A run's id comes from this, so an unset `sheet` must leave earlier ids as they are."""
        return {k: v for k, v in asdict(self).items() if k != "sheet" or v is not None}

    def __post_init__(self) -> None:
        if self.sheet is not None:
            object.__setattr__(self, "sheet", str(self.sheet))
        if self.delimiter in _DELIMITER_NAMES:
            object.__setattr__(self, "delimiter", _DELIMITER_NAMES[self.delimiter])
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(
                f"--delimiter cannot be {self.delimiter!r}. Give one character other than a quote, "
                "or the word tab or space."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except LookupError:
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown. Give a name such as utf-8, utf-16, "
                    "cp1250 or shift_jis."
                ) from None

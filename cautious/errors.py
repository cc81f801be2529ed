"""The failures and warnings that are meant for the user, as opposed to bugs."""

import re
from collections.abc import Sequence

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|“.*?”(?![\w”]))"""
_NAMES_OR_CELL = re.compile(
    rf"(?P<names>(?:\bcolumns?|did you mean|--[a-z-]+) {_QUOTED}(?:(?:,| and| or) {_QUOTED})*)"
    rf"|(?<!\w){_QUOTED}",
    re.IGNORECASE,
)


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy; a retry cannot help."""


class GateError(RuntimeError):
    """The results are written, but they failed a check that the user asked for."""


class CautiousWarning(UserWarning):
    """Something in the data that the user should look at."""


class CellsWarning(CautiousWarning):
    """It shows values of the user's data without quotes, so it must stay on the terminal."""


def quote(cell: object, limit: int = 60) -> str:
    """A cell or a name, short and harmless enough for a message."""
    text = str(cell)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def quote_all(cells: Sequence[object], limit: int = 8) -> str:
    more = f" and {len(cells) - limit:,} more" if len(cells) > limit else ""
    return ", ".join(quote(cell) for cell in cells[:limit]) + more


def without_cells(message: str) -> str:
    """The message as it may leave the terminal and the result folder: for Prefect, or an alert.

    Messages put users' text in quotes. All of it is blanked, but for names that follow the word
    "column" or an option, so a careless message loses a name and never leaks a value.
    """
    return _NAMES_OR_CELL.sub(lambda found: found["names"] or "'…'", message)


def cause_without_cells(error: BaseException) -> str:
    """Likewise for an error. Another library's may show data in any form, so it gives its type."""
    if isinstance(error, OSError) and error.errno:  # the system's own words, and a path
        return str(error)
    if isinstance(error, InputError | GateError | OSError):
        return without_cells(str(error))
    return f"{type(error).__name__}. Run the same command in a terminal to see its message."

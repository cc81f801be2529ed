"""The failures and warnings that are meant for the user, as opposed to bugs."""

from collections.abc import Sequence


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy; a retry cannot help."""


class GateError(RuntimeError):
    """The results are written, but they failed a check that the user asked for."""


class CautiousWarning(UserWarning):
    """Something in the data that the user should look at."""


def quote(cell: object, limit: int = 60) -> str:
    """A cell or a name, short and harmless enough for a message."""
    text = str(cell)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def quote_all(cells: Sequence[object], limit: int = 8) -> str:
    more = f" and {len(cells) - limit:,} more" if len(cells) > limit else ""
    return ", ".join(quote(cell) for cell in cells[:limit]) + more

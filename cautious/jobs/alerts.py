"""One message for a night that went wrong, to the Apprise addresses in `CAUTIOUS_NOTIFY`."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from ..errors import GateError, cause_without_cells
from ..progress import say

VARIABLE = "CAUTIOUS_NOTIFY"
_is_muted = ContextVar("is_muted", default=False)


@contextmanager
def muted() -> Iterator[None]:
    """For nights that are only replayed."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


@contextmanager
def alerting(subject: str) -> Iterator[None]:
    """Send an alert if the block fails. Of nested blocks, only the innermost does."""
    try:
        yield
    except Exception as error:
        if not getattr(error, "was_alerted", False) and not _is_muted.get():
            error.was_alerted = True  # type: ignore[attr-defined]
            what = "failed a gate" if isinstance(error, GateError) else "failed"
            send_alert(f"{subject} {what}", cause_without_cells(error))
        raise


def send_alert(title: str, body: str) -> None:
    """Never raises, and never shows an address, since those hold secrets."""
    if not (addresses := os.environ.get(VARIABLE, "").strip()):
        return
    with suppress(Exception):
        import apprise

        logging.getLogger("apprise").disabled = True  # it would show a mistyped address
        sender = apprise.Apprise()
        all_are_valid = sender.add(addresses)
        kind, form = apprise.NotifyType.FAILURE, apprise.NotifyFormat.TEXT
        if sender.notify(body or title, f"cautious: {title}", kind, form) and all_are_valid:
            return
    say(f"The alert did not reach every address in {VARIABLE}. Try each with `apprise -vv`.")

"""Jobs that another job runs on past or made-up nights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..errors import GateError
from ..progress import Supervisor, supervised_by, warn
from .alerts import muted


class _Quiet(Supervisor):
    def __init__(self, hear_warning: Callable[[str], None]) -> None:
        self._hear_warning = hear_warning

    def say(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        self._hear_warning(message)


@contextmanager
def quietly(tell_warnings: bool = False) -> Iterator[None]:
    """A replayed job tells nobody of itself, and a gate that it fails is a finding and no error."""
    heard: list[str] = []
    with supervised_by(_Quiet(heard.append)), muted(), suppress(GateError):
        yield
    for message in heard * tell_warnings:
        warn(message)

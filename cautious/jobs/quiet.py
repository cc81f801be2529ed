"""Jobs that another job runs on past or made-up nights."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..errors import GateError
from ..progress import Supervisor, supervised_by, warn
from .alerts import muted


class _Quiet(Supervisor):
    def __init__(self) -> None:
        self.warnings: list[str] = []

    def say(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        self.warnings.append(message)


@contextmanager
def quietly(tell_warnings: bool = False) -> Iterator[None]:
    """A replayed job tells nobody of itself, and a gate that it fails is a finding and no error."""
    with supervised_by(quiet := _Quiet()), muted(), suppress(GateError):
        yield
    for message in quiet.warnings * tell_warnings:
        warn(message)

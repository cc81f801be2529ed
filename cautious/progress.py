"""How a job tells whoever started it what it is doing.

A job calls `step`, `progress`, `say` and `show`. The command line and the flows each install a
`Supervisor` that turns these into a progress bar or into Prefect tasks and artifacts.
"""

import logging
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, ParamSpec, TypeVar

from .errors import CautiousWarning

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Advance = Callable[[int], None]

SECONDS_BETWEEN_LINES = 10


@dataclass(frozen=True)
class Table:
    """Text for people. Without a header, each row is a name and its value.

    A table that `holds_cells` of the user's data, without quotes, is shown on a terminal only.
    """

    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    holds_cells: bool = False

    def text(self) -> str:
        lines = [self.header, *self.rows] if self.header else self.rows
        return "\n".join([self.title, *("  ".join(line) for line in lines)])


class Supervisor:
    """Runs each step once, and reports to the `cautious` logger."""

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        return work()

    def say(self, message: str) -> None:
        logging.getLogger("cautious").info(message)

    def warn(self, message: str) -> None:
        logging.getLogger("cautious").warning(message)

    def show(self, table: Table) -> None:
        self.say(table.text())

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:
        def tell(done: int) -> None:
            self.say(f"{title}: {done:,} of {total:,} ({done / max(total, 1):.0%})")

        yield throttled(tell, total)


_current: ContextVar[Supervisor | None] = ContextVar("supervisor", default=None)


def installed_supervisor() -> Supervisor | None:
    return _current.get()


def _supervisor() -> Supervisor:
    return _current.get() or Supervisor()


@contextmanager
def supervised_by(supervisor: Supervisor) -> Iterator[None]:
    """Send the reports of the jobs in this block, and their warnings, to `supervisor`."""
    token = _current.set(supervisor)
    try:
        with warnings.catch_warnings():
            show_other = warnings.showwarning
            seen: set[str] = set()

            def show_warning(
                message: Any, category: type[Warning], *rest: Any, **more: Any
            ) -> None:
                if not issubclass(category, CautiousWarning):
                    show_other(message, category, *rest, **more)
                elif str(message) not in seen:
                    seen.add(str(message))
                    supervisor.warn(str(message))

            warnings.simplefilter("always", CautiousWarning)
            warnings.showwarning = show_warning  # type: ignore[assignment]
            yield
    finally:
        _current.reset(token)


def step(
    name: str,
    function: Callable[Arguments, Result],
    /,
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result:
    """Run one step of a job. A flow repeats it after a passing fault, so that must be safe."""
    return _supervisor().step(name, partial(function, *args, **kwargs))


def progress(title: str, total: int) -> AbstractContextManager[Advance]:
    """Yield a function to call with each amount of work that gets done."""
    return _supervisor().progress(title, total)


def say(message: str) -> None:
    _supervisor().say(message)


def warn(message: str) -> None:
    warnings.warn(message, CautiousWarning, stacklevel=3)


def show(table: Table) -> None:
    _supervisor().show(table)


def throttled(tell: Callable[[int], None], total: int) -> Advance:
    """Add up amounts, and tell the sum now and then, and at the end."""
    done, last = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last
        done += amount
        if amount and (done >= total or time.monotonic() - last >= SECONDS_BETWEEN_LINES):
            last = time.monotonic()
            tell(done)

    return advance

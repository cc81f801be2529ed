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
from datetime import timedelta
from functools import partial
from typing import Any, ParamSpec, TypeVar

from .errors import CautiousWarning, CellsWarning

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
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

    def warn_of_cells(self, message: str) -> None:
        self.warn(message)

    def show(self, table: Table) -> None:
        self.say(table.text())

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:
        started = time.monotonic()

        def tell(done: int) -> None:
            left = timedelta(seconds=round((time.monotonic() - started) * (total - done) / done))
            rest = f", about {left} left" if done < total else ""
            self.say(f"{title}: {done:,} of {total:,} ({done / max(total, 1):.0%}){rest}")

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
                    has_cells = issubclass(category, CellsWarning)
                    (supervisor.warn_of_cells if has_cells else supervisor.warn)(str(message))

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
    bar = _shared_bar.get()
    return _supervisor().progress(title, total) if bar is None else bar.stretch(total)


@dataclass
class _SharedBar:
    """One bar for work whose steps are found on the way. Positions run from 0 to 100."""

    advance: Advance
    done: float = 0.0
    end: float = 100.0  # of the `part` that is under way
    n_stretches: int = 2  # Each takes this part of what is left, as more may follow.

    def move_to(self, position: float) -> None:
        self.advance(round(position) - round(self.done))
        self.done = position

    @contextmanager
    def stretch(self, total: int) -> Iterator[Advance]:
        each = (self.end - self.done) / self.n_stretches / max(total, 1)
        token = _shared_bar.set(None)  # The tasks' own parts must not move the bar too.
        try:
            yield lambda amount: self.move_to(self.done + amount * each)
        finally:
            _shared_bar.reset(token)


_shared_bar: ContextVar[_SharedBar | None] = ContextVar("shared bar", default=None)


@contextmanager
def one_bar(title: str) -> Iterator[None]:
    """Show all `progress` in this block as one bar, which `part` and `in_turn` divide."""
    with _supervisor().progress(title, 100) as advance:
        token = _shared_bar.set(bar := _SharedBar(advance))
        try:
            yield
        finally:
            _shared_bar.reset(token)
        bar.move_to(100)


@contextmanager
def part(share: float, n_stretches: int = 2) -> Iterator[None]:
    """This block is that share of the work that is left, unless it shows no `progress` at all."""
    if (bar := _shared_bar.get()) is None:
        yield
        return
    start, outer = bar.done, (bar.end, bar.n_stretches)
    bar.end, bar.n_stretches = start + share * (bar.end - start), n_stretches
    try:
        yield
        if bar.done > start:
            bar.move_to(bar.end)
    finally:
        bar.end, bar.n_stretches = outer


def in_turn(items: Sequence[Item], share: float) -> Iterator[Item]:
    """The items, each as an equal `part` of that share."""
    with part(share):
        for at, item in enumerate(items):
            with part(1 / (len(items) - at)):
                yield item


def say(message: str) -> None:
    _supervisor().say(message)


def warn(message: str, category: type[CautiousWarning] = CautiousWarning) -> None:
    warnings.warn(message, category, stacklevel=3)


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

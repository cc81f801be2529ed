"""What a command prints: bars on a terminal, plain lines in a log, and tables at the end."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table as RichTable
from rich.text import Text

from cautious.progress import Advance, Supervisor, Table

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def escaped(text: str, style: str = "") -> Text:
    """Users' text, safe from being read as markup or as a terminal's escape codes."""
    return Text(_CONTROL_CHARACTERS.sub(lambda found: repr(found[0])[1:-1], text), style=style)


class ConsoleSupervisor(Supervisor):
    """Results go to standard output, and all else to standard error."""

    def __init__(self) -> None:
        self._results = Console(highlight=False)
        self._notes = Console(highlight=False, stderr=True)
        if not self._results.is_terminal:
            self._results.width = 10_000  # a log wraps no line

    def say(self, message: str) -> None:
        stamp = "" if self._notes.is_terminal else time.strftime("%H:%M:%S ")
        self._notes.print(escaped(stamp + message), soft_wrap=True)

    def warn(self, message: str) -> None:
        self._notes.print(escaped(f"Warning: {message}", "yellow"), soft_wrap=True)

    def fail(self, message: str) -> None:
        self._notes.print(escaped(f"Error: {message}", "red"), soft_wrap=True)

    def show(self, table: Table) -> None:
        shown = RichTable(
            box=box.SIMPLE_HEAD if table.header else None,
            show_header=bool(table.header),
            show_edge=False,
        )
        for name in table.header or [""] * max(map(len, table.rows), default=0):
            shown.add_column(escaped(name), overflow="fold")
        for row in table.rows:
            shown.add_row(*map(escaped, row))
        self._results.print()
        self._results.print(escaped(table.title, "bold"), soft_wrap=True)
        for line in self._results.render_lines(shown, pad=False):
            text = Text.assemble(*((part.text, part.style or "") for part in line))
            text.rstrip()
            self._results.print(text)

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:
        if not self._notes.is_terminal:
            with super().progress(title, total) as advance:
                yield advance
            return
        columns = (
            TextColumn("{task.description:30}", markup=False),
            BarColumn(20),
            TextColumn("{task.completed:,.0f} of {task.total:,}"),
            TimeRemainingColumn(elapsed_when_finished=True),
        )
        with Progress(*columns, console=self._notes, refresh_per_second=4) as bars:
            bar = bars.add_task(title, total=total)
            yield lambda amount: bars.advance(bar, amount)

"""What a flow run tells the Prefect server: steps as tasks, progress and tables as artifacts.

Others can read that server, so all text passes `without_cells` on its way there.
"""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from prefect import get_run_logger, task
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, get_current_settings, temporary_settings

from cautious.cluster.faults import is_transient
from cautious.errors import GateError, InputError, cause_without_cells, without_cells
from cautious.progress import Advance, Result, Supervisor, Table, throttled

RETRIES = 2
RETRY_DELAY_SECONDS = [10.0, 30.0]


def in_sight_of_prefect(work: Callable[[], Result], outcome: Future[Result]) -> Result:
    """Do `work`, and put its end in `outcome`. Prefect gets a copy of an error, without cells."""
    try:
        outcome.set_result(work())
    except Exception as error:
        outcome.set_exception(error)
    if (failure := outcome.exception()) is None:
        return outcome.result()
    kinds = (InputError, GateError, OSError)
    kind = next((kind for kind in kinds if isinstance(failure, kind)), RuntimeError)
    # Raised outside `except`, so that the copy has no link to the original.
    raise kind(cause_without_cells(failure)).with_traceback(failure.__traceback__)


class FlowSupervisor(Supervisor):
    """Reports to the flow run, and in full to the `console` of a command that started it."""

    def __init__(self, flow_name: str, console: Supervisor | None) -> None:
        self._flow_name, self._console = flow_name, console
        self._summarised = False
        self._logger = get_run_logger()

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        attempts: list[Future[Result]] = []

        # The task takes no arguments, or Prefect would search all the data for futures.
        def attempt() -> None:
            attempts.append(Future())
            in_sight_of_prefect(work, attempts[-1])

        def may_pass(*_: object) -> bool:
            error = attempts[-1].exception(timeout=0)
            if error is None or not is_transient(error):
                return False
            self.warn(f"A fault that may pass stopped the step {name}: {error}")
            return True

        settings = get_current_settings().tasks
        chosen = "default_retries" in settings.model_fields_set
        delays: Any = settings.default_retry_delay_seconds or RETRY_DELAY_SECONDS
        as_task = task(
            name=name,
            task_run_name=name,
            retries=settings.default_retries if chosen else RETRIES,
            retry_delay_seconds=delays,
            retry_condition_fn=may_pass,
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        try:
            as_task(attempt)()
        except Exception:
            if not attempts:
                raise
        return attempts[-1].result(timeout=0)

    def say(self, message: str) -> None:
        self._logger.info(without_cells(message))
        if self._console:
            self._console.say(message)

    def warn(self, message: str) -> None:
        self._logger.warning(without_cells(message))
        if self._console:
            self._console.warn(message)

    def warn_of_cells(self, message: str) -> None:
        if self._console:
            self._console.warn(message)

    def show(self, table: Table) -> None:
        if self._console:
            self._console.show(table)
        if table.holds_cells:
            return
        self._logger.info(without_cells(table.text()))
        with _optional():
            key = f"{self._flow_name}-summary" if not self._summarised else None
            create_markdown_artifact(_markdown(table), key=key, description=_escaped(table.title))
        self._summarised = True

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:
        artifact: Any = None
        shown = without_cells(title)
        with _optional():
            artifact = create_progress_artifact(0.0, description=shown)

        def tell(done: int) -> None:
            self._logger.info(f"{shown}: {done:,} of {total:,}")
            with _optional():
                if artifact:
                    update_progress_artifact(artifact, min(100.0, 100 * done / max(total, 1)))

        report = throttled(tell, total)
        if self._console is None:
            yield report
            return
        with self._console.progress(title, total) as draw:

            def advance(amount: int) -> None:
                draw(amount)
                report(amount)

            yield advance


@contextmanager
def _optional() -> Iterator[None]:
    """A night waits for no artifact that the server will not take."""
    with suppress(Exception), temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
        yield


def _markdown(table: Table) -> str:
    header = table.header or ("", "")
    lines = [
        map(_escaped, header),
        ("---" for _ in header),
        *(map(_escaped, r) for r in table.rows),
    ]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in lines)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#!])", r"\\\1", " ".join(without_cells(text).split()))

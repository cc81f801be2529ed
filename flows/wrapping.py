"""A job as a Prefect flow: its steps become tasks, and its progress and tables artifacts."""

import datetime
import inspect
import os
import re
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect import Flow, flow, get_run_logger, task
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings

from cautious.cluster.faults import is_transient
from cautious.errors import InputError
from cautious.jobs.options.base import Options, set_signature
from cautious.progress import (
    Advance,
    Result,
    Supervisor,
    Table,
    installed_supervisor,
    supervised_by,
    throttled,
)

from .launch import PARAMETER_NAMES

RETRIES = 2
RETRY_DELAY_SECONDS = [10.0, 30.0]
# Live objects cannot be the parameters of a deployment.
_PYTHON_ONLY = ("client",)
_OPTION_NAMES = {parameter: option for option, parameter in PARAMETER_NAMES.items()}


def flow_of(job: Callable[..., Any], name: str, **types: Any) -> Flow[..., Any]:
    """The flow `name`, for the module `name` beside this one, with the job's options as parameters.

    `types` replaces annotations that have no form in JSON.
    """

    declaration: type[Options] = job.options  # type: ignore[attr-defined]

    def run(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        options = {_OPTION_NAMES.get(key, key): value for key, value in given.items()}
        if (deployed := _deployed_run()) is not None:
            _refuse_relative_paths(declaration.paths(options))
            if "day" in signature.parameters and not options.get("day"):
                options["day"] = _planned_day(deployed)
        with supervised_by(FlowSupervisor(name, installed_supervisor())):
            return job(**declaration.with_full_paths(options))

    hints = {**typing.get_type_hints(job, localns={"Client": Any}), **types}
    signature = inspect.Signature(
        [
            parameter.replace(
                name=PARAMETER_NAMES.get(parameter.name, parameter.name),
                annotation=_in_json(hints[parameter.name]),
            )
            for parameter in inspect.signature(job).parameters.values()
            if parameter.name not in _PYTHON_ONLY
        ]
    )
    set_signature(run, signature)
    run.__name__ = run.__qualname__ = name
    run.__module__, run.__doc__ = f"{__package__}.{name}", inspect.getdoc(job)
    return flow(name=name, persist_result=False)(run)


def _in_json(annotation: Any) -> Any:
    """A flow takes a path as text, or from Python as a `Path`."""
    members = typing.get_args(annotation)
    if os.PathLike[str] not in members:
        return annotation
    return reduce(or_, (Path if member == os.PathLike[str] else member for member in members))


class FlowSupervisor(Supervisor):
    """Reports to the flow run, and also to the `console` of a command that started it."""

    def __init__(self, flow_name: str, console: Supervisor | None) -> None:
        self._flow_name, self._console = flow_name, console
        self._summarised = False
        self._logger = get_run_logger()

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        # The task takes no arguments, or Prefect would search all the data for futures.
        def attempt() -> Result:
            try:
                return work()
            except OSError as error:
                if is_transient(error):
                    self.warn(f"The step '{name}' met a fault that may pass: {error}")
                raise

        settings = get_current_settings().tasks
        chosen = "default_retries" in settings.model_fields_set
        delays: Any = settings.default_retry_delay_seconds or RETRY_DELAY_SECONDS
        as_task = task(
            name=name,
            task_run_name=name,
            retries=settings.default_retries if chosen else RETRIES,
            retry_delay_seconds=delays,
            retry_condition_fn=_may_pass,
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        return as_task(attempt)()

    def say(self, message: str) -> None:
        self._logger.info(message)
        if self._console:
            self._console.say(message)

    def warn(self, message: str) -> None:
        self._logger.warning(message)
        if self._console:
            self._console.warn(message)

    def show(self, table: Table) -> None:
        if self._console:
            self._console.show(table)
        self._logger.info(table.text())
        with _optional():
            key = f"{self._flow_name}-summary" if not self._summarised else None
            create_markdown_artifact(_markdown(table), key=key, description=_escaped(table.title))
        self._summarised = True

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:
        artifact: Any = None
        with _optional():
            artifact = create_progress_artifact(0.0, description=title)

        def tell(done: int) -> None:
            self._logger.info(f"{title}: {done:,} of {total:,}")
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


def _optional() -> suppress:
    """A night's result matters more than an artifact that the server would not take."""
    return suppress(Exception)


def _may_pass(task: Any, task_run: Any, state: Any) -> bool:
    error = state.result(raise_on_failure=False)
    return isinstance(error, BaseException) and is_transient(error)


def _markdown(table: Table) -> str:
    header = table.header or ("", "")
    lines = [
        map(_escaped, header),
        ("---" for _ in header),
        *(map(_escaped, r) for r in table.rows),
    ]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in lines)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#!])", r"\\\1", " ".join(text.split()))


def _deployed_run() -> Any:
    context = FlowRunContext.get()
    run = context.flow_run if context else None
    return run if run and run.deployment_id else None


def _refuse_relative_paths(paths: dict[str, Any]) -> None:
    for name, value in paths.items():
        for address in map(os.fspath, value if isinstance(value, list) else [value]):
            if "://" not in address and not os.path.isabs(os.path.expanduser(address)):
                raise InputError(
                    f"{name}={address} is a relative path, but a deployment's runs start in a "
                    "temporary folder. Give a full path or an s3:// address."
                )


def _planned_day(run: Any) -> datetime.date:
    """The date that the run was planned for, however late it starts, in its schedule's zone."""
    with get_client(sync_client=True) as client:
        schedules = client.read_deployment_schedules(run.deployment_id)
    maker = run.created_by.id if run.created_by else None
    schedules.sort(key=lambda entry: (entry.id != maker, not entry.active))
    zone = getattr(schedules[0].schedule, "timezone", None) if schedules else None
    return run.expected_start_time.astimezone(ZoneInfo(zone or "UTC")).date()

"""A job as a Prefect flow, whose parameters are the job's options."""

import inspect
import os
import typing
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from contextvars import ContextVar
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import httpx
from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext

from cautious.jobs.alerts import alerting, send_alert
from cautious.jobs.options.base import Keywords, Options, set_signature
from cautious.progress import installed_supervisor, supervised_by, warn

from .deployed import deployed_run, planned_day, refuse_relative_paths
from .launch import PARAMETER_NAMES
from .server import server_if_none
from .supervising import FlowSupervisor, in_sight_of_prefect

_OPTION_NAMES = {parameter: option for option, parameter in PARAMETER_NAMES.items()}
_outcome: ContextVar[Future[Any] | None] = ContextVar("outcome", default=None)


class JobFlow(Flow[..., Any]):
    """Its caller gets the job's own result or error, whatever the server was told of it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        if FlowRunContext.get():  # the caller is a flow, whose errors go to the server too
            return super().__call__(*args, **kwargs)
        outcome: Future[Any] = Future()
        token = _outcome.set(outcome)
        try:
            with server_if_none():
                return super().__call__(*args, **kwargs)
        except Exception as error:
            if not outcome.done():
                raise
            if isinstance(error, httpx.HTTPError):
                warn("The Prefect server could not be told that this run has ended.")
        finally:
            _outcome.reset(token)
        return outcome.result()


def flow_of(
    job: Callable[..., Any],
    name: str,
    when_scheduled: Callable[[Keywords], None] | None = None,
    **types: Any,
) -> JobFlow:
    """The flow `name`, for the module `name` beside this one.

    `when_scheduled` is first called with the options, in a run that the clock started.
    `types` replaces annotations that have no form in JSON.
    """
    declaration: type[Options] = job.options  # type: ignore[attr-defined]

    def start(options: Keywords) -> Any:
        deployed = deployed_run()
        with (
            supervised_by(FlowSupervisor(name, installed_supervisor())),
            alerting(f"The {name} run {deployed.name}") if deployed else nullcontext(),
        ):
            declaration.parse(options)
            if deployed:
                refuse_relative_paths(declaration.paths(options))
                if "day" in signature.parameters and not options.get("day"):
                    options = {**options, "day": planned_day(deployed)}
                if when_scheduled and deployed.auto_scheduled:
                    when_scheduled(options)
            return job(**declaration.with_full_paths(options))

    def run(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        options = {_OPTION_NAMES.get(key, key): value for key, value in given.items()}
        return in_sight_of_prefect(lambda: start(options), _callers_outcome())

    signature = inspect.Signature(
        [
            parameter.replace(
                name=PARAMETER_NAMES.get(parameter.name, parameter.name),
                annotation=_in_json(types.get(parameter.name, parameter.annotation)),
            )
            for parameter in inspect.signature(job).parameters.values()
            if parameter.name != "client"  # a live object cannot be a deployment's parameter
        ]
    )
    set_signature(run, signature)
    run.__name__ = run.__qualname__ = name
    run.__module__, run.__doc__ = f"{__package__}.{name}", inspect.getdoc(job)
    # The job checks its options itself, with the same messages wherever it is started.
    return JobFlow(
        run, name, persist_result=False, validate_parameters=False, on_crashed=[_alert_of_crash]
    )


def _callers_outcome() -> Future[Any]:
    """A function of its own, since Prefect pickles a flow with all that its code names."""
    return _outcome.get() or Future()


def _alert_of_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State) -> None:
    """For a run that was killed, Prefect's worker calls this."""
    if flow_run.deployment_id:
        send_alert(f"The {flow.name} run {flow_run.name} crashed", state.message or "")


def _in_json(annotation: Any) -> Any:
    """A flow takes a path as text, or from Python as a `Path`."""
    members = typing.get_args(annotation)
    if os.PathLike[str] not in members:
        return annotation
    return reduce(or_, (Path if member == os.PathLike[str] else member for member in members))

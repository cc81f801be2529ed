"""`cautious schedule`: serving the nightly flow, on a Prefect server of its own if need be."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import httpx
from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from cautious.errors import InputError
from cautious.jobs.options.score import PLACEHOLDER
from cautious.jobs.scoring import check_options
from cautious.progress import Table, show, warn
from cautious.storage.models import current_model_id, read_version
from cautious.storage.results import make_run_id

from .launch import as_parameters, check_server
from .recovery import recover
from .score import score
from .server import OwnServer


def serve_nightly(cron: str, timezone: str, options: dict[str, Any]) -> None:
    """Check now all that can be checked, so that the first night is not the one to find out."""
    schedule = _parse_schedule(cron, timezone)
    check_options(**{**options, "day": options["day"] or date.today()})
    if PLACEHOLDER not in options["model"]:
        read_version(options["model"], options["model_id"] or current_model_id(options["model"]))
    if PLACEHOLDER not in options["out"] and not options["overwrite"]:
        warn(f"--out has no {PLACEHOLDER}, so later nights will fail without --overwrite.")
    with _server() as api_url, suppress(KeyboardInterrupt, TerminationSignal):
        name = _deployment_name(options)
        rows = [
            ("Deployment", f"score/{name}"),
            ("When", f"{cron} ({timezone})"),
            ("Input", options["data"]),
            ("Result", options["out"]),
            ("Runs and logs", api_url.removesuffix("/api")),
            ("Run now", f"PREFECT_API_URL={api_url} prefect deployment run score/{name}"),
        ]
        show(Table("Serving until Ctrl-C", rows))
        _serve(name, schedule, options)


def _serve(name: str, schedule: Schedule, options: dict[str, Any]) -> None:
    runner = Runner(
        name,
        # Not a limit on the deployment: that is a lease, which a server may lose in a restart.
        limit=1,
        # A restart across the planned time must not lose the night.
        pause_on_shutdown=False,
    )
    deployment_id = runner.add_flow(
        score,
        name,
        schedule=schedule,
        parameters=as_parameters(options),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    with get_client(sync_client=True) as client:
        recover(client, client.read_deployment(str(deployment_id)))
    asyncio.run(runner.start())


def _parse_schedule(cron: str, timezone: str) -> Schedule:
    try:
        ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"--timezone takes a zone such as Europe/Paris, not '{timezone}'."
        ) from None
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise InputError(f"--cron takes five fields such as '0 2 * * *', not '{cron}'.") from None


def _deployment_name(options: dict[str, Any]) -> str:
    """`nightly`, unless that would replace the deployment of another job."""
    with get_client(sync_client=True) as client:
        try:
            other = client.read_deployment_by_name("score/nightly")
        except ObjectNotFound:
            return "nightly"
    same = {name for name, value in other.parameters.items() if options.get(name) == value}
    if other.work_pool_name is None and ("out" in same or {"data", "model"} <= same):
        return "nightly"
    return f"nightly-{make_run_id(options['out'])[:6]}"


@contextmanager
def _server() -> Iterator[str]:
    """Yield the address, without any login, of the server to which Prefect now talks."""
    settings = get_current_settings()
    if settings.api.url:
        check_server()
        yield str(httpx.URL(settings.api.url).copy_with(username=None, password=None))
        return
    with OwnServer() as server, temporary_settings({PREFECT_API_URL: server.api_url}):
        yield server.api_url

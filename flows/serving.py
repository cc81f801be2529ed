"""`cautious schedule`: serving the nightly flow, on a Prefect server of its own if need be."""

import asyncio
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from cautious.errors import InputError
from cautious.jobs.options.base import Keywords
from cautious.jobs.options.score import PLACEHOLDER
from cautious.jobs.scoring import check_options
from cautious.progress import Table, show, warn
from cautious.storage.models import current_model_id, read_version
from cautious.storage.results import make_run_id

from .launch import as_parameters, check_server
from .recovery import recover
from .score import score
from .server import OwnServer, talking_to

# Each wait is twice the last, so a call outlasts an hour without the server, and not just a minute.
PATIENT_RETRIES = 11


def serve_nightly(cron: str, timezone: str, **options: Any) -> None:
    """Check now all that can be checked, so that the first night is not the one to find out."""
    coming = next_runs(cron, timezone)
    check_options(**{**options, "day": options["day"] or date.today()})
    if PLACEHOLDER not in options["model"]:
        read_version(options["model"], options["model_id"] or current_model_id(options["model"]))
    if PLACEHOLDER not in options["out"] and not options["overwrite"]:
        warn(f"--out has no {PLACEHOLDER}, so later nights will fail without --overwrite.")
    with _server() as (api_url, login_file), suppress(KeyboardInterrupt, TerminationSignal):
        name = _deployment_name(options)
        run_now = f"PREFECT_API_URL={api_url} prefect deployment run score/{name}"
        if login_file:
            run_now = f'PREFECT_API_AUTH_STRING="$(cat {shlex.quote(str(login_file))})" {run_now}'
        rows = [
            ("Deployment", f"score/{name}"),
            ("When", f"{cron} ({timezone})"),
            ("Next runs", ", ".join(f"{time:%a %Y-%m-%d %H:%M}" for time in coming)),
            ("Input", options["data"]),
            (
                "Waits for",
                options["wait_for"] or "_SUCCESS, or else for the input to stop changing",
            ),
            ("Result", options["out"]),
            ("Runs and logs", api_url.removesuffix("/api")),
            ("Login", f"in {login_file}" if login_file else "as set for Prefect"),
            ("Run now", run_now),
        ]
        show(Table("Serving until Ctrl-C", rows))
        with temporary_settings(set_defaults={PREFECT_CLIENT_MAX_RETRIES: PATIENT_RETRIES}):
            _serve(name, cron, timezone, options)


def next_runs(cron: str, timezone: str) -> list[datetime]:
    """The next three, as the server will plan them."""
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"--timezone takes a zone such as Europe/Paris, not '{timezone}'."
        ) from None
    schedule = None
    # Prefect takes a sixth field for the seconds, where other schedulers put those first.
    if len(cron.split()) <= 5:
        with suppress(ValueError):
            schedule = CronSchedule(cron=cron, timezone=timezone)
    if schedule is None:
        raise InputError(
            "--cron takes five fields (minute, hour, day, month and weekday) such as '0 2 * * *', "
            f"not '{cron}'."
        )
    with suppress(ValueError):
        if times := asyncio.run(schedule.get_dates(n=3)):
            return [time.astimezone(zone) for time in times]
    raise InputError(f"--cron '{cron}' never fires, since there is no such date.")


class StoppableRunner(Runner):
    """Prefect's own starts the runs of a poll that was under way when it was told to stop."""

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        poller: Any = self._scheduled_run_poller
        poll = poller._get_scheduled_flow_runs

        async def poll_unless_stopped() -> list[FlowRun]:
            runs = await poll()
            return [] if self.stopping else runs

        poller._get_scheduled_flow_runs = poll_unless_stopped
        return self


def _serve(name: str, cron: str, timezone: str, options: Keywords) -> None:
    runner = StoppableRunner(
        name,
        # Not a limit on the deployment: that is a lease, which a server may lose in a restart.
        limit=1,
        # A restart across the planned time must not lose the night.
        pause_on_shutdown=False,
    )
    deployment_id = runner.add_flow(
        score,
        name,
        schedule=Cron(cron, timezone=timezone),
        parameters=dict(as_parameters(options)),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    with get_client(sync_client=True) as client:
        recover(client, client.read_deployment(str(deployment_id)))
    asyncio.run(runner.start())


def _deployment_name(options: Keywords) -> str:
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
def _server() -> Iterator[tuple[str, Path | None]]:
    """Yield the address of the server to which Prefect now talks, and the file of its login."""
    settings = get_current_settings()
    if settings.api.url:
        check_server()
        yield str(httpx.URL(settings.api.url).copy_with(username=None, password=None)), None
        return
    with OwnServer() as server, talking_to(server.api_url, server.login):
        yield server.api_url, server.login_file

"""`cautious schedule`: serving the nightly flow, on a Prefect server of its own if need be."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron, Schedule
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from cautious.cluster.progress import Table, say, show, warn
from cautious.errors import InputError
from cautious.jobs.options import PLACEHOLDER
from cautious.jobs.scoring import check_options
from cautious.storage.models import current_model_id, read_version
from cautious.storage.results import make_run_id

from .launch import as_parameters, check_server, with_full_paths
from .score import score

# A new server first builds its database.
_SECONDS_FOR_SERVER_START = 300


def serve_nightly(cron: str, timezone: str, options: dict[str, Any]) -> None:
    """Check now all that can be checked, so that the first night is not the one to find out."""
    schedule = _parse_schedule(cron, timezone)
    options = with_full_paths(options)
    check_options(**{**options, "day": options["day"] or date.today()})
    if PLACEHOLDER not in options["model"]:
        read_version(options["model"], options["model_id"] or current_model_id(options["model"]))
    if PLACEHOLDER not in options["out"] and not options["overwrite"]:
        warn(f"--out has no {PLACEHOLDER}, so later nights will fail without --overwrite.")
    with _server() as api_url, suppress(KeyboardInterrupt):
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
        score.serve(
            name,
            schedule=schedule,
            parameters=as_parameters(options),
            global_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.ENQUEUE
            ),
            entrypoint_type=EntrypointType.MODULE_PATH,
            print_starting_message=False,
            # A restart across the planned time must not lose the night.
            pause_on_shutdown=False,
        )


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
    port = settings.server.api.port
    api_url = f"http://127.0.0.1:{port}/api"
    with _own_server(api_url, port), temporary_settings({PREFECT_API_URL: api_url}):
        yield api_url


@contextmanager
def _own_server(api_url: str, port: int) -> Iterator[None]:
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise InputError(
                f"Port {port} is in use. If that is a Prefect server, set PREFECT_API_URL to "
                f"{api_url}. If not, pick another port with PREFECT_SERVER_API_PORT."
            )
    log = get_current_settings().home / "cautious-server.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    say(f"Starting a Prefect server; its log is {log}")
    arguments = ["--host", "127.0.0.1", "--port", str(port), "--analytics-off"]
    with log.open("ab") as sink:
        server = subprocess.Popen(
            [sys.executable, "-m", "prefect", "--no-prompt", "server", "start", *arguments],
            env={**os.environ, "PREFECT_API_URL": api_url},
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            # Ctrl-C must leave the server up until the runs under way have reported their end.
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + _SECONDS_FOR_SERVER_START
        while not _is_healthy(api_url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise ConnectionError(f"The Prefect server did not start. See {log}.")
            time.sleep(0.5)
        yield
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(20)
        server.kill()
        server.wait()


def _is_healthy(api_url: str) -> bool:
    try:
        return httpx.get(f"{api_url}/health", trust_env=False).is_success
    except httpx.HTTPError:
        return False

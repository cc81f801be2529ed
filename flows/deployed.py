"""What differs when a deployment starts a flow, with nobody watching."""

import datetime
import os
from contextlib import AbstractContextManager
from typing import Any
from zoneinfo import ZoneInfo

from prefect import flow_engine
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.concurrency._leases import maintain_concurrency_lease
from prefect.context import FlowRunContext

from cautious.errors import InputError
from cautious.jobs.options.base import Keywords


def deployed_run() -> FlowRun | None:
    context = FlowRunContext.get()
    run = context.flow_run if context else None
    return run if run and run.deployment_id else None


def refuse_relative_paths(paths: Keywords) -> None:
    for name, value in paths.items():
        for address in map(os.fspath, value if isinstance(value, list) else [value]):
            if "://" not in address and not os.path.isabs(os.path.expanduser(address)):
                raise InputError(
                    f"{name}={address} is a relative path, but a deployment's runs start in a "
                    "temporary folder. Give a full path or an s3:// address."
                )


def planned_day(run: FlowRun) -> datetime.date:
    """The date that the run was planned for, however late it starts, in its schedule's zone."""
    assert run.deployment_id and run.expected_start_time
    with get_client(sync_client=True) as client:
        schedules = client.read_deployment_schedules(run.deployment_id)
    maker = run.created_by.id if run.created_by else None
    schedules.sort(key=lambda entry: (entry.id != maker, not entry.active))
    zone = getattr(schedules[0].schedule, "timezone", None) if schedules else None
    return run.expected_start_time.astimezone(ZoneInfo(zone or "UTC")).date()


def _lease_that_may_lapse(*args: Any, **kwargs: Any) -> AbstractContextManager[None]:
    """Prefect ends a run that cannot renew its deployment's slot, as in any outage of the server.

    It has no setting against that. Our runs can go on, since a lock guards what they write.
    """
    context = FlowRunContext.get()
    if context and context.flow and context.flow.fn.__module__.startswith(f"{__package__}."):
        kwargs["raise_on_lease_renewal_failure"] = False
    return maintain_concurrency_lease(*args, **kwargs)


flow_engine.maintain_concurrency_lease = _lease_that_may_lapse  # type: ignore[assignment]

"""Taking up the runs that a restart cut off, and those that an outage left unplanned.

It must run while nothing else serves the deployments, or it would take a live run for a dead one.
For a work pool, that is before its only worker starts: `python -m cautious.flows.recovery POOL`.
"""

import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Failed, Scheduled

from cautious.jobs.alerts import send_alert
from cautious.progress import say, supervised_by, warn

from .console import ConsoleSupervisor

# A run may itself be what brings the machine down.
MAX_STARTS = 3
# Each missed night may wait hours for its input, and the coming ones queue behind it.
MAX_MISSED_DAYS = 14
_DAY = timedelta(days=1)
# What tells a run that `serve` cancelled on SIGTERM from one that a person cancelled.
_SHUTDOWN_MESSAGE = "Runner is shutting down"


def recover(client: SyncPrefectClient, deployment: DeploymentResponse) -> None:
    name = f"{client.read_flow(deployment.flow_id).name}/{deployment.name}"
    for run in list(_interrupted_runs(client, deployment)):
        # Either change of state frees the run's concurrency slot, even if its lease is lost.
        if run.run_count < MAX_STARTS:
            again: State = Scheduled(scheduled_time=run.expected_start_time)
            client.set_flow_run_state(run.id, again, force=True)
            say(f"Resuming the interrupted run {run.name} of {name}")
        else:
            message = f"The run {run.name} of {name} was cut off {MAX_STARTS} times. Start it anew."
            client.set_flow_run_state(run.id, Failed(message=message), force=True)
            warn(message)
            send_alert(f"{name} keeps crashing", message)
    if "day" in (deployment.parameter_openapi_schema or {}).get("properties", {}):
        _plan_missed_days(client, deployment, name)


def _interrupted_runs(
    client: SyncPrefectClient, deployment: DeploymentResponse
) -> Iterator[FlowRun]:
    """Those that nobody was left to report, and the last one if the shutdown ended it."""
    ours = {"deployment_id": {"any_": [deployment.id]}}
    under_way = {"type": {"any_": [StateType.PENDING, StateType.RUNNING]}}
    yield from client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate({**ours, "state": under_way})
    )
    started = FlowRunFilter.model_validate({**ours, "start_time": {"is_null_": False}})
    for run in client.read_flow_runs(
        flow_run_filter=started, sort=FlowRunSort.START_TIME_DESC, limit=1
    ):
        if run.state and (run.state.is_crashed() or _SHUTDOWN_MESSAGE in (run.state.message or "")):
            yield run


def _plan_missed_days(client: SyncPrefectClient, deployment: DeploymentResponse, name: str) -> None:
    """The server plans three runs ahead and none in the past, so a long outage leaves a gap."""
    schedules = [entry.schedule for entry in deployment.schedules if entry.active]
    now = datetime.now(UTC)
    due = {
        "deployment_id": {"any_": [deployment.id]},
        "created_by": {"type_": ["SCHEDULE"]},
        "expected_start_time": {"before_": now},
    }
    latest = client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(due),
        sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        limit=1,
    )
    if deployment.paused or not schedules or not latest or not latest[0].expected_start_time:
        return
    zone = ZoneInfo(getattr(schedules[0], "timezone", None) or "UTC")
    day: date = latest[0].expected_start_time.astimezone(zone).date() + _DAY
    oldest = now.astimezone(zone).date() - MAX_MISSED_DAYS * _DAY
    if day < oldest:
        warn(
            f"{name} did not run from {day} to {oldest - _DAY}, which is too long ago to make up "
            f"for unasked. For each of those days: prefect deployment run {name} --param day={day}"
        )
        day = oldest
    while (start := datetime.combine(day, time(), zone)) < now:
        day += _DAY
        end = min(now, datetime.combine(day, time(), zone))
        # The server makes no second run for a time that has one.
        span = {"start_time": start.isoformat(), "end_time": end.isoformat()}
        client.request(
            "POST",
            "/deployments/{id}/schedule",
            path_params={"id": deployment.id},
            json={**span, "min_time": (end - start).total_seconds()},
        )


def main(pool: str) -> None:
    """Recover the pool's deployments that run one at a time, as the scheduled ones do."""
    in_pool = WorkPoolFilter.model_validate({"name": {"any_": [pool]}})
    with supervised_by(ConsoleSupervisor()), get_client(sync_client=True) as client:
        for deployment in client.read_deployments(work_pool_filter=in_pool):
            if deployment.global_concurrency_limit:
                recover(client, deployment)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python -m cautious.flows.recovery POOL")
    main(sys.argv[1])

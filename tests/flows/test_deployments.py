"""A real Prefect server, pool and worker, with a separate Dask scheduler and two workers."""

import asyncio
import inspect
import os
import signal
from datetime import UTC, date, datetime, timedelta
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cautious.flows.score import score
from cautious.flows.server import talking_to
from cautious.flows.serving import StoppableRunner
from prefect.client.orchestration import PrefectClient
from prefect.types.entrypoint import EntrypointType

from cautious import jobs
from cautious.io.locations import Location
from cautious.io.postgres import transaction
from cautious.storage.models import current_model_id
from tests.support.compose import HURRIED, LOGIN, Stack, assert_guarded
from tests.support.job_nights import LATE_PIECE, assert_same_result, make_rows, read
from tests.support.postgres import PASSWORD, sql
from tests.support.processes import Processes, wait_until


@pytest.fixture(scope="module")
def stack(tmp_path_factory, injector, receiver):
    folder = tmp_path_factory.mktemp("stack")
    env = {**injector.env, **receiver.env, "PREFECT_HOME": str(folder / "home")}
    with Processes(folder, env | {"PGPASSWORD": PASSWORD}) as processes:
        stack = Stack(processes)
        stack.home = folder / "home"
        stack.nightly = stack.api.get("/deployments/name/score/nightly")
        stack.weekly = stack.api.get("/deployments/name/retrain/weekly")
        # Or they would fire in the middle of a test that runs at that hour.
        for each in (stack.nightly, stack.weekly):
            for schedule in each["schedules"]:
                stack.api.send("DELETE", f"/deployments/{each['id']}/schedules/{schedule['id']}")
        # Most of these tests name a file or a folder that has no marker.
        unmarked = {"parameters": {**stack.nightly["parameters"], "wait_for_file": None}}
        stack.api.send("PATCH", f"/deployments/{stack.nightly['id']}", unmarked)
        yield stack


def run_deployment(stack, processes, name, *options, status=0, **parameters):
    pairs = [part for key, value in parameters.items() for part in ("--param", f"{key}={value}")]
    command = ("prefect", "deployment", "run", name, "--watch", "--watch-interval", 1, *options)
    processes.run(*command, *pairs, env=stack.api.env, status=status)
    return stack.api.newest_run()


def steps_of(stack, run, last):
    """Task runs by name. They reach the server a little after they end."""

    def arrived():
        steps = {task["name"]: task for task in stack.api.of_run("task_runs", run)}
        return steps.get(last, {}).get("end_time") and steps

    return wait_until(arrived, f"the step {last}")


def day_of(out):
    return read(out, "summary.parquet")["day"][0].as_py()


def test_the_server_wants_the_password_and_serves_only_its_own_pages(stack, processes, site):
    assert_guarded(stack.api)
    env = {"PREFECT_API_URL": stack.api.url}
    output = processes.run(*site.score(processes.folder / "out"), env=env, status=2)
    assert "PREFECT_API_AUTH_STRING" in output and "Traceback" not in output


def test_nightly_has_a_schedule_a_limit_and_all_of_scores_options(stack):
    assert stack.nightly["schedules"][0]["schedule"]["cron"] == "0 2 * * *"
    assert stack.nightly["global_concurrency_limit"]["limit"] == 1
    assert stack.nightly["parameters"]["wait_for_file"] == "_SUCCESS"
    offered = stack.nightly["parameter_openapi_schema"]["properties"]
    options = inspect.signature(jobs.score).parameters.keys()
    assert offered.keys() == options - {"client", "wait_for"} | {"wait_for_file"}
    assert stack.api.get("/deployments/name/report/late-labels")["work_pool_name"] == "cautious"


def test_train_and_score_through_their_deployments(stack, processes, site, tmp_path):
    shared = {"model": tmp_path / "model", "scheduler": stack.scheduler}
    training = {"data": site.labelled, "id": "tag", "preset": "paper"}
    run = run_deployment(stack, processes, "train/train", **training, **shared)
    assert current_model_id(tmp_path / "model") == current_model_id(site.model)
    assert {"read", "fit"} < steps_of(stack, run, "save").keys()

    night = {"data": site.night, "out": tmp_path / "{day}", "day": "2026-12-01"}
    night["wait_for_file"] = site.labelled
    run = run_deployment(stack, processes, "score/nightly", **night, **shared)
    assert_same_result(tmp_path / "2026-12-01", site.clean, ignoring=("day", "run_id"))
    assert {"wait", "plan", "compute", "summarise"} < steps_of(stack, run, "publish").keys()
    artifacts = stack.api.of_run("artifacts", run)
    assert any(each["type"] == "progress" and each["data"] == 100 for each in artifacts)
    (summary,) = (each for each in artifacts if each["key"] == "score-summary")
    assert "19,998 scored" in summary["data"]

    late = {"out": tmp_path / "2026-12-01", "labels": site.night / "b.parquet", "on": "tag"}
    run = run_deployment(stack, processes, "report/late-labels", **late)
    assert {"claim"} < steps_of(stack, run, "join and judge").keys()
    assert len(read(late["out"], "labelled/rows")) == 7999


def test_from_a_query_to_a_published_table_and_for_a_failed_night_to_an_alert(
    stack, processes, site, database, alerts, tmp_path
):
    days = pa.array(["2026-12-01"] * 200 + ["2026-12-02"] * 100).cast(pa.date32())
    with transaction(Location.parse(database)) as cursor:
        cursor.adbc_ingest("tickets", make_rows(300, seed=4).append_column("day", days))
    night = {"data": database, "query": "SELECT tag, x0, x1, x2 FROM tickets WHERE day = {day}"}
    night |= {"model": site.model, "out": tmp_path / "{day}"}
    night |= {"publish": database, "publish_table": "answers"}
    published = "SELECT day::text, count(DISTINCT tag), count(*) FROM answers GROUP BY 1"

    run_deployment(stack, processes, "score/nightly", **night, day="2026-12-01")
    assert sql(database, published) == [("2026-12-01", 200, 200)] and alerts == []

    failing = {"day": "2026-12-02", "min_single_share": 1}
    run_deployment(stack, processes, "score/nightly", **night, **failing, status=1)
    assert sql(database, published) == [("2026-12-01", 200, 200)]
    (alert,) = alerts
    assert "single class" in alert["message"]
    assert str(tmp_path / "2026-12-02/report.html") in alert["message"]
    stored = [file.read_bytes() for file in stack.home.rglob("*") if file.is_file()]
    assert not any(PASSWORD.encode() in content for content in stored)


def test_the_weekly_run_promotes_a_better_model_and_completes_without_one(stack, client, tmp_path):
    data, model = tmp_path / "labelled", tmp_path / "model"
    data.mkdir()
    for seed, (day, n_rows) in enumerate({"11-24": 24, "12-01": 300, "12-08": 600}.items(), 1):
        pq.write_table(make_rows(n_rows, seed), data / f"2026-{day}.parquet")
    options = {"id": "tag", "preset": "paper"}
    weak = jobs.train(data / "2026-11-24.parquet", "label", model, **options, client=client)

    def week(**more):
        run = stack.api.start_run(stack.weekly, data=data, model=model, **options, **more)
        assert stack.api.await_end(run, stack.worker)["state_type"] == "COMPLETED"
        return current_model_id(model)

    assert stack.weekly["schedules"][0]["schedule"]["cron"] == "0 12 * * 0"
    better = week()
    assert better != weak["model_id"]
    assert week(seed=1) == better


def test_a_schedule_fires_and_runs_take_their_planned_day_in_its_zone(
    stack, processes, site, tmp_path
):
    # At any hour, one of these is on another date than UTC.
    zone = "Pacific/Kiritimati" if datetime.now(UTC).hour >= 11 else "Etc/GMT+12"
    deployment = f"/deployments/{stack.nightly['id']}"
    paths = {"data": str(site.labelled), "model": str(site.model), "out": f"{tmp_path}/{{day}}"}
    paths["wait_for_file"] = str(site.model / "current.json")

    def plan_soon():
        """The scheduler plans no run in the past, so on a slow machine this may take two tries."""
        planned = datetime.now(UTC) + timedelta(seconds=8)
        daily = {"interval": 86400, "anchor_date": planned.isoformat(), "timezone": zone}
        body = [{"schedule": daily, "parameters": paths}]
        (schedule,) = stack.api.send("POST", f"{deployment}/schedules", body)
        wait_until(lambda: datetime.now(UTC) > planned, "the planned time")
        due = {"expected_start_time": {"before_": (planned + timedelta(seconds=1)).isoformat()}}
        runs = stack.api.send("POST", "/flow_runs/filter", {"flow_runs": due})
        if any(run["auto_scheduled"] for run in runs):
            return planned
        stack.api.send("DELETE", f"{deployment}/schedules/{schedule['id']}")

    day = wait_until(plan_soon, "a scheduled run").astimezone(ZoneInfo(zone)).date()
    wait_until((tmp_path / str(day) / "_SUCCESS").exists, "its result", stack.worker)
    assert day_of(tmp_path / str(day)) == day
    wait_until(lambda: stack.api.newest_run()["state_type"] == "COMPLETED", "its end")

    late = datetime(2026, 1, 10, 11, tzinfo=UTC)
    state = {"type": "SCHEDULED", "state_details": {"scheduled_time": late.isoformat()}}
    stack.api.send("POST", f"{deployment}/create_flow_run", {"parameters": paths, "state": state})
    day = date(2026, 1, 11 if zone == "Pacific/Kiritimati" else 9)
    wait_until((tmp_path / str(day) / "_SUCCESS").exists, "the late result", stack.worker)
    assert day_of(tmp_path / str(day)) == day


@pytest.fixture
def command(stack, processes, site, tmp_path):
    """Start `cautious score` with the server configured, which makes it a flow run."""

    def start(*options):
        env = {**HURRIED, **stack.api.env, **stack.dask_key}
        arguments = site.score(tmp_path / "out", "--scheduler", stack.scheduler, *options)
        return processes.start(
            *arguments, env={**env, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "10s"}
        )

    return start


def test_bad_input_fails_the_run_with_no_retry(stack, command):
    output = command("--min-rows", 10**6).ends_with(2)
    assert output.count("--min-rows") == 1 and "Traceback" not in output
    run = stack.api.newest_run()
    assert run["state_type"] == "FAILED"
    assert steps_of(stack, run, "plan")["plan"]["run_count"] == 1


def test_no_cell_reaches_the_server_but_the_terminal_shows_it(stack, processes, tmp_path):
    def run(*arguments, status=0):
        return processes.run("cautious", *arguments, env=stack.api.env, status=status)

    secret, model = "Hush" + "hush", tmp_path / "model"
    rows = make_rows(300, seed=2).to_pandas()
    rows["label"] = secret + rows["label"]
    rows["town"] = [f"{secret}-{row % 3}" for row in range(len(rows))]
    rows.to_csv(tmp_path / "past.csv", index=False)
    rows.assign(town=f"{secret}'s new “town”").to_csv(tmp_path / "moved.csv", index=False)
    rows.assign(x1=f'it\'s "{secret}"').to_csv(tmp_path / "bad.csv", index=False)

    training = ("--label", "label", "--id", "tag", "--preset", "paper", "--model", model)
    assert secret in run("train", tmp_path / "past.csv", *training)
    scoring = ("--model", model, "--out", tmp_path / "out")
    assert secret in run("score", tmp_path / "bad.csv", *scoring, status=2)
    failed = stack.api.newest_run()
    assert secret in run("score", tmp_path / "moved.csv", *scoring, "--fail-on-drift", status=3)
    steps_of(stack, stack.api.newest_run(), "apply gates")

    assert "row 0: column 'x1'" in stack.api.get(f"/flow_runs/{failed['id']}")["state"]["message"]
    stored = b"".join(file.read_bytes() for file in stack.home.rglob("*") if file.is_file())
    assert b"column 'x1'" in stored and secret.encode() not in stored


def test_a_late_input_and_a_killed_run_each_send_one_alert(stack, faults, site, alerts, tmp_path):
    night = {"data": site.night, "model": site.model, "out": tmp_path / "out"}
    run = stack.api.start_run(stack.nightly, **night, wait_for_file="_SUCCESS", wait_minutes=0)
    assert stack.api.await_end(run, stack.worker)["state_type"] == "FAILED"
    (late,) = alerts
    assert "_SUCCESS did not appear" in late["message"] and str(night["out"]) in late["title"]

    faults.arm("hold", r"notes/plan\.json")  # which the flow's own process writes
    run = stack.api.start_run(stack.nightly, **night)
    os.kill(faults.await_held(stack.worker), signal.SIGKILL)
    assert stack.api.await_end(run, stack.worker)["state_type"] == "CRASHED"
    wait_until(lambda: len(alerts) > 1, "the second alert", stack.worker)
    assert [alert["title"] for alert in alerts[1:]] == [
        f"cautious: The score run {run['name']} crashed"
    ]


def test_a_passing_fault_is_retried(stack, command, faults, site, tmp_path):
    faults.arm("full", r"relations__part-000006")
    driver = command()
    driver.await_output("No space left")
    faults.clear()
    driver.ends_with(0)
    assert_same_result(tmp_path / "out", site.clean)
    assert steps_of(stack, stack.api.newest_run(), "publish")["compute"]["run_count"] > 1


def test_evaluate_runs_as_a_flow(stack, processes, site, tmp_path):
    options = ("--drop", "tag", "--preset", "paper", "--folds", 2, "--repeats", 1)
    arguments = (site.labelled, "--label", "label", "--out", tmp_path, *options)
    env = {**stack.api.env, **stack.dask_key, "DASK_SCHEDULER_ADDRESS": stack.scheduler}
    assert stack.scheduler in processes.run("cautious", "evaluate", *arguments, env=env)
    run = stack.api.newest_run()
    assert run["state_type"] == "COMPLETED"
    assert "cross-validate" in steps_of(stack, run, "publish")
    assert (tmp_path / "_SUCCESS").exists()


def test_compare_and_history_run_as_flows(stack, processes, site, client, tmp_path):
    def run(*arguments, status=0):
        output = processes.run("cautious", *arguments, env=stack.api.env, status=status)
        assert "Traceback" not in output
        return stack.api.newest_run()["state_type"]

    model, few, test = tmp_path / "model", tmp_path / "few.parquet", tmp_path / "test.parquet"
    pq.write_table(make_rows(24, seed=1), few)
    pq.write_table(make_rows(600, seed=3), test)
    options = {"id": "tag", "preset": "paper", "client": client}
    strong = jobs.train(site.labelled, "label", model, **options)["model_id"]
    weak = jobs.train(few, "label", model, promote=True, **options)["model_id"]

    compare = ("compare", test, "--model", model, "--promote", "--candidate")
    assert run(*compare, strong) == "COMPLETED"
    assert run(*compare, weak, status=3) == "FAILED"
    assert current_model_id(model) == strong

    jobs.score(test, model, tmp_path / "results" / "2026-12-01", client=client)
    assert run("history", tmp_path / "results", "--out", tmp_path / "history") == "COMPLETED"
    assert read(tmp_path / "history", "history.parquet")["model_id"].to_pylist() == [strong]


def test_a_night_outlasts_the_servers_absence_and_a_restart_of_all(stack, faults, site, tmp_path):
    night = {"data": site.night, "model": site.model, "out": tmp_path / "out"}
    faults.arm("hold", LATE_PIECE)
    run = stack.api.start_run(stack.nightly, **night)
    faults.await_held(stack.worker)
    state = stack.api.get(f"/flow_runs/{run['id']}")["state"]
    lease = state["state_details"]["deployment_concurrency_lease_id"]

    stack.server.end_tree()
    stack.start_server()
    # The flow asks this every 225 seconds, and crashes if it is refused.
    stack.api.send("POST", f"/v2/concurrency_limits/leases/{lease}/renew", {"lease_duration": 300})
    assert stack.api.get(f"/flow_runs/{run['id']}")["state_type"] == "RUNNING"

    stack.worker.end_tree()  # so nobody reports the run's end, or gives its slot back
    faults.clear()
    stack.start_worker()
    resumed = stack.api.await_end(run, stack.worker)
    assert (resumed["state_type"], resumed["run_count"]) == ("COMPLETED", 2)
    assert_same_result(tmp_path / "out", site.clean, ignoring=("day", "run_id"))
    limit = stack.api.get(f"/deployments/{stack.nightly['id']}")["global_concurrency_limit"]
    assert limit["active_slots"] == 0


def test_a_run_goes_on_when_its_slot_cannot_be_renewed(stack, processes, tmp_path):
    """As after an outage. The run renews its slot at once, and finds it gone."""
    script = tmp_path / "lapsed.py"
    script.write_text(
        "import sys, time, uuid\n"
        "from prefect.client.orchestration import SyncPrefectClient\n"
        "from cautious.flows.wrapping import flow_of\n"
        "from cautious.jobs.options.base import job\n"
        "from cautious.jobs.options.history import HistoryOptions\n"
        "from prefect.concurrency import _leases\n"
        "_leases._RENEWAL_MAX_ATTEMPTS = 1\n"
        "@job\n"
        "def wait(options: HistoryOptions):\n"
        "    for _ in range(600): failed or time.sleep(0.05)\n"
        "    time.sleep(0.5)\n"
        "failed, handle = [], _leases._handle_lease_renewal_failure\n"
        "_leases._handle_lease_renewal_failure = lambda *a: (handle(*a), failed.append(a))\n"
        "read = SyncPrefectClient.read_flow_run\n"
        "def with_lease(*arguments):\n"
        "    run = read(*arguments)\n"
        "    run.state.state_details.deployment_concurrency_lease_id = uuid.uuid4()\n"
        "    return run\n"
        "SyncPrefectClient.read_flow_run = with_lease\n"
        "flow_of(wait, 'wait')('/a', '/b')\n"
    )
    assert "lease renewal failed" in processes.run("python", script, env=stack.api.env)
    assert stack.api.newest_run()["state_type"] == "COMPLETED"


def test_a_poll_under_way_at_sigterm_starts_no_run(stack, site, tmp_path):
    async def serve():
        runner = StoppableRunner("stopping", pause_on_shutdown=False)
        by_module = {"entrypoint_type": EntrypointType.MODULE_PATH}
        deployment = {"id": await runner.aadd_flow(score, "stopping", **by_module)}
        run = stack.api.start_run(deployment, data=site.labelled, model=site.model, out=tmp_path)
        ask = PrefectClient.get_scheduled_flow_runs_for_deployments

        async def answer_after_the_signal(*args, **kwargs):
            runs = await ask(*args, **kwargs)
            runner.stopping = bool(runs)  # as the signal's handler does first
            return runs

        with patch.object(PrefectClient, ask.__name__, answer_after_the_signal):
            await runner.start(run_once=True)
        assert runner.stopping
        return run

    before = signal.getsignal(signal.SIGTERM)
    with talking_to(stack.api.url, LOGIN):
        run = asyncio.run(serve())
    signal.signal(signal.SIGTERM, before)
    assert stack.api.get(f"/flow_runs/{run['id']}")["state_type"] == "SCHEDULED"


def test_recovery_plans_missed_nights_and_gives_up_on_a_run_that_always_dies(stack, processes):
    api, today = stack.api, datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    api.send("POST", "/work_pools/", {"name": "unserved", "type": "process"})
    copied = {key: stack.nightly[key] for key in ("flow_id", "parameter_openapi_schema")}
    own = {"name": "missed", "work_pool_name": "unserved", "concurrency_limit": 1}
    own |= {"enforce_parameter_schema": False, "schedules": [{"schedule": {"cron": "0 0 * * *"}}]}
    deployment = api.send("POST", "/deployments/", copied | own)
    outage = today - timedelta(days=20)
    span = {"start_time": outage.isoformat(), "end_time": outage.isoformat()}
    api.send("POST", f"/deployments/{deployment['id']}/schedule", span)

    def due_runs():
        due = {"deployment_id": {"any_": [deployment["id"]]}}
        due["expected_start_time"] = {"before_": today.isoformat()}
        query = {"flow_runs": due, "sort": "EXPECTED_START_TIME_ASC"}
        return api.send("POST", "/flow_runs/filter", query)

    (run,) = due_runs()
    for kind in ("SCHEDULED", "RUNNING") * 3:
        body = {"state": {"type": kind}, "force": True}
        api.send("POST", f"/flow_runs/{run['id']}/set_state", body)
    output = processes.run("python", "-m", "cautious.flows.recovery", "unserved", env=api.env)

    dead, *planned = due_runs()
    assert dead["state_type"] == "FAILED"
    ages = [(today - datetime.fromisoformat(run["expected_start_time"])).days for run in planned]
    assert ages == list(range(14, -1, -1))
    first, last = ((today - timedelta(days=age)).date() for age in (19, 15))
    assert f"from {first} to {last}" in output
    assert f"prefect deployment run score/missed --param day={first}" in output
    api.send("DELETE", f"/deployments/{deployment['id']}")
    api.send("DELETE", f"/flow_runs/{dead['id']}")


def test_ctrl_c_and_a_lost_scheduler_end_the_run(stack, command, faults):
    """It comes last of those that use the cluster, since it kills it."""
    faults.arm("hold", LATE_PIECE)
    driver = command()
    faults.await_held(driver)
    driver.interrupt()
    assert "Traceback" not in driver.ends_with(1)
    assert stack.api.newest_run()["state_type"] in ("CRASHED", "CANCELLED")

    driver = command().await_output("Reusing")
    stack.dask_scheduler.kill()
    assert "Traceback" not in driver.ends_with(1)
    assert stack.api.newest_run()["state_type"] == "FAILED"

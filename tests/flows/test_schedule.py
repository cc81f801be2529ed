"""`cautious schedule` with a Prefect server of its own."""

import os
import re
import signal

import pytest
from cautious.flows.serving import next_runs

from cautious.errors import InputError
from tests.support.compose import HURRIED, Api, assert_guarded
from tests.support.job_nights import read
from tests.support.processes import free_ports, is_gone, wait_until

FIRST_PIECE = r"outcomes/000000\.json"


def test_schedule_scores_by_itself_through_a_lost_server_and_a_restart(
    processes, faults, site, tmp_path
):
    (port,) = free_ports()
    env = {
        **HURRIED,
        "PREFECT_HOME": str(tmp_path / "home"),
        "PREFECT_SERVER_API_PORT": str(port),
    }

    def serve(cron):
        paths = (site.labelled, "--model", site.model, "--out", "out/{day}")
        options = ("--cron", cron, "--timezone", "Asia/Tokyo", "--wait-for", site.model)
        return processes.start("cautious", "schedule", *paths, *options, env=env, cwd=tmp_path)

    def stop(serving, how):
        started = serving.descendants()
        how()
        output = serving.ends_with(0)
        wait_until(lambda: all(map(is_gone, started)), "the end of all that it started")
        return output

    faults.arm("hold", FIRST_PIECE)
    serving = serve("0 2 1 1 *").await_output("Run now")
    assert len(re.findall(r"\d{4}-01-01 02:00", serving.output())) == 3
    login_file = tmp_path / "home/cautious-login"
    login = login_file.read_text().strip()
    assert not any(
        file.stat().st_mode & 0o077 for file in (login_file, tmp_path / "home/prefect.db")
    )
    api = Api(f"http://127.0.0.1:{port}/api", login)
    serving.await_output("Serving until")
    wait_until(lambda: api.send("POST", "/deployments/count"), "the deployment", serving)
    run_now = serving.output().partition("Run now")[2].splitlines()[0]
    processes.run("sh", "-c", run_now)
    faults.await_held(serving)
    run = api.newest_run()
    nightly = api.get("/deployments/name/score/nightly")
    assert nightly["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
    assert_guarded(api)
    api.start_run(nightly)  # which must wait its turn

    (server,) = (child for child in serving.descendants() if "server" in child.cmdline())
    server.kill()
    wait_until(lambda: is_gone(server) and api.is_up(), "the server's return", serving)
    serving.await_output("at capacity")
    started = api.send(
        "POST", "/flow_runs/filter", {"flow_runs": {"start_time": {"is_null_": False}}}
    )
    assert [(each["id"], each["state_type"]) for each in started] == [(run["id"], "RUNNING")]
    # No lease that the server could have lost, and no slot that could stay taken.
    assert nightly["global_concurrency_limit"] is None
    api.send(
        "PATCH", f"/deployments/{nightly['id']}", {"concurrency_limit": 1}
    )  # from an old setup

    stop(serving, lambda: os.kill(serving.pid, signal.SIGTERM))  # as a service manager does
    faults.clear()
    serving = serve("0 2 1 1 *").await_output("Resuming")
    resumed = api.await_end(run, serving)
    assert (resumed["state_type"], resumed["run_count"]) == ("COMPLETED", 2)
    assert api.get(f"/deployments/{nightly['id']}")["global_concurrency_limit"] is None
    out = min(tmp_path.glob("out/*"))
    assert str(read(out, "summary.parquet")["day"][0]) == out.name
    assert login not in stop(serving, serving.interrupt)


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("0 0 2 * * *", "five fields"),
        ("0 0 2 * * * 2030", "five fields"),
        ("0 2 * *", "five fields"),
        ("0 25 * * *", "five fields"),
        ("0 2 30 2 *", "never fires"),
        ("0 2 31 4,6 *", "never fires"),
    ],
)
def test_a_cron_that_would_not_do_what_it_seems_to_is_refused(cron, cause):
    with pytest.raises(InputError, match=cause):
        next_runs(cron, "UTC")


def test_the_next_runs_are_in_the_schedules_zone():
    assert [f"{time:%a %H:%M %z}" for time in next_runs("30 2 * * 0", "Asia/Tokyo")] == [
        "Sun 02:30 +0900"
    ] * 3
    assert {f"{time:%m-%d}" for time in next_runs("0 2 29 2 *", "UTC")} == {"02-29"}

"""`cautious schedule` with a Prefect server of its own."""

import os
import signal

from tests.support.compose import HURRIED, LOGIN, Api, assert_guarded
from tests.support.job_nights import read
from tests.support.processes import free_ports, is_gone, wait_until

FIRST_PIECE = r"outcomes/000000\.json"


def test_schedule_scores_by_itself_through_a_lost_server_and_a_restart(
    processes, faults, site, tmp_path
):
    (port,) = free_ports()
    api = Api(f"http://127.0.0.1:{port}/api")
    env = {
        **HURRIED,
        "PREFECT_HOME": str(tmp_path / "home"),
        "PREFECT_SERVER_API_PORT": str(port),
        "PREFECT_API_AUTH_STRING": LOGIN,
    }

    def serve(cron):
        paths = (site.labelled, "--model", site.model, "--out", "out/{day}")
        options = ("--cron", cron, "--timezone", "Asia/Tokyo", "--workers", 1)
        return processes.start("cautious", "schedule", *paths, *options, env=env, cwd=tmp_path)

    def stop(serving, how):
        started = serving.descendants()
        how()
        output = serving.ends_with(0)
        wait_until(lambda: all(map(is_gone, started)), "the end of all that it started")
        return output

    faults.arm("hold", FIRST_PIECE)
    serving = serve("* * * * * */5")
    faults.await_held(serving)
    run = api.newest_run()
    nightly = api.get("/deployments/name/score/nightly")
    assert nightly["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
    assert_guarded(api)

    (server,) = (child for child in serving.descendants() if "server" in child.cmdline())
    server.kill()
    wait_until(lambda: is_gone(server) and api.is_up(), "the server's return", serving)
    # A poll that is still retrying at SIGTERM may start one more run, which Prefect lets finish.
    polls = serving.output().count("at capacity")
    wait_until(lambda: serving.output().count("at capacity") > polls + 1, "a new poll", serving)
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
    assert LOGIN not in stop(serving, serving.interrupt)

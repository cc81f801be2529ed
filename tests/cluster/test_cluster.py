"""Joining an outside cluster, and what is said when that cannot work."""

import os
import re
import socket
import ssl

import dask
import numpy as np
import psutil
import pytest
from distributed import Security, rpc
from distributed.comm.core import FatalCommClosedError
from threadpoolctl import threadpool_info

from cautious import jobs
from cautious.cluster.connection import Cluster
from cautious.cluster.faults import ClusterError
from cautious.errors import InputError
from tests.support.job_nights import assert_same_result
from tests.support.processes import ROOT, DaskCluster

IMPATIENT = {"distributed.comm.timeouts.connect": "2s"}


def another_version(folder):
    """The environment of a process that takes itself for cautious 0.0.1."""
    metadata = folder / "other/cautious-0.0.1.dist-info/METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Metadata-Version: 2.1\nName: cautious\nVersion: 0.0.1\n")
    return {"PYTHONPATH": str(folder / "other")}


def test_each_worker_gets_the_shared_value_once_and_results_keep_their_order(client):
    def work(shared, item):
        return item + shared[0], os.getpid(), id(shared)

    results = Cluster(client=client).map(work, np.arange(5, 1000), range(40), "Adding")
    assert [value for value, *_ in results] == list(range(5, 45))
    copies = {(process, copy) for _, process, copy in results}
    assert len(copies) == len(dict(copies)) == 2
    assert not client.amm.running()  # or it would drop a copy now and then


def test_the_local_cluster_takes_orders_only_with_its_key_and_has_no_other_port(client):
    workers = client.run(os.getpid)
    for address in (client.scheduler.address, *workers):
        own_key_only = Security.temporary().get_connection_args("client")
        own_key_only["ssl_context"].verify_mode = ssl.CERT_NONE

        async def ask(address=address, login=own_key_only):
            async with rpc(address, connection_args=login, timeout=1) as stranger:
                return await stranger.identity()

        with pytest.raises((OSError, FatalCommClosedError)):
            client.sync(ask)
        assert client.sync(ask, login=client.connection_args)["type"]

    for address, process in workers.items():
        sockets = psutil.Process(process).net_connections()
        listening = {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
        assert listening == {int(address.rpartition(":")[2])}
    pages = client.scheduler_info()["services"]["dashboard"]
    assert pages not in {each.laddr.port for each in psutil.Process().net_connections()}


def test_a_scheduler_that_does_not_answer(site, tmp_path):
    with socket.socket() as reserved, dask.config.set(IMPATIENT):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"Cannot reach the Dask scheduler at {address}"):
            jobs.score(site.night, site.model, tmp_path, scheduler=address)


def test_no_workers_then_blind_ones_then_ones_of_another_version(processes, site, tmp_path):
    cluster = DaskCluster(processes, workers=0)

    def score(out=tmp_path / "out"):
        jobs.score(site.night, site.model, out, scheduler=cluster.address)

    with dask.config.set(IMPATIENT), pytest.raises(ClusterError, match="no workers.*dask worker"):
        score()

    # The same path leads each process to its own folder, as on machines that share no disk.
    cluster.add_worker(env={"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"})
    if os.path.exists("/proc/self/cwd"):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="cannot see"):
            patch.chdir(tmp_path)
            score("/proc/self/cwd/elsewhere")

    with Cluster(scheduler=cluster.address) as joined:
        (pools,) = joined.map(lambda *_: threadpool_info(), None, [0], "Counting threads")
    assert {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"} == {1}

    cluster.add_worker(env=another_version(tmp_path))
    with pytest.raises(InputError, match=r"worker at .* has cautious 0\.0\.1"):
        score()


def test_a_scheduler_of_another_version(processes, tmp_path):
    cluster = DaskCluster(processes, workers=0, env=another_version(tmp_path))
    cluster.add_worker(env={"PYTHONPATH": ""})
    with (
        Cluster(scheduler=cluster.address) as joined,
        pytest.raises(InputError, match=r"scheduler at .* has cautious 0\.0\.1"),
    ):
        joined.client()


def test_the_manuals_worker_command_gives_each_core_one_thread(processes):
    """Dask is told of 6 cores, since with 4 or fewer `--nworkers auto` gives one thread too."""
    manual = (ROOT / "docs/operations.md").read_text()
    (flags,) = re.findall(r"^    dask worker \S+ (.*)", manual, re.MULTILINE)
    cluster = DaskCluster(processes, workers=0)
    start = "import dask.system as s; s.CPU_COUNT = 6; from dask.__main__ import main; main()"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = processes.start(
        "python", "-c", start, "worker", cluster.address, *flags.split(), *local
    )
    worker.await_output("Registered to")
    assert set(re.findall(r"Threads: +(\d+)", worker.output())) == {"1"}


def test_a_script_without_a_main_guard_runs_once_and_keeps_its_environment(processes, tmp_path):
    (tmp_path / "script.py").write_text(
        "import os\n"
        "from cautious.cluster.connection import Cluster\n"
        "before = dict(os.environ)\n"
        "with Cluster(workers=1) as cluster:\n"
        "    print(cluster.map(pow, 2, [3, 4], 'Powers'), os.environ == before)\n"
    )
    assert processes.run("python", tmp_path / "script.py") == "[8, 16] True\n"


def test_tls_through_dasks_own_settings(processes, site, tmp_path):
    keys = Security.temporary()
    (tmp_path / "cert.pem").write_text(keys.tls_ca_file)
    (tmp_path / "key.pem").write_text(keys.tls_client_key)
    env = {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(tmp_path / "cert.pem"),
    }
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        env[f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT"] = str(tmp_path / "cert.pem")
        env[f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY"] = str(tmp_path / "key.pem")
    cluster = DaskCluster(processes, workers=1, protocol="tls", env=env)
    with pytest.raises(InputError, match="TLS settings"):
        jobs.score(site.night, site.model, tmp_path / "out", scheduler=cluster.address)
    processes.run(*site.score(tmp_path / "out", "--scheduler", cluster.address), env=env)
    assert_same_result(tmp_path / "out", site.clean)

"""Work stays in the calling process until a cluster is asked for, or would pay."""

import os
import subprocess
import sys

import pytest

from cautious.cluster import connection
from cautious.cluster.connection import Cluster


def process_of(shared, item):
    return item, os.getpid()


def test_short_work_stays_here():
    with Cluster() as cluster:
        cluster.warm_up()
        found = cluster.map(process_of, None, range(50), "Asking")
    assert found == [(item, os.getpid()) for item in range(50)]


@pytest.mark.slow
def test_long_work_moves_to_local_workers_unless_it_cannot_be_divided(monkeypatch):
    monkeypatch.setattr(connection, "_SECONDS_WORTH_A_CLUSTER", 0.0)
    with Cluster() as cluster:
        assert cluster.map(process_of, None, [7], "Asking") == [(7, os.getpid())]
        items, processes = zip(*cluster.map(process_of, None, range(5), "Asking"), strict=True)
    assert items == (0, 1, 2, 3, 4)
    assert processes[0] == os.getpid() and os.getpid() not in processes[1:]


@pytest.mark.slow
def test_a_small_job_never_imports_dask(tmp_path):
    program = (
        "import sys\n"
        "from cautious import jobs\n"
        "from tests.support.job_nights import make_rows\n"
        f"folder = {str(tmp_path)!r}\n"
        "make_rows(200, seed=2).to_pandas().to_parquet(data := folder + '/rows.parquet')\n"
        "jobs.train(data, 'label', folder + '/model', id='tag', preset='paper')\n"
        "jobs.score(data, folder + '/model', folder + '/out')\n"
        "print(*sys.modules)\n"
    )
    # Compiling code for the first time would count as long work.
    patient = "from cautious.cluster import connection as c; c._SECONDS_WORTH_A_CLUSTER = 1e3\n"
    loaded = subprocess.check_output([sys.executable, "-c", patient + program], text=True).split()
    assert (tmp_path / "out/_PASSED").exists()
    assert not {"dask", "distributed"}.intersection(loaded)


@pytest.mark.parametrize("how", ["variable", "file"])
def test_dasks_own_setting_asks_for_a_cluster(how, tmp_path):
    address = "tcp://127.0.0.1:8786"  # only read, never reached
    env = {**os.environ, "HOME": str(tmp_path)}
    if how == "variable":
        env["DASK_SCHEDULER_ADDRESS"] = address
    else:
        (tmp_path / ".config/dask").mkdir(parents=True)
        (tmp_path / ".config/dask/dask.yaml").write_text(f"scheduler-address: {address}")
    program = "from cautious.cluster import connection; print(connection._configured_scheduler())"
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True).strip() == (
        address
    )

"""Real processes that die at chosen moments. Each rerun is on another cluster, the shared one."""

import itertools
import os
import shutil
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from cautious import jobs
from cautious.cluster.connection import Cluster
from cautious.storage.lock import LEASE_SECONDS, FolderBusyError
from cautious.storage.models import current_model_id, load_model
from tests.support.job_nights import LATE_PIECE, assert_same_result, read, snapshot
from tests.support.processes import DaskCluster, is_gone, wait_until

needs_dev_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def rerun(site, out, client, faults):
    """Run again, and check that this reuses the finished pieces and gives the clean result."""

    def rerun(**options):
        faults.clear()
        done = [note.stem for note in out.glob("_*/*/notes/outcomes/*.json")]
        staged = {
            name.replace("__", "/"): stamp
            for folder in out.glob("_*/*/files")
            for name, stamp in snapshot(folder).items()
            if name.endswith(tuple(f"{number}.parquet" for number in done))
        }
        assert staged
        jobs.score(site.night, site.model, out, client=client, **options)
        assert_same_result(out, site.clean)
        assert staged.items() <= snapshot(out).items()
        assert snapshot(out).keys() == snapshot(site.clean).keys()

    return rerun


def test_a_run_survives_its_only_local_worker(processes, faults, site, out):
    faults.arm("hold", LATE_PIECE)
    driver = processes.start(*site.score(out, "--workers", 1))
    os.kill(faults.await_held(driver), signal.SIGKILL)
    faults.clear()
    driver.ends_with(0)
    assert_same_result(out, site.clean)


def arrive(folder, fatal):
    """What unpickling a `Poisoned` does. Arrivals are counted by the files that they leave."""
    for count in itertools.count():
        with suppress(FileExistsError):
            (folder / str(count)).touch(exist_ok=False)
            break
    if count == fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return Poisoned(folder, fatal)


@dataclass
class Poisoned:
    folder: Path
    fatal: int

    def __reduce__(self):
        return arrive, (self.folder, self.fatal)


@pytest.mark.slow
@pytest.mark.parametrize("fatal", [0, 1], ids=["from the driver", "from another worker"])
def test_a_worker_that_dies_as_it_gets_the_model_does_not_hang_the_job(tmp_path, fatal):
    with Cluster(workers=2) as cluster:
        found = cluster.map(lambda _, item: -item, Poisoned(tmp_path, fatal), range(4), "Negating")
    assert found == [0, -1, -2, -3] and (tmp_path / str(fatal)).exists()


def test_a_run_survives_a_worker_and_a_rerun_the_scheduler(
    processes, faults, site, tmp_path, out, rerun
):
    cluster = DaskCluster(processes)
    faults.arm("hold", LATE_PIECE)
    driver = processes.start(*site.score(tmp_path / "first", "--scheduler", cluster.address))
    os.kill(faults.await_held(driver), signal.SIGKILL)
    faults.clear()
    driver.ends_with(0)
    assert_same_result(tmp_path / "first", site.clean)

    faults.arm("hold", LATE_PIECE)
    driver = processes.start(*site.score(out, "--scheduler", cluster.address))
    faults.await_held(driver)
    cluster.scheduler.kill()
    output = driver.ends_with(1)
    assert "Lost the Dask scheduler" in output and "Traceback" not in output
    assert not (out / "_SUCCESS").exists()
    for worker in cluster.workers:
        worker.kill()
    rerun()


def test_the_driver_killed_while_scoring(processes, faults, site, out, client, rerun):
    jobs.score(site.night, site.model, out, detail="sets", client=client)
    old = snapshot(out)
    faults.arm("hold", LATE_PIECE)
    driver = processes.start(*site.score(out, "--overwrite", "--workers", 2))
    faults.await_held(driver)
    with pytest.raises(FolderBusyError, match=f"process {driver.pid}"):
        jobs.score(site.night, site.model, out, csv=True, overwrite=True, client=client)

    workers = driver.descendants()
    driver.kill()
    wait_until(lambda: all(map(is_gone, workers)), "the local workers end with their driver")
    assert len(workers) == 2
    assert old.items() < snapshot(out).items()
    started = time.monotonic()
    rerun(overwrite=True)
    assert time.monotonic() - started < LEASE_SECONDS


def test_the_driver_killed_while_publishing(processes, faults, site, out, client, rerun):
    jobs.score(site.night, site.model, out, detail="sets", client=client)
    faults.arm("hold", r"predictions/part-000004\.parquet")
    driver = processes.start(*site.score(out, "--overwrite", "--workers", 2))
    assert faults.await_held(driver) == driver.pid
    driver.kill()
    assert len(read(out, "predictions")["run_id"].unique()) == 2
    assert not (out / "_SUCCESS").exists()
    rerun()


def test_ctrl_c(processes, faults, site, out, rerun):
    faults.arm("hold", LATE_PIECE)
    driver = processes.start(*site.score(out, "--workers", 2))
    faults.await_held(driver)
    workers = driver.descendants()
    driver.interrupt()
    output = driver.ends_with(1)
    assert "Interrupted" in output and "Traceback" not in output
    assert all(map(is_gone, workers))
    assert not (out / "_SUCCESS").exists()
    rerun()


@needs_dev_full
def test_a_full_disk_while_scoring(processes, faults, site, out, rerun):
    faults.arm("full", r"relations__part-000006")
    output = processes.run(*site.score(out, "--workers", 2), status=1)
    assert "No space left" in output and str(out) in output and "Traceback" not in output
    assert not (out / "_SUCCESS").exists()
    rerun()


@pytest.mark.parametrize(
    ("fault", "file"),
    [pytest.param("full", "current.json", marks=needs_dev_full), ("hold", "model.json")],
)
def test_failed_training_leaves_the_current_model(processes, faults, site, tmp_path, fault, file):
    model = shutil.copytree(site.model, tmp_path / "model")
    faults.arm(fault, file)
    options = (
        "--label",
        "label",
        "--drop",
        "tag",
        "--preset",
        "paper",
        "--promote",
        "--workers",
        1,
    )
    driver = processes.start("cautious", "train", site.labelled, "--model", model, *options)
    if fault == "hold":
        faults.await_held(driver)
        driver.kill()
    else:
        assert "No space left" in driver.ends_with(1)
    assert current_model_id(model) == current_model_id(site.model)
    assert load_model(model).profile.n_rows == 300

"""A Dask cluster on this machine, for jobs that are given none."""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
from typing import Any

import dask
from distributed import LocalCluster, Security
from distributed.deploy.spec import ProcessInterface

from .faults import ClusterError
from .local_worker import SETTINGS

_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


def start_local_cluster(workers: int) -> LocalCluster:
    """A scheduler in this process, and workers of one thread that are still loading.

    They talk only to holders of a key that is made here, and serve no web pages.
    """
    with dask.config.set(SETTINGS):
        cluster = LocalCluster(
            n_workers=workers,
            worker_class=WorkerProcess,
            host="127.0.0.1",
            protocol="tls://",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            security=Security.temporary(),
            silence_logs=logging.CRITICAL,
        )
    cluster.scheduler.loop.add_callback(cluster.scheduler.http_server.stop)
    return cluster


class WorkerProcess(ProcessInterface):
    """A worker in a plain subprocess, since neither of Dask's own kinds will do.

    A `Nanny` imports the user's script again, which fails without a `__main__` guard, and changes
    the caller's environment. A `SubprocessWorker` outlives a killed driver. Both get its Ctrl-C.
    """

    def __init__(self, scheduler: str, security: Security, **_: Any) -> None:
        super().__init__()
        self._scheduler, self._security = scheduler, security
        self._launch()

    def restart_if_killed(self) -> None:
        """A worker that failed by itself would only fail again."""
        status = self._process.poll()
        if status is None:
            return
        if status > 0 and os.name == "posix":
            self._log.seek(0)
            last_lines = self._log.read().decode(errors="replace").strip().splitlines()[-3:]
            raise ClusterError("A local worker failed: " + " ".join(last_lines))
        self.kill()
        self._launch()

    def kill(self) -> None:
        with self._process:  # closes the pipe, and waits
            self._process.kill()
        self._log.close()
        self._folder.cleanup()

    async def close(self) -> None:
        self.kill()
        await super().close()

    def _launch(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="cautious-", ignore_cleanup_errors=True)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        module = "cautious.cluster.local_worker"
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, self._scheduler, self._folder.name],
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": paths},
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
            bufsize=0,
        )
        assert self._process.stdin is not None
        self._process.stdin.write(pickle.dumps(self._security))  # others can read the arguments


def close_local_cluster(cluster: LocalCluster) -> None:
    """Kill first, or Dask would wait for running tasks and move results that nobody wants."""
    for worker in cluster.workers.values():
        worker.kill()
    cluster.close()

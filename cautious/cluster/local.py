"""A Dask cluster on this machine, for jobs that are given none.

The workers are plain subprocesses. Those of `LocalCluster` would import the user's script again,
which fails without a `__main__` guard, and each would print a traceback on Ctrl-C.
"""

import logging
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import dask
from distributed import LocalCluster, Security

from .faults import ClusterError

_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
_SETTINGS: dict[str, object] = {
    # These feed a dashboard that this cluster does not have, at a few percent of each core.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.http.routes": [],
    # It would drop the model from a worker that is idle for a moment, to be sent and prepared anew.
    "distributed.scheduler.active-memory-manager.start": False,
}


class LocalWorkers:
    """A scheduler in this process, and worker processes of one thread each."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._folder = tempfile.TemporaryDirectory(prefix="cautious-", ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "workers.log")
        self._processes = [self._launch() for _ in range(count)]
        self._scheduler: LocalCluster | None = None

    def start_scheduler(self) -> str:
        with dask.config.set(_SETTINGS):
            self._scheduler = LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                protocol="tcp://",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                security=Security(require_encryption=False),
                silence_logs=logging.CRITICAL,
            )
        for process in self._processes:
            self._introduce(process)
        return self._scheduler.scheduler_address

    def replace_dead(self) -> None:
        """Replace workers that were killed. One that failed by itself would only fail again."""
        for index, process in enumerate(self._processes):
            if process.poll() is None:
                continue
            if process.returncode > 0 and os.name == "posix":
                last_lines = self._log.read_text(errors="replace").strip().splitlines()[-3:]
                raise ClusterError("A local worker failed: " + " ".join(last_lines))
            _stop(process)
            self._processes[index] = self._launch()
            self._introduce(self._processes[index])

    def close(self) -> None:
        for process in self._processes:
            _stop(process)
        if self._scheduler is not None:
            self._scheduler.close()
        self._folder.cleanup()

    def _launch(self) -> subprocess.Popen[bytes]:
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        settings = {
            "DASK_" + name.upper().replace(".", "__").replace("-", "_"): str(value)
            for name, value in _SETTINGS.items()
        }
        with self._log.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "cautious.cluster.local_worker", self._folder.name],
                env={**os.environ, **_WORKER_ENVIRONMENT, **settings, "PYTHONPATH": paths},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )

    def _introduce(self, process: subprocess.Popen[bytes]) -> None:
        assert self._scheduler is not None and process.stdin is not None
        with suppress(BrokenPipeError):  # `replace_dead` will find it
            process.stdin.write(f"{self._scheduler.scheduler_address}\n".encode())


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()

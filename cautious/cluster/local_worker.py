"""A worker process of the local cluster.

Its arguments are the scheduler's address and a folder. Its login comes on standard input.
"""

import asyncio
import logging
import os
import pickle
import sys
import threading
from importlib import import_module

from .startup import loading_modules

SETTINGS: dict[str, object] = {
    # These feed a dashboard that this cluster does not have, at a few percent of each core.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # It would drop the model from a worker that is idle for a moment, to be sent and prepared anew.
    "distributed.scheduler.active-memory-manager.start": False,
}


def _exit_with_driver() -> None:
    """The pipe closes however the driver ends, so no worker is ever left behind."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


async def _serve(scheduler: str, folder: str) -> None:
    import dask
    from distributed import Worker

    security = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_driver, daemon=True).start()
    dask.config.set(SETTINGS)
    worker = Worker(
        scheduler,
        nthreads=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=folder,
        security=security,
        # Tasks hold memory that Dask cannot spill, so a worker that paused would never go on.
        memory_limit=0,
        silence_logs=logging.ERROR,
    )
    async with worker:
        worker.http_server.stop()
        await worker.finished()


def main() -> None:
    with loading_modules():  # while the driver is still planning
        for name in ("distributed", "pandas", "cautious.jobs.piece_scoring"):
            import_module(name)
    asyncio.run(_serve(*sys.argv[1:]))
    os._exit(0)


if __name__ == "__main__":
    main()

"""A worker process of the local cluster. It reads the scheduler's address from standard input."""

import asyncio
import logging
import os
import sys
import threading
from importlib import import_module

from .startup import loading_modules


def _exit_with_driver() -> None:
    """The pipe closes however the driver ends, so no worker is ever left behind."""
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(0)


async def _serve(scheduler: str, folder: str) -> None:
    from distributed import Security, Worker

    worker = Worker(
        scheduler,
        nthreads=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=folder,
        security=Security(require_encryption=False),
        # Pieces are small, and a worker that pauses for memory would never go on.
        memory_limit=0,
        silence_logs=logging.ERROR,
    )
    async with worker:
        await worker.finished()


def main() -> None:
    with loading_modules():  # while the driver is still starting its scheduler
        for name in ("distributed", "pandas", "cautious.jobs.piece_scoring"):
            import_module(name)
    if scheduler := sys.stdin.readline().strip():
        threading.Thread(target=_exit_with_driver, daemon=True).start()
        asyncio.run(_serve(scheduler, sys.argv[1]))
    os._exit(0)


if __name__ == "__main__":
    main()

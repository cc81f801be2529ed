"""Which of a cluster's workers can take work."""

from typing import NamedTuple

from distributed import Client


class Capacity(NamedTuple):
    """`stalled` workers have paused for lack of memory, and run no task whose end would free it."""

    threads: dict[str, int]  # of the other workers, by address
    stalled: set[str]


def read_capacity(client: Client, timeout: float) -> Capacity:
    """Raises `OSError` if the scheduler does not answer in time."""
    scheduler = client.scheduler
    if client.status != "running" or scheduler is None:
        raise ConnectionError("The client is closed.")
    threads = client.sync(scheduler.ncores, callback_timeout=timeout)
    if threads == client.sync(scheduler.ncores_running, callback_timeout=timeout):
        return Capacity(threads, set())  # which spares a large cluster the long answer below
    workers = client.sync(scheduler.identity, n_workers=-1, callback_timeout=timeout)["workers"]
    stalled = {
        address
        for address, worker in workers.items()
        if worker["status"] == "paused" and not worker["metrics"]["task_counts"].get("executing")
    }
    return Capacity({address: threads[address] for address in threads.keys() - stalled}, stalled)

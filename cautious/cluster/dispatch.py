"""Feeding tasks to a Dask client, a few for each thread, through the loss of workers."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker

from .._native.executor import Item, Result
from ..storage.formats import package_version
from .capacity import Capacity
from .faults import ClusterError
from .tasks import Box, run_task

# More than two a thread, or Dask would assign them all at once instead of queueing them.
_TASKS_PER_THREAD = 4
_SECONDS_BETWEEN_CHECKS = 2.0
# A request costs the driver and the scheduler about the same for one task as for many. So results
# are fetched, and their places refilled, once there is one for so many threads, or after so long.
_THREADS_PER_RESULT, _SECONDS_FOR_A_BATCH = 2, 1.0
# Long tasks are polled less often, since on a small machine each poll takes time from a worker.
_SHORTEST_PAUSE, _LONGEST_PAUSE, _PAUSE_GROWTH = 0.003, 0.05, 1.2
_SECONDS_FOR_A_TRANSFER = 600
_SECONDS_FOR_COPIES = 10  # a worker that is slower fetches its copy with its first task
_MAX_SENDS = 5


def dispatch(
    client: Client,
    await_workers: Callable[[], Capacity],
    function: Callable[[Any, Item], Result],
    shared: Any,
    items: Sequence[Item],
    first: int,
) -> Iterator[tuple[int, Result]]:
    """Yield `(index, function(shared, items[index]))` from the index `first`, as the results come.

    `await_workers` raises if the cluster is gone. Dask itself repeats the tasks of a lost worker,
    unless the last copy of `shared` went with it. It never moves those of a paused one.
    """
    name = "cautious-" + getattr(function, "__name__", "task").strip("_<>")
    waiting = deque(range(first, len(items)))
    running: dict[Future, int] = {}
    sent: Future | None = None
    stalled: set[str] = set()
    sends_in_vain, next_check, next_fetch, pause = 0, 0.0, 0.0, _SHORTEST_PAUSE

    def take_back(futures: Iterable[Future]) -> None:
        for future in sorted(futures, key=running.__getitem__, reverse=True):
            waiting.appendleft(running.pop(future))
            future.release()

    try:
        while waiting or running:
            done = [future for future in running if future.done()]
            if sent is None or (time.monotonic() >= next_check and not done):
                capacity, next_check = await_workers(), time.monotonic() + _SECONDS_BETWEEN_CHECKS
                n_threads = sum(capacity.threads.values())
                # Twice in a row, since a worker's report may be older than its task.
                take_back(_assigned_to(client, stalled & capacity.stalled, running))
                stalled = capacity.stalled
            if sent is None:
                if (sends_in_vain := sends_in_vain + 1) > _MAX_SENDS:
                    raise _workers_keep_dying()
                if (sent := _send(client, shared, capacity.threads)) is None:
                    continue
            room = min(_TASKS_PER_THREAD * n_threads - len(running), len(waiting))
            if indexes := [waiting.popleft() for _ in range(room)]:
                calls = [Box(cloudpickle.dumps((function, items[index]))) for index in indexes]
                try:
                    running.update(zip(_submit(client, name, sent, calls), indexes, strict=True))
                except Exception:  # Dask has no class for a closed client
                    await_workers()
                    raise
            is_full = len(done) >= min(n_threads // _THREADS_PER_RESULT, len(running))
            if not (done and (is_full or time.monotonic() >= next_fetch)):
                time.sleep(pause)  # Dask's own waits would never end on a cluster that is gone.
                pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)
            elif (results := _fetch(client, done)) is None:
                take_back(running)
                sent = None
            else:
                sends_in_vain, pause = 0, _SHORTEST_PAUSE
                next_fetch = time.monotonic() + _SECONDS_FOR_A_BATCH
                for future, result in zip(done, results, strict=True):
                    yield running.pop(future), result.value
    finally:
        take_back(running)


def _assigned_to(client: Client, workers: set[str], futures: Iterable[Future]) -> list[Future]:
    if not workers:
        return []
    assigned = client.processing()
    keys = {key for worker in workers for key in assigned.get(worker, ())}
    return [future for future in futures if future.key in keys]


def _send(client: Client, shared: Any, workers: Iterable[str]) -> Future | None:
    """Give every worker its one copy. None if the first of them or the scheduler left meanwhile.

    Dask's own broadcast never ends if a worker dies during it. So one worker gets a copy, and an
    empty task makes each of the others fetch theirs. Without that, few tasks would all go to one.
    """
    try:
        sent = client.scatter(Box(shared), hash=False)
    except (OSError, CancelledError):
        return None
    fetches = [
        client.submit(bool, sent, workers=worker, allow_other_workers=True, pure=False)
        for worker in workers
    ]
    deadline = time.monotonic() + _SECONDS_FOR_COPIES
    while not all(fetch.done() for fetch in fetches) and time.monotonic() < deadline:
        time.sleep(_SHORTEST_PAUSE)
    return sent


def _submit(client: Client, name: str, sent: Future, calls: list[Box]) -> list[Future]:
    keys = [f"{name}-{uuid.uuid4().hex}" for _ in calls]
    versions = [package_version()] * len(calls)
    return client.map(run_task, [sent] * len(calls), calls, versions, key=keys)


def _fetch(client: Client, futures: list[Future]) -> list[Box] | None:
    """The tasks' results, or None if the cluster dropped one. A task's own error is raised."""
    try:
        return client.sync(client.gather, futures, callback_timeout=_SECONDS_FOR_A_TRANSFER)
    except KilledWorker:
        raise _workers_keep_dying() from None
    except CancelledError:
        return None
    except OSError:
        if any(future.status == "error" for future in futures):
            raise
        return None


def _workers_keep_dying() -> ClusterError:
    return ClusterError(
        "Workers keep dying on this job, most often for lack of memory. See their logs, and give "
        "each more memory or start fewer."
    )

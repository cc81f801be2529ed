"""Feeding tasks to a Dask client, a few at a time, through the loss of workers."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker, as_completed

from .._native.executor import Item, Result
from ..storage.formats import package_version
from .capacity import Capacity
from .faults import ClusterError
from .tasks import Box, run_task

# More than two a thread, or Dask would assign them all at once instead of queueing them.
_TASKS_PER_THREAD = 4
_SECONDS_BETWEEN_CHECKS = 2.0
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
    completed = as_completed(loop=client.loop)
    sent: Future | None = None
    stalled: set[str] = set()
    sends_in_vain, next_check, pause = 0, 0.0, _SHORTEST_PAUSE

    def take_back(futures: Iterable[Future]) -> None:
        for future in sorted(futures, key=running.__getitem__, reverse=True):
            waiting.appendleft(running.pop(future))
            future.release()

    try:
        while waiting or running:
            if sent is None or (time.monotonic() >= next_check and not completed.has_ready()):
                capacity, next_check = await_workers(), time.monotonic() + _SECONDS_BETWEEN_CHECKS
                window = _TASKS_PER_THREAD * sum(capacity.threads.values())
                # Twice in a row, since a worker's report may be older than its task.
                take_back(_assigned_to(client, stalled & capacity.stalled, running))
                stalled = capacity.stalled
            if sent is None:
                if (sends_in_vain := sends_in_vain + 1) > _MAX_SENDS:
                    raise _workers_keep_dying()
                if (sent := _send(client, shared, capacity.threads)) is None:
                    continue
            while waiting and len(running) < window:
                call = Box(cloudpickle.dumps((function, items[waiting[0]])))
                key = f"{name}-{uuid.uuid4().hex}"
                try:
                    future = client.submit(run_task, sent, call, package_version(), key=key)
                except Exception:  # Dask has no class for a closed client
                    await_workers()
                    raise
                running[future] = waiting.popleft()
                completed.add(future)
            if not completed.has_ready():  # `next` would wait for ever on a cluster that is gone
                time.sleep(pause)
                pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)
            elif (future := next(completed)) in running:
                if (result := _fetch(future)) is None:
                    take_back(running)
                    sent = None
                else:
                    sends_in_vain, pause = 0, _SHORTEST_PAUSE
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


def _fetch(future: Future) -> Box | None:
    """The task's result, or None if the cluster dropped it. The task's own error is raised."""
    try:
        return future.result(timeout=_SECONDS_FOR_A_TRANSFER)
    except KilledWorker:
        raise _workers_keep_dying() from None
    except CancelledError:
        return None
    except OSError:
        if future.status == "error":
            raise
        return None


def _workers_keep_dying() -> ClusterError:
    return ClusterError(
        "Workers keep dying on this job, most often for lack of memory. See their logs, and give "
        "each more memory or start fewer."
    )

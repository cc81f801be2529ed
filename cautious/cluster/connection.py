"""Where a job's work runs: on the cluster that was asked for, or here until one would pay."""

from __future__ import annotations

import os
import site
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from .._native.executor import Item, Result
from ..errors import InputError
from ..io.locations import Location
from ..progress import progress
from .faults import ClusterError

if TYPE_CHECKING:
    from distributed import Client

    from .session import Session

# Local workers take about two seconds to load, which two of them win back on this much work.
_SECONDS_WORTH_A_CLUSTER = 4.0


class Cluster:
    """The caller's client, an outside scheduler, or a number of local workers.

    Given none of these, it works in the calling process without importing Dask, and moves to a
    local cluster once the work proves long enough. It connects on first use, and again after a
    fault, so a job with nothing to do starts nothing.
    """

    def __init__(
        self, workers: int | None = None, scheduler: str | None = None, client: Client | None = None
    ) -> None:
        scheduler = scheduler or None
        if sum(choice is not None for choice in (workers, scheduler, client)) > 1:
            raise InputError(
                "--workers starts a local cluster and --scheduler (or client=) joins one. "
                "Give only one of them."
            )
        if workers is not None and workers < 1:
            raise InputError(f"--workers must be at least 1, not {workers}.")
        if workers is None and client is None:
            scheduler = scheduler or _configured_scheduler()
        if scheduler and "@" in scheduler:
            raise InputError("--scheduler takes an address such as tcp://HOST:8786, with no login.")
        self._choice = workers, scheduler, client
        self._uses_dask = any(choice is not None for choice in self._choice)
        self._divisible_seconds = 0.0  # of work done here that workers could have shared
        self._must_see: list[Location] = []
        self._session: Session | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            session.close()

    def warm_up(self, is_large: bool = False) -> None:
        """Start local workers now, if they were asked for or the job `is_large`.

        They then load while the driver prepares their work.
        """
        self._uses_dask |= is_large
        if self._uses_dask:
            self._open()

    def require_visible(self, *locations: Location) -> None:
        """Refuse to hand out work unless every worker finds these files."""
        self._must_see.extend(locations)

    def client(self) -> Client:
        """The client of a cluster that has workers fit for the job."""
        return self._open().client(self._must_see)

    def map(
        self,
        function: Callable[[Any, Item], Result],
        shared: Any,
        items: Sequence[Item],
        title: str,
    ) -> list[Result]:
        """The `Executor` of this cluster."""
        results: dict[int, Result] = {}
        with progress(title, len(items)) as advance:
            for index, result in self.as_completed(function, shared, items):
                results[index] = result
                advance(1)
        return [results[index] for index in range(len(items))]

    def as_completed(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """Yield `(index, function(shared, items[index]))` in any order, holding none of them."""
        from .._native.threads import one_thread

        done = 0
        while done < len(items) and not self._uses_dask:
            started = time.process_time()
            with one_thread():
                result = function(shared, items[done])
            seconds, left = time.process_time() - started, len(items) - done - 1
            self._divisible_seconds += seconds if left else 0.0
            expected = self._divisible_seconds + seconds * left
            self._uses_dask = left > 1 and expected > _SECONDS_WORTH_A_CLUSTER
            yield done, result
            done += 1
        if done == len(items):
            return
        from .dispatch import dispatch

        try:
            client, await_workers = self.client(), self._open().await_workers
            yield from dispatch(client, await_workers, function, shared, items, first=done)
        except ClusterError:
            self.close()
            raise

    def _open(self) -> Session:
        if self._session is None:
            from .session import Session

            self._session = Session(*self._choice)
        return self._session


def in_order(results: Iterable[tuple[int, Result]]) -> Iterator[Result]:
    """Those of `as_completed`. Sums of floats depend on their order, which must not depend on the
    cluster."""
    early: dict[int, Result] = {}
    due = 0
    for index, result in results:
        early[index] = result
        while due in early:
            yield early.pop(due)
            due += 1


def _configured_scheduler() -> str | None:
    """Dask's `scheduler-address`. Dask is slow to import, so ask it only if there may be one."""
    variables = {"DASK_SCHEDULER_ADDRESS", "DASK_CONFIG", "DASK_ROOT_CONFIG"}
    folders = ["~/.config/dask", *(f"{prefix}/etc/dask" for prefix in ("", *site.PREFIXES))]
    has_files = any(os.path.isdir(os.path.expanduser(folder)) for folder in folders)
    if not ("dask" in sys.modules or variables & os.environ.keys() or has_files):
        return None
    import dask

    return dask.config.get("scheduler-address", None) or None

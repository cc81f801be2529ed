"""A connection to a Dask cluster: reaching it, checking it, and waiting for its workers."""

import time
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_timedelta
from distributed import Client

from .._native.executor import Item, Result
from ..io.locations import Location
from ..progress import say
from ..storage.formats import package_version
from .capacity import Capacity, read_capacity
from .faults import ClusterError, ClusterSetupError, is_transient
from .local import close_local_cluster, start_local_cluster
from .tasks import first_unseen, require_version

# Python may be slow to start on a busy machine; a local worker that fails is noticed at once.
_SECONDS_FOR_LOCAL_WORKERS = 300


class Session:
    """The `client` given, or one to the scheduler at `address`, or else to new local `workers`."""

    def __init__(self, workers: int | None, address: str | None, client: Client | None) -> None:
        self._workers, self._address, self._given = workers or CPU_COUNT, address, client
        self._client: Client | None = None
        self._checked: list[Location] | None = None  # the files that the workers were seen to find
        self._timeout = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._local = None if address or client else start_local_cluster(self._workers)

    def close(self) -> None:
        try:
            if self._client is not None and self._client is not self._given:
                with suppress(OSError):
                    self._client.close(timeout=5)
        finally:
            if self._local is not None:
                close_local_cluster(self._local)

    def client(self, must_see: list[Location]) -> Client:
        """The client, once there are workers of our version that find these files."""
        if self._client is None:
            self._client = self._connect()
        if self._checked != must_see:
            self.await_workers()
            if self._local is None:
                self._check_workers(self._client, must_see)
            self._checked = list(must_see)
        return self._client

    def _connect(self) -> Client:
        if self._given is not None:
            return self._given
        if self._local is not None:
            return Client(
                self._local.scheduler_address,
                set_as_default=False,
                security=self._local.security,
                direct_to_workers=True,
            )
        say(f"Joining the Dask scheduler at {self._address}")
        try:
            return Client(self._address, set_as_default=False, timeout=self._timeout)
        except OSError as error:
            raise ClusterError(
                f"Cannot reach the Dask scheduler at {self._address}: {error}. Check the address, "
                "that the scheduler runs, and for tls:// Dask's TLS settings."
            ) from None
        except (ValueError, TypeError, RuntimeError) as error:
            raise ClusterSetupError(
                f"Cannot use the Dask scheduler at {self._address}: {error}. Give an address such "
                "as tcp://HOST:8786, or tls://HOST:8786 with Dask's TLS settings."
            ) from None

    def await_workers(self) -> Capacity:
        """Return the workers that can take work, after a bounded wait if there is none."""
        is_local = self._local is not None
        limit = _SECONDS_FOR_LOCAL_WORKERS if is_local else 2 * self._timeout
        deadline = time.monotonic() + limit
        # Local workers start together, and the first would otherwise get the first tasks of all.
        wanted = self._workers if is_local and self._checked is None else 1
        assert self._client is not None
        demand = None
        while len((capacity := self._capacity()).threads) < wanted:
            if time.monotonic() > deadline:
                raise self._no_workers_error(capacity, limit)
            if demand is None and not is_local:
                why = ": all have paused for lack of memory" if capacity.stalled else ""
                say(f"Waiting for workers at {self._where}{why}")
                demand = self._client.submit(int, pure=False)  # an adaptive cluster grows for it
            time.sleep(0.05 if is_local else 0.5)
        return capacity

    def _no_workers_error(self, capacity: Capacity, seconds: float) -> ClusterError:
        if capacity.stalled:
            return ClusterError(
                f"No progress for {seconds:.0f} seconds: every Dask worker at {self._where} has "
                "paused for lack of memory. Restart them with a higher --memory-limit, or with 0 "
                "for none, and run again."
            )
        return ClusterError(
            f"The Dask cluster at {self._where} has had no workers for {seconds:.0f} "
            f"seconds. Start some with `dask worker {self._where}`."
        )

    def _capacity(self) -> Capacity:
        if self._local is not None:
            for worker in self._local.workers.values():
                worker.restart_if_killed()
        assert self._client is not None
        try:
            return read_capacity(self._client, 2 * self._timeout)
        except OSError:
            raise ClusterError(
                f"Lost the Dask scheduler at {self._where}. Run again when it is back: "
                "finished work is kept."
            ) from None

    @property
    def _where(self) -> str:
        scheduler = self._client and self._client.scheduler
        return self._address or (scheduler.address if scheduler else "the given client")

    def _check_workers(self, client: Client, must_see: list[Location]) -> None:
        def on_workers(function: Callable[[Item], Result], argument: Item) -> dict[str, Result]:
            """By address. A worker that fails, as when it is just leaving, gives its error."""
            limit = 4 * self._timeout
            call = client._run  # unlike `run`, it can be given a time limit
            try:
                return client.sync(
                    call, function, argument, on_error="return", callback_timeout=limit
                )
            except OSError as error:
                raise ClusterError(f"The workers at {self._where} do not answer: {error}") from None

        for worker, theirs in on_workers(metadata.version, "cautious").items():
            if isinstance(theirs, str | metadata.PackageNotFoundError):
                require_version(f"The worker at {worker}", theirs, package_version())
        schedulers = None
        with suppress(metadata.PackageNotFoundError):
            schedulers = client.run_on_scheduler(metadata.version, "cautious")
        require_version(f"The scheduler at {self._where}", schedulers, package_version())
        for worker, unseen in on_workers(first_unseen, must_see).items():
            if isinstance(unseen, tuple):
                _refuse_blind_worker(worker, *unseen)


def _refuse_blind_worker(worker: str, location: Location, error: OSError | None) -> None:
    if not location.exists():  # then the file is gone, which the job itself will report
        return
    kind = ClusterError if error and is_transient(error) else ClusterSetupError
    raise kind(
        f"The worker at {worker} cannot see {location}{f' ({error})' if error else ''}. Workers "
        "read the input and write the result themselves: mount the same folders on all of them, "
        "or use s3:// addresses and give them the same AWS variables."
    )

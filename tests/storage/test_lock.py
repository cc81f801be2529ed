import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cautious.io.locations import Location
from cautious.storage import lock
from cautious.storage.lock import FolderBusyError, Lock


@pytest.fixture
def new_lock(anywhere, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.2)
    made = []

    def make():
        made.append(Lock(anywhere, Location.parse("/results")))
        return made[-1]

    yield make
    for each in made:
        each.release()


def test_a_living_holder_keeps_others_out_until_it_lets_go(new_lock):
    first = new_lock()
    first.acquire()
    with pytest.raises(FolderBusyError, match=r"Another run \(process \d+ on .*/results"):
        new_lock().acquire()
    first.check()
    first.release()
    new_lock().acquire()


def test_a_silent_claim_from_another_host_holds_for_its_lease(new_lock, anywhere, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.5)
    claim = anywhere / "1f.1.0.elsewhere"
    claim.write_bytes(b"")
    started = time.monotonic()
    new_lock().acquire()
    assert time.monotonic() - started >= 0.5
    assert not claim.exists()


def test_a_claim_that_reads_as_torn_or_gone_still_holds(new_lock, monkeypatch):
    holder = new_lock()
    holder.acquire()
    for read in (lambda file: b'{"host": "cut sh', lambda file: open("/no/such/claim").read()):  # noqa: SIM115
        monkeypatch.setattr(Location, "read_bytes", read)
        with pytest.raises(FolderBusyError):
            new_lock().acquire()
    holder.check()


def test_a_holder_learns_that_it_was_taken_over(new_lock, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 600)
    holder = new_lock()
    holder.acquire()
    holder.claim.delete()
    with pytest.raises(FolderBusyError, match="took over"):
        holder.check()


def test_runs_that_start_together_never_both_hold_it(new_lock):
    start, holders = threading.Barrier(6), []

    def contend(candidate):
        start.wait()
        try:
            candidate.acquire()
        except FolderBusyError:
            return
        holders.append(candidate)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(contend, [new_lock() for _ in range(6)]))
    assert len(holders) == 1

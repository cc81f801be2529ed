"""One run at a time in a folder, on a disk or on S3.

Each run writes a claim of its own and then lists the claims. If two start together, at least one
sees the other and steps back. This needs no rename and no conditional write. The holder rewrites
its claim every few seconds, which is how another host tells that it lives.
"""

from __future__ import annotations

import os
import random
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel

from ..io.locations import Location

HEARTBEAT_SECONDS = 5.0
LEASE_SECONDS = 60.0
_TRIES = 4

_held_here: set[str] = set()


class FolderBusyError(OSError):
    """Another run holds the folder."""


class _Holder(BaseModel):
    """The content of a claim."""

    host: str
    namespace: str  # containers may share a host name, but not their process numbers
    pid: int
    renewed: float


class Lock:
    """The right to change `guarded`. The claims lie in `folder`."""

    def __init__(self, folder: Location, guarded: Location) -> None:
        self._folder, self._guarded = folder, guarded
        self.claim = folder / f"{uuid.uuid4().hex}.json"
        self._released = threading.Event()
        self._writing = threading.Lock()
        self._renewed = 0.0

    def acquire(self) -> None:
        _held_here.add(self.claim.name)
        for _ in range(_TRIES):
            with suppress(FileNotFoundError):  # the last holder is removing its empty folders
                self._write()
                if not self._rivals():
                    threading.Thread(target=self._beat, daemon=True).start()
                    return
                self.claim.delete()
                for claim, holder in self._rivals():
                    self._outwait(claim, holder)
            time.sleep(random.uniform(0, 0.3))
        raise self._busy(None)

    def check(self) -> None:
        """Raise if another run took over, as it may after this one was suspended for long."""
        if time.time() - self._renewed > LEASE_SECONDS / 2 or not self.claim.exists():
            self._renew()

    def release(self) -> None:
        self._released.set()
        _held_here.discard(self.claim.name)
        with self._writing, suppress(OSError):  # a claim that stays behind counts as dead
            self.claim.delete()

    def _write(self) -> None:
        started = time.time()
        self.claim.write_json(_this_process(started).model_dump())
        self._renewed = started

    def _renew(self) -> None:
        with self._writing:
            if self._released.is_set() or not self.claim.exists():
                self._renewed = 0.0
                raise FolderBusyError(
                    f"Another run took over {self._guarded} while this one was silent. "
                    "Let it finish, then run again."
                )
            self._write()

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # `check` reports it, if it lasts
                self._renew()

    def _rivals(self) -> list[tuple[Location, _Holder]]:
        """The other claims, less those of runs known to be dead, which are removed."""
        rivals = []
        for claim in self._folder.files():
            if claim == self.claim or claim.name.startswith("."):
                continue
            holder = _read_claim(claim)
            if holder is None or _is_dead(claim, holder):
                claim.delete()
                claim.delete_partials()
            else:
                rivals.append((claim, holder))
        return rivals

    def _outwait(self, claim: Location, holder: _Holder) -> None:
        """Watch a claim until it goes, is renewed or expires. Clocks need not agree for this."""
        deadline = time.monotonic() + LEASE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 20)
            now = _read_claim(claim)
            if now is None or _is_dead(claim, now):
                break
            if now != holder or _local_status(now) == psutil.STATUS_STOPPED:
                raise self._busy(holder)
        claim.delete()

    def _busy(self, holder: _Holder | None) -> FolderBusyError:
        who = f" (process {holder.pid} on {holder.host})" if holder else ""
        return FolderBusyError(
            f"Another run{who} is writing to {self._guarded}. Wait for it, or give another --out."
        )


def _read_claim(claim: Location) -> _Holder | None:
    try:
        return _Holder.model_validate_json(claim.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _this_process(renewed: float = 0.0) -> _Holder:
    namespace = ""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        namespace = f"{boot} {os.readlink('/proc/self/ns/pid')}"
    return _Holder(host=socket.gethostname(), namespace=namespace, pid=os.getpid(), renewed=renewed)


def _local_status(holder: _Holder) -> str | None:
    """The status of the holder's process; None if it is on another host or hidden from us."""
    here = _this_process()
    if (holder.host, holder.namespace) != (here.host, here.namespace):
        return None
    try:
        return psutil.Process(holder.pid).status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD
    except psutil.AccessDenied:
        return None


def _is_dead(claim: Location, holder: _Holder) -> bool:
    status = _local_status(holder)
    if status is not None and holder.pid == os.getpid():
        return claim.name not in _held_here
    return status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE)

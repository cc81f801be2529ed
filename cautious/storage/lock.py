"""One run at a time in a folder, on a disk or in a cloud.

Each run writes a claim of its own and then lists the claims. If two start together, at least one
sees the other and steps back. This needs no conditional write, which not every store has. The
holder rewrites its claim every few seconds, which is how another host tells that it lives.

A claim is an empty file: its name says who holds it, and its time when it was renewed. So one
listing tells all, and no claim can be read half old and half new.
"""

import hashlib
import os
import random
import re
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from ..io.locations import Location

HEARTBEAT_SECONDS = 5.0
LEASE_SECONDS = 60.0
_TRIES = 4
_CLAIM = re.compile(r"\w+\.(?P<pid>\d+)\.(?P<machine>\w+)\.(?P<host>.*)")

_held_here: set[str] = set()


class FolderBusyError(OSError):
    """Another run holds the folder."""


class Lock:
    """The right to change `guarded`. The claims lie in `folder`."""

    def __init__(self, folder: Location, guarded: Location) -> None:
        self._folder, self._guarded = folder, guarded
        host = re.sub(r"[^\w.-]", "-", socket.gethostname())
        self.claim = folder / f"{uuid.uuid4().hex}.{os.getpid()}.{_this_machine()}.{host}"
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
                self._outwait(self._rivals())
            time.sleep(random.uniform(0, 0.3))
        raise self._busy("")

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
        self.claim.write_bytes(b"")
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

    def _rivals(self) -> dict[str, int]:
        """The other claims and their times, less those of runs known to be dead, which go."""
        rivals = {}
        for info in self._folder.entries():
            name = info.base_name
            if name == self.claim.name or name.startswith(".") or not info.is_file:
                continue
            if _is_dead(name):
                (self._folder / name).delete()
                (self._folder / name).delete_partials()
            else:
                rivals[name] = info.mtime_ns
        return rivals

    def _outwait(self, rivals: dict[str, int]) -> None:
        """Watch claims until they go, are renewed or expire. Clocks need not agree for this."""
        deadline = time.monotonic() + LEASE_SECONDS
        while rivals and time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 20)
            now = self._rivals()
            rivals = {name: renewed for name, renewed in rivals.items() if name in now}
            for name, renewed in rivals.items():
                if now[name] != renewed or _local_status(name) == psutil.STATUS_STOPPED:
                    raise self._busy(name)
        for name in rivals:
            (self._folder / name).delete()

    def _busy(self, claim: str) -> FolderBusyError:
        holder = _CLAIM.fullmatch(claim)
        who = f" (process {holder['pid']} on {holder['host']})" if holder else ""
        return FolderBusyError(
            f"Another run{who} is writing to {self._guarded}. Wait for it, or give another --out."
        )


def _this_machine() -> str:
    """The same for processes that see each other. Containers may share a host name, and not."""
    marks = socket.gethostname()
    with suppress(OSError):
        marks += Path("/proc/sys/kernel/random/boot_id").read_text()
        marks += os.readlink("/proc/self/ns/pid")
    return hashlib.sha256(marks.encode()).hexdigest()[:16]


def _local_status(claim: str) -> str | None:
    """The status of the holder's process; None if it is on another host or hidden from us."""
    holder = _CLAIM.fullmatch(claim)
    if not holder or holder["machine"] != _this_machine():
        return None
    if int(holder["pid"]) == os.getpid() and claim not in _held_here:
        return psutil.STATUS_DEAD
    try:
        return psutil.Process(int(holder["pid"])).status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD
    except psutil.AccessDenied:
        return None


def _is_dead(claim: str) -> bool:
    return _local_status(claim) in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE)

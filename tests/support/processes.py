"""Real processes for tests: started in their own group, waited for by condition, always ended."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
PATIENCE = 300  # seconds; only a failing test waits this long


def wait_until(condition, what, *processes):
    """Return the condition's first true value. Fails at once if one of `processes` ends."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        ended = any(not process.runs() for process in processes)
        if (ended or time.monotonic() > deadline) and not condition():
            pytest.fail("\n".join([f"Never saw {what}.", *(p.output()[-4000:] for p in processes)]))
        time.sleep(0.1)
    return value


def free_ports(count=1):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def find_tool(name):
    found = shutil.which(name, path=ROOT / ".tools/services/bin") or shutil.which(name)
    return found or pytest.skip(f"{name} is not installed; .ci/run installs it")


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    def __init__(self, arguments, log, env, cwd):
        self._log = log
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        with log.open("wb") as sink:
            self._popen = subprocess.Popen(
                [str(argument) for argument in arguments],
                env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1", "COLUMNS": "200", **env},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
                # A shell's background job ignores SIGINT, and its children would too.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.pid = self._popen.pid

    def runs(self):
        return self._popen.poll() is None

    def output(self):
        return self._log.read_text(errors="replace")

    def await_output(self, text):
        wait_until(lambda: text in self.output(), repr(text), self)
        return self

    def ends_with(self, status):
        """Wait for the end, check the exit status, and return all that was printed."""
        wait_until(lambda: not self.runs(), "the end", self)
        assert self._popen.returncode == status, self.output()
        return self.output()

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.pid).children(recursive=True) if self.runs() else []
        return []

    def interrupt(self):
        """As Ctrl-C does: signal the whole group."""
        os.killpg(self.pid, signal.SIGINT)

    def kill(self):
        """Kill this process alone, so that it can tidy nothing."""
        self._popen.kill()
        self._popen.wait()

    def end_tree(self):
        descendants = self.descendants()
        self.kill()
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Processes:
    """Starts processes with logs in `folder`, and ends them all when its block ends."""

    def __init__(self, folder, env=None):
        self.folder, self.env, self._started = folder, dict(env or {}), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._started):
            process.end_tree()

    def start(self, *arguments, env=None, cwd=None):
        log = self.folder / f"{len(self._started)}-{Path(arguments[0]).name}.log"
        process = Process(arguments, log, {**self.env, **(env or {})}, cwd or self.folder)
        self._started.append(process)
        return process

    def run(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).ends_with(status)


class DaskCluster:
    """A `dask scheduler` and `dask worker` processes, as a user would start them."""

    def __init__(self, processes, workers=2, protocol="tcp", env=None):
        self._processes, self._env = processes, env or {}
        (port,) = free_ports()
        self.address = f"{protocol}://127.0.0.1:{port}"
        self.scheduler = self._dask("scheduler", "--port", port, "--protocol", protocol)
        self.workers = [self._start_worker() for _ in range(workers)]
        self.scheduler.await_output("Scheduler at")
        for worker in self.workers:
            worker.await_output("Registered to")

    def add_worker(self, *flags, env=None):
        self.workers.append(self._start_worker(*flags, env=env).await_output("Registered to"))
        return self.workers[-1]

    def _start_worker(self, *flags, env=None):
        return self._dask("worker", self.address, "--nthreads", 1, "--no-nanny", *flags, env=env)

    def _dask(self, *arguments, env=None):
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        return self._processes.start("dask", *arguments, *local, env={**self._env, **(env or {})})


class Faults:
    """The test's side of `injected/sitecustomize.py`."""

    def __init__(self, folder):
        self._folder = folder
        self.env = {
            "PYTHONPATH": str(Path(__file__).with_name("injected")),
            "FAULTS_FOLDER": str(folder),
        }

    def arm(self, fault, pattern):
        (self._folder / "next").write_text(pattern)
        (self._folder / "next").replace(self._folder / fault)

    def await_held(self, *processes):
        """The number of a process that has stopped at the write."""
        held = wait_until(lambda: list(self._folder.glob("held-*")), "a held write", *processes)
        return int(held[0].name.removeprefix("held-"))

    def clear(self):
        for file in self._folder.iterdir():
            file.unlink(missing_ok=True)

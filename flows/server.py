"""The Prefect servers that we run when we are given none. Each asks for a login."""

import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import Self

import httpx
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_SERVER_API_AUTH_STRING,
    get_current_settings,
    temporary_settings,
)

from cautious.errors import InputError
from cautious.progress import say, warn

# A new server first builds its database.
_SECONDS_FOR_START = 300
_SECONDS_FOR_STOP = 20
_SECONDS_BETWEEN_CHECKS = 2


def talking_to(api_url: str, login: str) -> AbstractContextManager[object]:
    return temporary_settings({PREFECT_API_URL: api_url, PREFECT_API_AUTH_STRING: login})


def server_if_none() -> AbstractContextManager[object]:
    """For a flow that Python calls. The temporary server that Prefect would start has no login."""
    return nullcontext() if get_current_settings().api.url else talking_to(*_temporary_server())


@cache
def _temporary_server() -> tuple[str, str]:
    """Its address and its login. It ends with this process."""
    from prefect.server.api.server import SubprocessASGIServer

    login = _new_login()
    server = SubprocessASGIServer(SubprocessASGIServer().find_available_port())
    with temporary_settings({PREFECT_SERVER_API_AUTH_STRING: login}):
        server.start(_SECONDS_FOR_START)
    return server.api_url, login


def _new_login() -> str:
    return f"cautious:{secrets.token_urlsafe(24)}"


def _stored_login(file: Path) -> str:
    """The same through restarts, in a file that only its owner can read."""
    file.touch(mode=0o600)
    file.chmod(0o600)
    if not file.read_text().strip():
        file.write_text(_new_login() + "\n")
    return file.read_text().strip()


class OwnServer:
    """The server of `cautious schedule`, for a `with` block. It is started again if it dies."""

    def __init__(self) -> None:
        self._settings = get_current_settings()
        self._port = self._settings.server.api.port
        self._log = self._settings.home / "cautious-server.log"
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=copy_context().run, args=(self._keep_alive,))
        self.api_url = f"http://127.0.0.1:{self._port}/api"
        self._settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.login_file: Path | None = None
        if chosen := self._settings.server.api.auth_string or self._settings.api.auth_string:
            self.login = chosen.get_secret_value()
        else:
            self.login_file = self._settings.home / "cautious-login"
            self.login = _stored_login(self.login_file)

    def __enter__(self) -> Self:
        self._require_free_port()
        say(f"Starting a Prefect server; its log is {self._log}")
        self._launch()
        try:
            self._await_health()
        except BaseException:
            self._stop()
            raise
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._watcher.join()
        self._stop()

    def _require_free_port(self) -> None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self._port)) == 0:
                raise InputError(
                    f"Port {self._port} is in use. If that is a Prefect server, set "
                    f"PREFECT_API_URL to {self.api_url}. If not, pick another port with "
                    "PREFECT_SERVER_API_PORT."
                )

    def _environment(self) -> dict[str, str]:
        """What the user has set for the server stands."""
        ours = {"PREFECT_API_URL": self.api_url, "PREFECT_SERVER_API_AUTH_STRING": self.login}
        if "cors_allowed_origins" not in self._settings.server.api.model_fields_set:
            origins = f"http://127.0.0.1:{self._port},http://localhost:{self._port}"
            ours["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = origins
        return {**os.environ, **ours}

    def _launch(self) -> None:
        arguments = ["--host", "127.0.0.1", "--port", str(self._port), "--analytics-off"]
        with self._log.open("ab") as sink:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "prefect", "--no-prompt", "server", "start", *arguments],
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                # Ctrl-C must leave the server up until the runs under way have reported their end.
                start_new_session=True,
                umask=0o077,  # whoever can write its database needs no login
            )

    def _await_health(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_START
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                if httpx.get(f"{self.api_url}/health", trust_env=False).is_success:
                    return
            time.sleep(0.5)
        raise ConnectionError(f"The Prefect server did not start. See {self._log}.")

    def _keep_alive(self) -> None:
        while not self._stopping.wait(_SECONDS_BETWEEN_CHECKS):
            if self._process.poll() is not None:
                warn(f"The Prefect server has stopped, and is starting again. See {self._log}.")
                self._launch()

    def _stop(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_FOR_STOP)
        self._process.kill()
        self._process.wait()

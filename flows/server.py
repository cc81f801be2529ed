"""The Prefect server that `cautious schedule` runs when it is given none."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from contextvars import copy_context
from typing import Self

import httpx
from prefect.settings import get_current_settings

from cautious.errors import InputError
from cautious.progress import say, warn

# A new server first builds its database.
_SECONDS_FOR_START = 300
_SECONDS_FOR_STOP = 20
_SECONDS_BETWEEN_CHECKS = 2


class OwnServer:
    """A server on localhost for the length of a `with` block. It is started again if it dies."""

    def __init__(self) -> None:
        self._settings = get_current_settings()
        self._port = self._settings.server.api.port
        self._log = self._settings.home / "cautious-server.log"
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=copy_context().run, args=(self._keep_alive,))
        self.api_url = f"http://127.0.0.1:{self._port}/api"

    def __enter__(self) -> Self:
        self._require_free_port()
        say(f"Starting a Prefect server; its log is {self._log}")
        if not self._settings.api.auth_string:
            warn("The server asks for no password. Set PREFECT_API_AUTH_STRING to USER:PASSWORD.")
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
        chosen = self._settings.server.api
        ours = {"PREFECT_API_URL": self.api_url}
        if "cors_allowed_origins" not in chosen.model_fields_set:
            origins = f"http://127.0.0.1:{self._port},http://localhost:{self._port}"
            ours["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = origins
        if (login := self._settings.api.auth_string) and not chosen.auth_string:
            ours["PREFECT_SERVER_API_AUTH_STRING"] = login.get_secret_value()
        return {**os.environ, **ours}

    def _launch(self) -> None:
        arguments = ["--host", "127.0.0.1", "--port", str(self._port), "--analytics-off"]
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as sink:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "prefect", "--no-prompt", "server", "start", *arguments],
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                # Ctrl-C must leave the server up until the runs under way have reported their end.
                start_new_session=True,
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

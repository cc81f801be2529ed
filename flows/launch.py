"""Starting a command's job: as a flow run if there is a Prefect server, else directly."""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from cautious.cluster.startup import loading_modules
from cautious.errors import InputError
from cautious.jobs.options.base import Keywords

# Prefect keeps the name `wait_for` for itself.
PARAMETER_NAMES = {"wait_for": "wait_for_file"}


def launch(name: str, options: Keywords) -> object:
    """Run the job `name` of `cautious.jobs`, or its flow, if it has a module in this folder."""
    with loading_modules():
        if find_spec(f".{name}", __package__) and prefect_api_url():
            check_server()
            run = getattr(import_module(f".{name}", __package__), name)
            options = as_parameters(options)
        else:
            run = getattr(import_module("cautious.jobs"), name)
    return run(**options)


def as_parameters(options: Keywords) -> Keywords:
    return {PARAMETER_NAMES.get(name, name): value for name, value in options.items()}


def prefect_api_url() -> str | None:
    """The configured server. Prefect is slow to import, so ask it only if there may be one."""
    if not os.environ.get("PREFECT_API_URL") and not _settings_files_mention_a_server():
        return None
    # The command prints its own progress and errors. The server still gets the whole log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    from prefect.settings import get_current_settings

    return get_current_settings().api.url or None


def check_server() -> None:
    import httpx
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        address = client.api_url.copy_with(username=None, password=None)
        if error := client.api_healthcheck():
            raise ConnectionError(
                f"Cannot reach the Prefect server at {address} ({type(error).__name__}). "
                "Start it, or unset PREFECT_API_URL to run without it."
            )
        try:
            client.hello()  # unlike the health check, it needs the password
        except httpx.HTTPStatusError as refusal:
            if refusal.response.status_code == httpx.codes.UNAUTHORIZED:
                raise InputError(
                    f"The Prefect server at {address} refuses the login. "
                    "Set PREFECT_API_AUTH_STRING to its USER:PASSWORD. "
                    "`cautious schedule` keeps its own in ~/.prefect/cautious-login."
                ) from None


def _settings_files_mention_a_server() -> bool:
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    signs = {
        Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml"): b"prefect_api_url",
        Path(".env"): b"prefect_api_url",
        Path("prefect.toml"): b"url",
        Path("pyproject.toml"): b"tool.prefect",
    }
    return any(
        os.access(file, os.R_OK) and file.is_file() and sign in file.read_bytes().lower()
        for file, sign in signs.items()
    )

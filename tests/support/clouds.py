"""Emulators of Google's and Azure's storage, and a folder on each kind of file system."""

import base64
import os
import socket
import uuid
from contextlib import suppress

import pytest

from cautious.io.locations import Location
from tests.support.processes import ROOT, Processes, find_tool, free_ports, wait_until

AZURE_KEY = base64.b64encode(b"dummy-account-key").decode()
AZURITE = """--blobHost 127.0.0.1 --inMemoryPersistence --silent --disableTelemetry
    --skipApiVersionCheck"""


def await_port(port, server):
    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_until(answers, f"a server on port {port}", server)


@pytest.fixture(scope="session")
def google(tmp_path_factory):
    """The variables that lead to the emulator."""
    (port,) = free_ports()
    with Processes(tmp_path_factory.mktemp("google")) as processes:
        options = f"start --host 127.0.0.1 --port {port} --in-memory --default-bucket nights"
        await_port(port, processes.start("gcp-storage-emulator", *options.split()))
        here = f"127.0.0.1:{port}"
        no_metadata = dict.fromkeys(
            ("GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"), here
        )
        yield {
            "STORAGE_EMULATOR_HOST": f"http://{here}",
            "https_proxy": f"http://{here}",
            **no_metadata,
        }


@pytest.fixture(scope="session")
def azure(tmp_path_factory):
    (port,) = free_ports()
    program = ROOT / ".tools/azurite/node_modules/.bin/azurite-blob"
    program = program if os.path.exists(program) else find_tool("azurite-blob")
    settings = (
        f"AccountName=tests;AccountKey={AZURE_KEY};BlobEndpoint=http://127.0.0.1:{port}/tests"
    )
    env = {"AZURE_STORAGE_CONNECTION_STRING": settings}
    mended = ROOT / "tests/support/azurite_continue.js"
    accounts = {"AZURITE_ACCOUNTS": f"tests:{AZURE_KEY}", "NODE_OPTIONS": f'--require "{mended}"'}
    with Processes(tmp_path_factory.mktemp("azure"), accounts) as processes:
        await_port(port, processes.start(program, "--blobPort", port, *AZURITE.split()))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings)
            Location.parse("abfs://nights").filesystem.create_dir("nights")
        yield env


@pytest.fixture(
    params=[
        "disk",
        *(pytest.param(cloud, marks=pytest.mark.slow) for cloud in ("s3", "gs", "abfs")),
    ]
)
def anywhere(request, tmp_path, monkeypatch):
    """A new folder, once on each kind of file system."""
    if request.param == "disk":
        return Location.parse(tmp_path / "anywhere")
    server = request.getfixturevalue(
        {"s3": "seaweed", "gs": "google", "abfs": "azure"}[request.param]
    )
    for name, value in getattr(server, "env", server).items():
        monkeypatch.setenv(name, value)
    return Location.parse(f"{request.param}://nights/{uuid.uuid4().hex}")

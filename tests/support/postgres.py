"""One real PostgreSQL server on loopback, with a password."""

import glob
import os
import pwd
import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from cautious.io.locations import Location
from cautious.io.postgres import transaction
from tests.support.processes import Processes, find_tool, free_ports, wait_until

PASSWORD = "dummy-database-password"


def sql(address, *statements):
    """The rows of the last statement."""
    with transaction(Location.parse(address)) as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def program(name):
    debian = glob.glob(f"/usr/lib/postgresql/*/bin/{name}")
    path = debian[-1] if debian else find_tool(name)
    user = pwd.getpwnam("nobody")  # the server will not run as root
    unprivileged = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    return [*unprivileged, path] if os.geteuid() == 0 else [path]


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    (port,), folder = free_ports(), Path(tempfile.mkdtemp(prefix="cautious-postgres-"))
    (folder / "password").write_text(PASSWORD)
    if os.geteuid() == 0:
        for path in (folder, folder / "password"):
            shutil.chown(path, "nobody")
    address = f"postgresql://tests@127.0.0.1:{port}/postgres"

    def answers():
        with pytest.MonkeyPatch.context() as patch, suppress(ConnectionError):
            patch.setenv("PGPASSWORD", PASSWORD)
            return sql(address, "SELECT 1")

    with Processes(tmp_path_factory.mktemp("postgres")) as processes:
        setup = "-D data -U tests --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        processes.run(*program("initdb"), *setup.split(), cwd=folder)
        options = ("-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F")
        server = processes.start(*program("postgres"), *options, cwd=folder)
        wait_until(answers, "PostgreSQL answer", server)
        yield address
        server.interrupt()  # so that it frees its shared memory
        wait_until(lambda: not server.runs(), "PostgreSQL stop")
    shutil.rmtree(folder)


@pytest.fixture
def database(postgres_server, monkeypatch):
    """The address of an empty schema. The password is in PGPASSWORD."""
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    sql(postgres_server, f"CREATE SCHEMA {(schema := f's{uuid.uuid4().hex}')}")
    return f"{postgres_server}?options=-csearch_path%3D{schema}"

"""What all tests share: an environment that reaches nothing outside, and one Dask cluster."""

import os
import tempfile

import pytest


def pytest_configure(config):
    """Set before any test module is imported, since Prefect and Dask read these on import."""
    home = tempfile.TemporaryDirectory(prefix="cautious-tests-")
    config.add_cleanup(home.cleanup)
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "DASK_", "AWS_")):
            del os.environ[name]
    os.environ.update(
        PREFECT_HOME=os.path.join(home.name, "prefect"),
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        DO_NOT_TRACK="1",
        DASK_TEMPORARY_DIRECTORY=home.name,
        AWS_EC2_METADATA_DISABLED="true",
    )
    for fixtures in ("site", "scored"):
        config.pluginmanager.import_plugin(f"tests.support.{fixtures}")


@pytest.fixture(scope="session")
def client():
    """The client of two worker processes, to pass to a job as `client=`."""
    from cautious.cluster.connection import Cluster

    with Cluster(workers=2) as cluster:
        yield cluster.client()

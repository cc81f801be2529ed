"""What all tests share: an environment that reaches nothing outside, and one Dask cluster."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# Each starts processes, a browser or a service, also for the fixtures that are built on it.
SLOW_FIXTURES = {"client", "open_page", "processes", "s3", "scored", "site", "stack"}

settings.register_profile(
    "seeded",
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Set before any test module is imported, since Prefect and Dask read these on import."""
    home = tempfile.TemporaryDirectory(prefix="cautious-tests-")
    config.add_cleanup(home.cleanup)
    for name in list(os.environ):
        if name.startswith(("CAUTIOUS_", "PREFECT_", "DASK_", "AWS_", "AZURE_", "GOOGLE_", "PG")):
            del os.environ[name]
    os.environ.update(
        PREFECT_HOME=os.path.join(home.name, "prefect"),
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        DO_NOT_TRACK="1",
        DASK_TEMPORARY_DIRECTORY=home.name,
        AWS_EC2_METADATA_DISABLED="true",
    )
    for fixtures in ("site", "scored", "s3", "clouds", "postgres", "alerts"):
        config.pluginmanager.import_plugin(f"tests.support.{fixtures}")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


def fail_if_skipped_in_ci(report):
    """CI installs every tool and service, so a skip there would hide a test that never runs."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {reason}"
    return report


@pytest.fixture(scope="session")
def client():
    """The client of two worker processes, to pass to a job as `client=`."""
    from cautious.cluster.connection import Cluster

    with Cluster(workers=2) as cluster:
        yield cluster.client()

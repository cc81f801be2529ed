"""The ways to start a job: Prefect flows and the command line."""

import os

# Prefect reports its use to its makers unless told not to. Our subprocesses inherit this.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")

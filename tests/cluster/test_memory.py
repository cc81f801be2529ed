"""Workers of an outside cluster that pause for lack of memory."""

import os
import sys
import time

import dask
import pytest

from cautious.cluster.connection import Cluster
from cautious.cluster.faults import ClusterError
from tests.support.processes import DaskCluster

LIMIT = 600_000_000  # bytes; Dask pauses at 80%


def test_paused_workers_finish_their_task_then_fail_the_job_or_pass_their_work_on(processes):
    def hog(seconds, item):
        """Take memory for good, on a worker that has a limit."""
        if "HAS_LIMIT" in os.environ:
            sys.hoard = b"x" * LIMIT
            time.sleep(seconds)
        return item

    cluster = DaskCluster(processes, workers=0)
    limited = cluster.add_worker("--memory-limit", LIMIT, env={"HAS_LIMIT": "1"})
    finished = []
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        Cluster(scheduler=cluster.address) as joined,
        pytest.raises(ClusterError, match="No progress for 2 seconds.*paused for lack of memory"),
    ):
        finished.extend(joined.as_completed(hog, 5, range(3)))
    assert len(finished) == 1  # though it ran on a paused worker for longer than the job waits
    limited.kill()

    # Dask hands a worker its next task early, and leaves it there when the worker pauses.
    cluster.add_worker("--memory-limit", LIMIT, env={"HAS_LIMIT": "1"})
    with Cluster(scheduler=cluster.address) as joined:
        results = joined.as_completed(hog, 1, range(3))
        first = next(results)
        cluster.add_worker()
        assert sorted([first, *results]) == [(0, 0), (1, 1), (2, 2)]

"""A small version of `benchmarks.many_workers`, in network namespaces that it makes itself."""

import os
import subprocess
import sys

import pytest

from tests.support.processes import ROOT, find_tool


def test_every_row_comes_out_once_though_hosts_and_the_scheduler_fail(processes):
    if subprocess.run([find_tool("unshare"), "--net", "--mount", "true"]).returncode:
        pytest.skip("namespaces need root")
    folders = [os.path.dirname(find_tool(tool)) for tool in ("weed", "ip")]
    env = {"PATH": os.pathsep.join([*folders, os.environ["PATH"]]), "PYTHONPATH": ""}
    small = ["--hosts", "2", "--workers", "1", "--pieces", "60", "--preset", "paper"]
    command = ("unshare", "--net", sys.executable, "-m", "benchmarks.many_workers", *small)
    assert "All 6,000 rows came out once" in processes.run(*command, env=env, cwd=ROOT)

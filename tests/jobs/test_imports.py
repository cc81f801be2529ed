import subprocess
import sys

import pytest

# Every worker of every night would pay for these, and only fitting or drawing needs them.
SLOW_TO_LOAD = {"lightgbm", "matplotlib", "prefect", "scipy.optimize", "scipy.stats", "sklearn"}


@pytest.mark.slow
def test_scoring_starts_without_the_libraries_for_fitting():
    program = "import sys, cautious.jobs.scoring; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "cautious.sources.blend" in loaded
    assert not SLOW_TO_LOAD.intersection(loaded)

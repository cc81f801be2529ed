import subprocess
import sys
from pathlib import Path

import pytest

# Every worker of every night would pay for these, and only fitting, joining or drawing needs them.
SLOW_TO_LOAD = {
    "duckdb",
    "lightgbm",
    "matplotlib",
    "prefect",
    "scipy.optimize",
    "scipy.stats",
    "sklearn",
}


def loaded_by(program):
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.slow
def test_scoring_starts_without_the_libraries_for_fitting():
    model = Path(__file__).parents[1] / "storage/format_3/every_source"
    loaded = loaded_by(
        "from cautious.jobs import explain, score; from cautious.storage.models import load_model; "
        f"load_model({str(model)!r})"
    )
    assert "cautious.sources.ensemble" in loaded
    assert not SLOW_TO_LOAD & loaded


@pytest.mark.slow
def test_the_pages_start_without_the_models_code():
    loaded = loaded_by("from cautious.jobs import history, report")
    assert "cautious.report.page" in loaded
    assert not (SLOW_TO_LOAD | {"numba", "scipy.special", "cautious.model.fitted"}) & loaded

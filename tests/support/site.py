from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from cautious import jobs

from .job_nights import make_rows, write_night
from .processes import Faults, Processes


@dataclass(frozen=True)
class Site:
    """Files that many tests read and none changes."""

    labelled: Path
    model: Path
    night: Path
    clean: Path  # the night's result from an undisturbed run

    def score(self, out, *options):
        return ("cautious", "score", self.night, "--model", self.model, "--out", out, *options)


@pytest.fixture(scope="session")
def site(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("site")
    site = Site(*(folder / name for name in ("labelled.parquet", "model", "night", "clean")))
    pq.write_table(make_rows(300, seed=2), site.labelled)
    write_night(site.night)
    jobs.train(site.labelled, "label", site.model, id="tag", preset="paper", client=client)
    jobs.score(site.night, site.model, site.clean, client=client)
    return site


@pytest.fixture(scope="session")
def injector(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults"))


@pytest.fixture
def faults(injector):
    yield injector
    injector.clear()


@pytest.fixture
def processes(tmp_path_factory, injector):
    with Processes(tmp_path_factory.mktemp("logs"), injector.env) as processes:
        yield processes

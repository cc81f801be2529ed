import pyarrow.parquet as pq
import pytest

from cautious import jobs
from tests.support.job_nights import make_rows


@pytest.fixture
def small(tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(make_rows(200, seed=4), tmp_path / "in/rows.parquet")
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def score(site, small, out, client):
    def score(data=small, model=site.model, out=out, **options):
        return jobs.score(data, model, out, client=client, **options)

    return score


@pytest.fixture(scope="session")
def default_model(tmp_path_factory, client):
    """Of the default preset, with all that adds columns to a result."""
    folder = tmp_path_factory.mktemp("default")
    pq.write_table(make_rows(900, seed=2), folder / "rows.parquet")
    options = {"id": "tag", "conformal": 0.9, "accept_accuracy": 0.8, "no_held_out": True}
    jobs.train(folder / "rows.parquet", "label", folder / "model", **options, client=client)
    return folder / "model"

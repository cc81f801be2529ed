"""From a query to a published table, on a real server."""

import pyarrow as pa
import pytest

from cautious import jobs
from cautious.errors import GateError, InputError
from cautious.io.locations import Location
from cautious.io.postgres import transaction
from cautious.jobs import scoring_run
from tests.support.job_nights import make_rows, read
from tests.support.postgres import PASSWORD, sql

pytestmark = pytest.mark.slow

DAY, NEXT_DAY = "2026-12-01", "2026-12-02"
NIGHT = "SELECT tag, x0, x1, x2 FROM tickets WHERE day = {day} ORDER BY tag"
TABLE, QUOTED = 'answers"; --', '"answers""; --"'


@pytest.fixture
def tickets(database):
    days = pa.array([DAY] * 200 + [NEXT_DAY] * 100).cast(pa.date32())
    with transaction(Location.parse(database)) as cursor:
        cursor.adbc_ingest("tickets", make_rows(300, seed=4).append_column("day", days))
    return database


@pytest.fixture
def night(tickets, site, tmp_path):
    def night(day=DAY, query=NIGHT, **options):
        options = {"publish": tickets, "publish_table": TABLE} | options
        return jobs.score(tickets, site.model, tmp_path / "{day}", day=day, query=query, **options)

    return night


def published(database):
    return dict(sql(database, f"SELECT day::text, count(*) FROM {QUOTED} GROUP BY 1"))


def test_a_rerun_replaces_its_day_and_no_other(night, tickets, tmp_path):
    first = night()
    night(NEXT_DAY, probabilities=True)
    stored = read(tmp_path / DAY, "predictions").select(["tag", "prediction_set", "probability"])
    ours = f"SELECT tag, prediction_set, probability FROM {QUOTED} WHERE day = '{DAY}' ORDER BY tag"
    assert sql(tickets, ours) == [tuple(row.values()) for row in stored.to_pylist()]
    assert night(overwrite=True)["run_id"] == first["run_id"]

    sql(tickets, "DELETE FROM tickets WHERE tag IN ('t4-1', 't4-2')")
    assert night()["run_id"] == first["run_id"] and published(tickets) == {DAY: 200, NEXT_DAY: 100}
    night(overwrite=True)
    assert published(tickets) == {DAY: 198, NEXT_DAY: 100}
    jobs.review(tmp_path / DAY, budget=3, to=tmp_path / DAY / "review.csv")
    assert len(list((tmp_path / DAY / "_input").iterdir())) == 1
    for path in (tmp_path / DAY).rglob("*"):
        assert not path.stat().st_mode & 0o007
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()


def test_a_resumed_night_sees_the_same_rows(night, tickets, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(scoring_run.ScoringRun, "_summarise", lambda *_: 1 / 0)
        night(overwrite=True)
    sql(tickets, "DELETE FROM tickets")
    assert night(overwrite=True)["n_rows"] == 200


def test_a_refused_night_asks_again(night, tickets):
    with pytest.raises(InputError, match="min-rows"):
        night("2026-12-03")
    sql(tickets, "UPDATE tickets SET day = '2026-12-03'")
    assert night("2026-12-03")["n_rows"] == 300


def test_a_night_that_late_labels_fail_is_taken_back(night, tickets, tmp_path):
    night()
    night(NEXT_DAY)
    late = {"labels": tickets, "on": "tag"}
    late["query"] = "SELECT tag, label FROM tickets WHERE day = {day}"
    with pytest.raises(GateError):
        jobs.report(tmp_path / DAY, **late, min_accuracy=1)
    assert published(tickets) == {NEXT_DAY: 100}
    with pytest.raises(GateError):
        night()
    assert published(tickets) == {NEXT_DAY: 100}
    assert jobs.report(tmp_path / DAY, no_gate="min_accuracy")["n_labelled"] == 200
    assert published(tickets) == {DAY: 200, NEXT_DAY: 100}
    assert not list(tmp_path.glob("*/_query*"))


def test_a_failed_publication_changes_nothing(night, tickets):
    night()
    sql(tickets, f"ALTER TABLE {QUOTED} ADD CHECK (tag <> 'bad')")
    sql(tickets, "UPDATE tickets SET tag = 'bad' WHERE tag = 't4-7'")
    before = sql(tickets, f"SELECT * FROM {QUOTED}")
    with pytest.raises(InputError, match="check constraint"):
        night(overwrite=True)
    assert sql(tickets, f"SELECT * FROM {QUOTED}") == before
    with pytest.raises(InputError, match="no table of predictions"):
        night(NEXT_DAY, publish_table="tickets")
    assert sql(tickets, "SELECT count(*) FROM tickets") == [(300,)]
    night(NEXT_DAY)  # the mistyped name is not held against it
    assert published(tickets) == {DAY: 200, NEXT_DAY: 100}


def test_training_on_a_query(tickets, tmp_path):
    query = "SELECT tag, x0::numeric, x1, x2, label FROM tickets"
    options = {"id": "tag", "preset": "paper", "no_held_out": True}
    jobs.train(tickets, "label", tmp_path / "model", query=query, **options)
    assert {path.name for path in (tmp_path / "model").iterdir()} == {"current.json", "versions"}
    jobs.train(
        tickets, "label", tmp_path / "model", query=f"{query} LIMIT 60", no_promote=True, **options
    )
    later = "SELECT tag, x0 + 0.01 AS x0, x1, x2, label FROM tickets"
    with pytest.raises(GateError):  # the candidate saw far fewer rows
        jobs.compare(tickets, tmp_path / "model", "newest", query=later, promote=True)
    with pytest.raises(InputError, match="--query and a database go together"):
        jobs.train(tickets, "label", tmp_path / "model")

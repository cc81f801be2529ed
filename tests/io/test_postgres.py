"""A query's rows become a file with the same values."""

import sys
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest

from cautious.errors import InputError
from cautious.io.locations import Location
from cautious.io.postgres import copy_query
from tests.support.files import read_rows
from tests.support.postgres import sql
from tests.support.processes import free_ports

pytestmark = pytest.mark.slow


@pytest.fixture
def query(database, tmp_path):
    def query(text, day=None, address=database):
        copy_query(Location.parse(address), text, day, Location.parse(tmp_path / "rows"))
        return read_rows(tmp_path / "rows")

    return query


def test_each_type_keeps_its_value(query, database):
    sql(database, "CREATE TYPE mood AS ENUM ('calm')")
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    values = {
        "7::smallint": 7,
        "'007'::varchar": "007",
        "12345678901234567890.5": "12345678901234567890.5",
        "true": True,
        f"'{key}'::uuid": key,
        "'calm'::mood": "calm",
        "'10.0.0.1'::inet": "10.0.0.1/32",
        """'{"a": 1}'::jsonb""": '{"a": 1}',
        "ARRAY[0.5, 2]::float8[]": [0.5, 2],
        "ARRAY[0.5, 2]": "[0.5,2]",
        "ARRAY['a', 'b']": ["a", "b"],
        "'9999-12-31'::date": date(9999, 12, 31),
        "'infinity'::timestamp": None,
        "'2026-01-05 07:30+01'::timestamptz": datetime(2026, 1, 5, 6, 30, tzinfo=UTC),
        "'1 day 2 hours'::interval": timedelta(hours=26),
        "NULL": None,
    }
    columns = ", ".join(f'{value} AS "c ""{at}"' for at, value in enumerate(values))
    assert list(query(f"SELECT {columns}; ")[0].values()) == list(values.values())


@pytest.mark.parametrize("day", ["{day}", "'{day}'"])
def test_the_day_is_a_date(query, day):
    text = f"SELECT {day} - 1 AS eve, '{{x}} 5%' AS other -- a comment"
    assert query(text, date(2026, 12, 1)) == [{"eve": date(2026, 11, 30), "other": "{x} 5%"}]
    with pytest.raises(InputError, match="there is no day"):
        query(text)


def test_rows_are_streamed(database, tmp_path):
    many = "SELECT n, repeat('x', 1000) AS text, {day} AS day FROM generate_series(1, 120000) n"
    file = Location.parse(tmp_path / "rows")
    copy_query(Location.parse(database), many, date(2026, 12, 1), file)
    assert file.read_table(["n"])["n"].to_pylist() == list(range(1, 120_001))
    groups = pa.parquet.read_metadata(file.path)
    assert groups.num_row_groups >= 7 and groups.row_group(0).num_rows <= 16_384


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SELECT * FROM nowhere", "nowhere.* does not exist"),
        ("SELECT nextval('counter')", "read-only"),
        ("SELECT 1 / (90000 - n) FROM generate_series(1, 90000) n", "division by zero"),
    ],
)
def test_a_faulty_query_leaves_no_file(query, database, tmp_path, text, cause):
    sql(database, "CREATE SEQUENCE counter")
    with pytest.raises(InputError, match=cause):
        query(text)
    assert not list(tmp_path.iterdir())


def test_only_a_server_that_is_away_is_worth_a_retry(query, monkeypatch):
    with pytest.raises(ConnectionError, match="out of reach"):
        query("SELECT 1", address=f"postgresql://127.0.0.1:{free_ports()[0]}/db")
    with pytest.raises(ConnectionError, match="out of reach"):
        query("SELECT pg_terminate_backend(pg_backend_pid())")
    monkeypatch.setenv("PGPASSWORD", "hush")
    with pytest.raises(InputError, match="PGPASSWORD") as caught:
        query("SELECT 1")
    assert "hush" not in str(caught.value)
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    with pytest.raises(InputError, match=r"cautious\[sql\]"):
        query("SELECT 1")

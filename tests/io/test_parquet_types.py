"""Valid Parquet with unusual types is read, with the values that its writer meant."""

import datetime
import io

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cautious.errors import InputError
from cautious.io.spreadsheet import write_csv
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, read_rows, write


def with_duckdb(path, query, form="parquet"):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(f"COPY ({query}) TO '{path}' (FORMAT {form})")
    return path


def test_the_last_day_of_spark(tmp_path):
    table = pa.table({"until": [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)]})
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_rows(tmp_path / "a") == table.to_pylist()


def test_integers_of_128_bits(tmp_path):
    frame = pl.DataFrame(
        {
            "k": pl.Series([2**127 + 1, 0], dtype=pl.UInt128),
            "n": pl.Series([-5, None], dtype=pl.Int128),
            "wait": [datetime.timedelta(seconds=90)] * 2,
            "y": ["a", "b"],
        }
    )
    frame.with_columns(unused=pl.struct("n")).write_parquet(tmp_path / "a")
    trained = read_training(tmp_path / "a", "y", id="k", drop=["unused"])
    night = read_for_scoring(tmp_path / "a", trained)
    assert night.passthrough["k"].to_pylist() == [str(2**127 + 1), "0"]
    assert night.values[0].tolist() == [-5, 90]


FAR = pa.array([5_000_000, 0, None], pa.date32())
VIEWS = pa.array(["a", None, "c"], pa.string_view())
NESTED = {
    "view in a struct": pa.StructArray.from_arrays([VIEWS], ["v"]),
    "view in a struct in a struct": pa.StructArray.from_arrays(
        [pa.StructArray.from_arrays([VIEWS], ["v"])], ["s"]
    ),
    "view in a map": pa.array(
        [[("a", "b")], None, []], pa.map_(pa.string_view(), pa.string_view())
    ),
    "far date in a struct": pa.StructArray.from_arrays([FAR], ["d"]),
    "far date in a list": pa.ListArray.from_arrays([0, 2, 2, 3], FAR),
    "far time in a struct": pa.StructArray.from_arrays([FAR.cast(pa.timestamp("ms"))], ["t"]),
}


@pytest.mark.parametrize("name", NESTED)
def test_a_nested_column_can_be_left_out_kept_and_written_as_csv(tmp_path, name):
    columns = {"x": [0.5, 1e200, 1.5], "odd": NESTED[name], "y": ["a", None, "b"]}
    trained = read_training(write(tmp_path / "a", columns), "y")
    assert trained.schema.names[0] == "x"
    kept = read_for_scoring(tmp_path / "a", trained, keep=["odd"]).passthrough["odd"]
    assert kept.combine_chunks().equals(NESTED[name].cast(kept.type).take([0, 2]))
    write_csv([pa.table({"odd": kept})], sink := io.BytesIO())
    assert (b"15659-" if "far" in name else b"'a'") in sink.getvalue()


def test_a_null_array_of_duckdb_gets_its_own_remedy(tmp_path):
    query = "FROM (VALUES ([1, 2]::FLOAT{0}, 0.5, 'a'), (NULL, 1.5, 'b')) t(v, x, y)".format
    path = with_duckdb(tmp_path / "a", query("[2]"))
    with pytest.raises(InputError, match=r"'v' has a null row.*FLOAT\[\]"):
        read_training(path, "y")
    assert read_training(path, "y", drop=["v"]).schema.names == ["x"]
    assert read_training(with_duckdb(path, query("[]")), "y").schema.width == 3


SECONDS = [0.0, 1.5, 5400.0, 86_400.0, 3 * 86_400 + 7.25]
SPANS = pd.DataFrame({"wait": pd.to_timedelta(SECONDS, "s"), "y": list("ababa")})
INTERVALS = "SELECT to_days(s::INT // 86400) + to_seconds(s % 86400) AS wait, 'a' AS y"
INTERVALS += f" FROM unnest({SECONDS}) t(s)"
DURATION_WRITERS = {
    "pandas": SPANS.to_parquet,
    "pandas CSV": lambda path: SPANS.to_csv(path, index=False),
    "pandas JSON": lambda path: SPANS.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "Polars JSON": pl.from_pandas(SPANS).write_ndjson,
    "DuckDB": lambda path: with_duckdb(path, INTERVALS),
    "DuckDB CSV": lambda path: with_duckdb(path, INTERVALS, "csv"),
}


@pytest.mark.parametrize("writer", DURATION_WRITERS)
def test_a_duration_is_the_same_from_any_writer(tmp_path, writer):
    SPANS.to_parquet(tmp_path / "stored")
    DURATION_WRITERS[writer](tmp_path / "other")
    for train, night in (("stored", "other"), ("other", "stored")):
        trained = read_training(tmp_path / train, "y")
        assert trained.rows.values[:, 0].tolist() == SECONDS
        assert read_for_scoring(tmp_path / night, trained).values[:, 0].tolist() == SECONDS

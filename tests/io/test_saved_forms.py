"""One table, saved in many ways, must always give the same rows to training and to scoring."""

import bz2
import csv
import gzip
import lzma
import re

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from numpy.testing import assert_array_equal

from cautious.columns.encoding import encode_frame, learn_frame
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, sample, sample_values, write, write_workbook

FRAME = sample()
TEXT = FRAME.to_csv(index=False)
JSON_LINES = FRAME.to_json(orient="records", lines=True, date_format="iso")
HEADER, BODY = TEXT.split("\n", 1)


def as_csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


def amounts(spell, **options):
    return as_csv(FRAME.assign(amount=FRAME["amount"].map(spell, na_action="ignore")), **options)


def joined(delimiter):
    """Cells quoted only where they must be, and joined by more than one character."""
    rows = csv.reader(TEXT.splitlines())
    return "".join(delimiter.join(map(quoted, row)) + "\n" for row in rows)


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"' if re.search('[", ]|^$', cell) else cell


def compressed(codec):
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, codec) as stream:
        stream.write(TEXT.encode())
    return sink.getvalue().to_pybytes()


TEXT_FORMS = {
    "commas": TEXT,
    "tabs": as_csv(sep="\t"),
    "bars": as_csv(sep="|"),
    "semicolons": as_csv(sep=";"),
    "decimal commas": as_csv(sep=";", decimal=","),
    "quoted decimal commas": as_csv(decimal=","),
    "runs of spaces": joined("   "),
    "space after comma": joined(", "),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "Spark's quotes": TEXT.replace('""Rock""', '\\"Rock\\"'),
    "thousands commas": amounts("{:,.2f}".format),
    "thousands points": amounts(lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."), sep=";"),
    "thousands spaces": amounts(lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "\xa0")),
    "Swiss": amounts(lambda x: f"{x:,.2f}".replace(",", "'"), sep=";"),
    "exponents": amounts("{:.8E}".format),
    "accounting": amounts(lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}"),
    "euros": amounts(lambda x: f"{x:.2f} €".replace(".", ","), sep=";"),
    "typographic minus": amounts(lambda x: str(x).replace("-", "\u2212")),
    "whole floats": as_csv(FRAME.astype({"visits": float})),
    "upper-case booleans": TEXT.replace("True", "TRUE").replace("False", "FALSE"),
    "booleans as 0 and 1": as_csv(FRAME.astype({"member": int})),
    **{f"missing as {na}": as_csv(na_rep=na) for na in ["NA", "?", "NaN", "NULL", "#N/A", "\\N"]},
    **{
        f"dates as {form}": as_csv(date_format=form)
        for form in [
            "%d.%m.%Y",
            "%m/%d/%y",
            "%d %b %Y",
            "%B %d, %Y",
            "%Y%m%d",
            "%FT%TZ",
            "%F %I:%M %p",
        ]
    },
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip("\n"),
    **{
        encoding: TEXT.encode(encoding)
        for encoding in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
    },
    "decomposed accents": TEXT.replace("é", "e\u0301").replace("ü", "u\u0308"),
    "blank lines": "\n\n" + TEXT.replace("\n", "\n\n"),
    "lines of spaces": TEXT.replace("\n", "\n  \n", 3),
    "rows of separators": TEXT + ",,,,,,\n" * 3,
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separator in the header only": f"{HEADER},\n{BODY}",
    "trailing separator in the rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "title": "Members, as of May\n\n" + TEXT,
    "padded title": "Members,,,,,,\nExported,2026-05-01,,,,,\n,,,,,,\n" + TEXT,
    "comments": '# made by the 5" press, a, b\n# label\n' + TEXT,
    "header as a comment": "# " + TEXT,
    "group names above the header": "who,what,what,where,what,when,answer\n" + TEXT,
    "Excel's hint": "sep=;\n" + as_csv(sep=";"),
    "names in capitals and spaces": HEADER.upper().replace(",", " ,") + "\n" + BODY,
    "pandas index": FRAME.set_axis(np.arange(60) ** 2 % 7).to_csv(),
    "R row names": FRAME.to_csv(index_label=False),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip in two members": gzip.compress(TEXT[:99].encode()) + gzip.compress(TEXT[99:].encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zstd": compressed("zstd"),
    "lz4": compressed("lz4"),
    "JSON Lines": JSON_LINES,
    "JSON Lines from Windows": JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "JSON Lines in gzip": gzip.compress(JSON_LINES.encode()),
}


def with_duckdb(options):
    def save(path):
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register("frame", FRAME)
            connection.execute(f"COPY frame TO '{path}' ({options})")

    return save


def retyped(**kinds):
    table = pa.Table.from_pandas(FRAME)
    columns = {name: table[name].cast(kinds.get(name, table[name].type)) for name in FRAME}
    return lambda path: write(path, columns)


def in_unlike_files(path):
    write(path / "a.csv", as_csv(FRAME[:20], sep=";", decimal=","))
    FRAME[20:40].iloc[:, ::-1].rename(columns=str.title).to_parquet(path / "b.parquet")
    FRAME[40:].astype({"visits": float, "amount": "string"}).to_parquet(path / "c.parquet")
    FRAME[:0].astype(object).to_parquet(path / "d.parquet")
    write(path / "e.csv", HEADER)


WRITERS = {
    "pandas": FRAME.to_parquet,
    "pandas with an index": FRAME.set_axis(np.arange(60) % 7).rename_axis("shop").to_parquet,
    "pandas nullable": FRAME.convert_dtypes().to_parquet,
    "pandas categories": FRAME.astype({"town": "category", "label": "category"}).to_parquet,
    "pandas zip": lambda path: FRAME.to_csv(path, index=False, compression="zip"),
    "small row groups": lambda path: FRAME.to_parquet(path, row_group_size=7),
    "Polars": pl.from_pandas(FRAME).write_parquet,
    "Polars categories": pl.from_pandas(FRAME).cast({"town": pl.Categorical}).write_parquet,
    "Polars CSV": pl.from_pandas(FRAME).write_csv,
    "DuckDB": with_duckdb("FORMAT parquet"),
    "DuckDB CSV": with_duckdb("FORMAT csv"),
    "decimals": retyped(amount=pa.decimal128(12, 2), visits=pa.decimal128(20, 0)),
    "half floats": retyped(visits=pa.float16()),
    "views": retyped(id=pa.string_view(), town=pa.string_view(), label=pa.string_view()),
    "bytes for text": retyped(town=pa.binary(), label=pa.binary()),
    "all text": retyped(**dict.fromkeys(FRAME, pa.string())),
    "dates": retyped(joined=pa.date32()),
    "unlike files": in_unlike_files,
    "Feather": lambda path: FRAME.to_feather(path, chunksize=25),
    "Polars IPC": pl.from_pandas(FRAME).write_ipc,
    "Arrow stream": pl.from_pandas(FRAME).write_ipc_stream,
    "ORC": FRAME.to_orc,
    "Polars JSON Lines": pl.from_pandas(FRAME).write_ndjson,
    "Delta": lambda path: write_deltalake(path, FRAME),
    "Excel": lambda path: write_workbook(path, Members=FRAME),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return read_training(write(tmp_path_factory.mktemp("t") / "t.parquet", FRAME), "label", "id")


@pytest.mark.parametrize("form", [*TEXT_FORMS, *WRITERS])
def test_every_form_gives_the_same_rows(form, trained, tmp_path):
    path = tmp_path / "data"
    if form in WRITERS:
        WRITERS[form](path)
    else:
        write(path, TEXT_FORMS[form])

    again = read_training(path, "label", id="id")
    assert_array_equal(again.rows.values, sample_values(FRAME))
    assert again.classes[again.codes].tolist() == FRAME["label"].tolist()
    assert (again.n_rejected, again.n_unlabelled) == (0, 0)

    night = read_for_scoring(path, trained, rows_per_piece=25)
    assert_array_equal(night.values, sample_values(FRAME))
    assert_array_equal(night.codes, trained.codes)
    assert night.passthrough["id"].to_pylist() == FRAME["id"].tolist()
    assert night.passthrough["label"].to_pylist() == FRAME["label"].tolist()
    assert night.passthrough["row_id"].to_pylist() == list(range(len(FRAME)))
    assert night.rejected.num_rows == 0


@pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")
def test_a_data_frame_gives_the_same_as_a_file(trained):
    schema, values = learn_frame(FRAME.drop(columns=["label", "joined"]))
    assert schema == trained.schema
    assert_array_equal(values.values, trained.rows.values)
    assert_array_equal(
        encode_frame(schema, FRAME.iloc[:, ::-1].rename(columns=str.upper)).values, values.values
    )


@pytest.mark.parametrize("by", ["town", "visits", "member", "label"])
@pytest.mark.parametrize("writer", ["DuckDB", "Polars", "pandas"])
def test_partitions_become_columns(writer, by, trained, tmp_path):
    {
        "DuckDB": with_duckdb(f"FORMAT parquet, PARTITION_BY ({by})"),
        "Polars": lambda path: pl.from_pandas(FRAME).write_parquet(path, partition_by=by),
        "pandas": lambda path: FRAME.to_parquet(path, partition_cols=[by]),
    }[writer](tmp_path / "data")

    night = read_for_scoring(tmp_path / "data", trained)
    order = np.argsort(night.passthrough["id"].to_pylist())
    assert_array_equal(night.values[order], trained.rows.values)
    assert_array_equal(night.codes[order], trained.codes)

    again = read_training(tmp_path / "data", "label", id="id")
    assert set(again.schema.columns) == set(trained.schema.columns)

"""A file that is not whole is listed in a night's plan, and refused by every other job."""

import gzip

import pandas as pd
import pyarrow as pa
import pytest

from cautious.errors import InputError
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, sample, write, write_workbook

FRAME = sample(500)
CSV = FRAME.to_csv(index=False).encode()
JSON = FRAME.to_json(orient="records", lines=True, date_format="iso", force_ascii=False).encode()
MAILS = FRAME.assign(note="Hello\nagain").to_csv(index=False).encode()
CUT, ZEROS = "ends in mid-row", "is padded with zero bytes"


def up_to(content, mark):
    return content[: content.index(mark, len(content) * 2 // 5) + len(mark)]


def padded(start, length):
    return start + bytes(length)


def stream():
    table, sink = pa.Table.from_pandas(FRAME), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table[:200])
        between = sink.tell()
        writer.write_table(table[200:])
    return sink.getvalue().to_pybytes(), between


STREAM, BETWEEN = stream()
PARTS = {
    "CSV in a cell": (up_to(CSV, b"Tr"), CUT),
    "CSV in the first cell": (up_to(CSV, b"\n2"), CUT),
    "CSV in quotes": (up_to(CSV, b'"Cork,'), CUT),
    "CSV in a character": (up_to(CSV, b"Z\xc3"), CUT),
    "CSV in a cell's second line": (up_to(MAILS, b"\nag"), CUT),
    "CSV after a cell's first line": (up_to(MAILS, b"Hello\n"), CUT),
    "CSV in UTF-16": (up_to(CSV, b"Tr").decode().encode("utf-16")[:-1], CUT),
    "CSV, then compressed": (gzip.compress(up_to(CSV, b"Tr")), CUT),
    "CSV with zeros after a row": (padded(up_to(CSV, b"\n"), 9000), ZEROS),
    "CSV with zeros in its last cell": (padded(up_to(CSV, b",No"), 9), ZEROS),
    "CSV with more zeros than a line holds": (padded(up_to(CSV, b"\n"), 9_000_000), ZEROS),
    "CSV of one row and zeros": (padded(b"".join(CSV.splitlines(True)[:2]), 9000), ZEROS),
    "CSV with a hole": (CSV[:8192] + bytes(4096) + CSV[12288:], ZEROS),
    "JSON Lines": (up_to(JSON, b'"visits"'), CUT),
    "JSON Lines with zeros": (padded(up_to(JSON, b"\n"), 9000), ZEROS),
    "Arrow stream": (STREAM[:BETWEEN], "lacks the mark"),
    "Arrow stream with zeros": (padded(STREAM[:BETWEEN], 9000), "lacks the mark"),
    "two Arrow streams": (STREAM * 2, "goes on after"),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return read_training(write(tmp_path_factory.mktemp("t") / "t", CSV), "label", id="id")


@pytest.mark.parametrize("form", PARTS)
def test_a_part_of_a_file(tmp_path, trained, form):
    content, sign = PARTS[form]
    path = write(tmp_path / "night", content)
    (listed,) = read_for_scoring(path, trained).plan.incomplete
    assert listed.startswith(f"{path} {sign}")
    with pytest.raises(InputError, match=sign):
        read_training(path, "label", id="id")


@pytest.mark.parametrize(
    "content",
    [CSV[:-1], JSON[:-1], MAILS[:-1], CSV + b"\x1a", CSV + b"\0", CSV + b"a footer\n", STREAM],
    ids=range(7),
)
def test_a_whole_file_needs_no_last_line_end(tmp_path, trained, content):
    night = read_for_scoring(write(tmp_path / "night", content), trained)
    assert (len(night.values), night.plan.incomplete) == (500, [])


def test_a_sheet_like_the_one_that_is_read(tmp_path, trained):
    sums = pd.DataFrame({"town": ["Cork"], "amount": [1]})
    path = write_workbook(tmp_path / "a", May=FRAME[:100], Sums=sums, June=FRAME[100:])
    (listed,) = read_for_scoring(path, trained).plan.incomplete
    assert "the sheet 'May' on 'June', but" in listed


@pytest.mark.parametrize(
    ("name", "content", "is_listed"),
    [
        ("a.csv", b"", True),
        ("a.parquet", b"", True),
        ("a.csv", bytes(5000), True),
        ("a.csv", CSV.splitlines(True)[0], False),
        ("a.jsonl", b"", False),
        ("part-00000-c000.csv", b"", False),
    ],
    ids=range(6),
)
def test_a_file_with_no_rows(tmp_path, trained, name, content, is_listed):
    plan = read_for_scoring(write(tmp_path / name, content), trained).plan
    assert (plan.n_rows, bool(plan.incomplete)) == (0, is_listed)

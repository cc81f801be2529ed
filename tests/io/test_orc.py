from datetime import date, datetime

import pyarrow as pa
from pyarrow import orc

from cautious.io import arrow
from tests.support.files import read_rows


def test_times_beyond_the_range_of_nanoseconds(tmp_path, monkeypatch):
    monkeypatch.setattr(arrow, "BATCH_ROWS", 2)
    times = [datetime(2026, 1, 5, 7, 30), None, datetime(2026, 1, 6), datetime(9999, 12, 31)]
    table = pa.table({"n": range(4), "until": times, "day": [date(9999, 12, 31)] * 4})
    orc.write_table(table, tmp_path / "a")
    assert read_rows(tmp_path / "a") == table.to_pylist()

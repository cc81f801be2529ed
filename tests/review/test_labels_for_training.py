import datetime

import pandas as pd
import pyarrow as pa
import pytest

from cautious.errors import InputError
from cautious.labels.late_labels import LateLabels
from tests.support.report_nights import run


def late(tmp_path, *files):
    for number, content in enumerate(files):
        (tmp_path / f"{number}.csv").write_text(content)
    return LateLabels.read(tmp_path, "id", "kind")


@pytest.mark.parametrize(
    ("written", "keys", "decimal"),
    [
        (("7.0", " 8"), [8, 9, 7, None], None),
        (("7", "8"), ["8.0", "9", "7", ""], "."),
        (("007", "7"), ["7", "07", "007", None], None),
        (("1.1", "1.10"), ["1.10", "1.100", "1.1", ""], "."),
        (
            ("2026-01-07", "2026-01-08"),
            [*(datetime.date(2026, 1, d) for d in (8, 9, 7)), None],
            None,
        ),
    ],
    ids=["integers", "integers in text", "codes", "versions", "dates"],
)
def test_keys_match_by_value_in_the_rows_own_type(tmp_path, written, keys, decimal):
    labels = late(tmp_path, "id,kind\n{},a\n{},b\n,c\n".format(*written))
    assert labels.labels_for(pa.array(keys), decimal).to_pylist() == ["b", None, "a", None]
    assert labels.warnings() == [f"1 label of {tmp_path} matched no training row."]


def test_batches_of_labels_come_in_their_own_type_and_may_repeat_each_other(tmp_path):
    labels = late(tmp_path, "kind,ID\n1,10\n,11\n", "id;kind\n10;1\n11;2\n")
    found = labels.labels_for(pa.array([11, 10, 12]))
    assert found.equals(pa.array([2, 1, None])) and labels.warnings() == []


def test_conflicts_and_joins_with_no_match_are_refused(tmp_path):
    with pytest.raises(InputError, match="'7' more than once, with the labels 'b' and 'a'"):
        late(tmp_path, "id,kind\n6,a\n7,b\n7.0,a\n").labels_for(pa.array([6]))
    with pytest.raises(InputError, match="'kind' is empty"):
        late(tmp_path, "id,kind\n6,\n")
    labels = late(tmp_path, "id,kind\n6,a\n7,b\n")
    labels.labels_for(pa.array(["x", "y"]))
    with pytest.raises(InputError, match="none of its 2 labels has a 'id'"):
        labels.warnings()


def test_results_give_the_late_labels_that_they_keep(scored, out, tmp_path):
    with pytest.raises(InputError, match="keeps late labels"):
        LateLabels.read(out, "tag", "kind")
    some = scored.rows[["tag", "kind"]][190:210]
    some.to_parquet(tmp_path / "late.parquet")
    run("report", out, "--labels", tmp_path / "late.parquet", "--on", "tag")
    expected = pd.merge(scored.rows.tag, some, how="left").kind
    for data in (out, out.parent, out / "labelled" / "rows", out.parent / "*/labelled/rows/*"):
        found = LateLabels.read(data, "tag", "kind").labels_for(pa.array(scored.rows.tag))
        assert found.to_pylist() == pa.array(expected).to_pylist()


def test_a_small_batch_may_have_a_numbered_class_for_each_row(tmp_path):
    labels = late(tmp_path, "id,kind\n" + "".join(f"{n},{n + 100}\n" for n in range(80)) + "80,NA")
    assert labels.labels_for(pa.array([79, 80])).to_pylist() == [179, None]

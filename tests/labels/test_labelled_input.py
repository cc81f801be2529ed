"""Late labels, joined to the input of `train`, `evaluate` or `compare`."""

import datetime
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cautious import jobs
from cautious.errors import InputError
from cautious.io.options import TextOptions
from cautious.labels.labelled_input import join_to_input
from tests.support.report_nights import run


def joined(rows, labels, on="id"):
    return join_to_input(rows, "kind", TextOptions(), labels, on)


def labels_of(late, n_rows):
    return late.put_in(pa.table({"row": range(n_rows)}), 0, "kind")[0]["kind"]


@pytest.fixture
def late(tmp_path):
    """Join CSV files of labels to rows with these keys, or to the rows of this CSV text."""

    def join(keys, *files):
        (labels := tmp_path / "labels").mkdir(exist_ok=True)
        for number, content in enumerate(files):
            (labels / f"{number}.csv").write_text(content)
        if isinstance(keys, str):
            (rows := tmp_path / "rows.csv").write_text(keys)
        else:
            pq.write_table(pa.table({"id": keys}), rows := tmp_path / "rows.parquet")
        return joined(rows, labels)

    return join


@pytest.mark.parametrize(
    ("written", "keys"),
    [
        (("7.0", " 8"), [8, 9, 7, None]),
        (("7", "8"), "id,x\n8.0,1\n9,1\n7,1\n,1\n"),
        (("7.0", "8"), "id,x\n8,1\n9,1\n7,1\n,1\n"),
        (("007", "7"), ["7", "07", "007", None]),
        (("1.1", "1.10"), "id,x\n1.10,1\n1.100,1\n1.1,1\n,1\n"),
        (("2026-01-07", "2026-01-08"), [*(datetime.date(2026, 1, d) for d in (8, 9, 7)), None]),
    ],
    ids=["integers", "integers in text", "no mark", "codes", "versions", "dates"],
)
def test_keys_match_by_value_in_the_rows_own_type(late, tmp_path, written, keys):
    found = late(keys, "id,kind\n{},a\n{},b\n,c\n".format(*written))
    assert labels_of(found, 4).to_pylist() == ["b", None, "a", None]
    assert found.warnings == [f"1 label of {tmp_path / 'labels'} matched no row."]


def test_batches_of_labels_come_in_their_own_type_and_may_repeat_each_other(late):
    found = late([11, 10, 12], "kind,ID\n1,10\n,11\n", "id;kind\n10;1,0\n11;2\n")
    assert labels_of(found, 3).to_pylist() == [2, 1, None] and not found.warnings


def test_conflicts_and_joins_with_no_match_are_refused(late):
    with pytest.raises(InputError, match="'7' more than once, with the labels 'b' and 'a'"):
        late([6], "id,kind\n6,a\n7,b\n7.0,a\n")
    with pytest.raises(InputError, match="'kind' is empty"):
        late([6], "id,kind\n6,\n")
    with pytest.raises(InputError, match="none of its 2 labels has a 'id'"):
        late(["x", "y"], "id,kind\n6,a\n7,b\n")


def test_a_small_batch_may_have_a_numbered_class_for_each_row(late):
    found = late([79, 80], "id,kind\n" + "".join(f"{n},{n + 100}\n" for n in range(80)) + "80,NA")
    assert labels_of(found, 2).to_pylist() == [179, None]


def test_results_at_any_depth_give_the_late_labels_that_they_keep(scored, out, tmp_path):
    with pytest.raises(InputError, match="keeps late labels"):
        joined(scored.night, out, "tag")
    some = scored.rows[["tag", "kind"]][190:210]
    some.to_parquet(tmp_path / "late.parquet")
    run("report", out, "--labels", tmp_path / "late.parquet", "--on", "tag")
    shutil.copytree(out, tmp_path / "results/2026/12/01")
    expected = pa.array(pd.merge(scored.rows.tag, some, how="left").kind).to_pylist()
    for data in (out, tmp_path / "results", out / "labelled/rows", tmp_path / "*/labelled/rows/*"):
        assert labels_of(joined(scored.night, data, "tag"), 400).to_pylist() == expected


def test_a_label_of_the_audit_stands_for_the_rows_that_nobody_saw(scored, tmp_path, client):
    out = tmp_path / "audited"
    jobs.score(scored.night, scored.model, out, audit=0.2, client=client)
    answers = pd.read_parquet(out / "predictions")
    seen = answers.query("set_size > 1 or audit")
    scored.rows.loc[seen.row_id, ["tag", "kind"]].to_parquet(tmp_path / "late.parquet")
    jobs.report(out, labels=tmp_path / "late.parquet", on="tag")
    singles = answers.query("set_size == 1")
    expected = np.where(seen.set_size == 1, len(singles) / singles.audit.sum(), 1)
    np.testing.assert_allclose(joined(scored.night, out, "tag").weights, expected, rtol=1e-6)

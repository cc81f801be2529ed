"""`review --aim audit`."""

import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import InputError


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_it_holds_all_that_people_should_see_and_hides_which_are_audit_rows(own, tmp_path, suffix):
    out, file = own(audit=0.2).out, tmp_path / f"work.{suffix}"
    jobs.review(out, aim="audit", to=file)
    sheet = pd.read_csv(file) if suffix == "csv" else pd.read_parquet(file)
    rows = pd.read_parquet(out / "predictions")
    assert (rows.audit & (rows.set_size == 1)).any() and (~rows.audit & (rows.set_size > 1)).any()
    assert sheet.tag.tolist() == rows.tag[rows.audit | (rows.set_size > 1)].tolist()
    added = sheet.drop(columns=pd.read_csv(tmp_path / "night" / "a.csv").columns)
    assert list(added) == ["prediction_set", "kind"] and added.isna().all(axis=None)


def test_a_day_with_no_work_gives_a_file_with_no_rows(scored, out, tmp_path):
    scored.rows.to_parquet(tmp_path / "labels.parquet")
    jobs.report(out, labels=tmp_path / "labels.parquet", on="tag")
    jobs.review(out, aim="audit", to=tmp_path / "work.csv")
    sheet = pd.read_csv(tmp_path / "work.csv")
    assert sheet.empty and {"tag", "width", "kind"} <= set(sheet)


def test_only_the_other_aims_take_a_budget_also_by_position(scored, tmp_path):
    with pytest.raises(InputError, match="takes no --budget"):
        jobs.review(scored.out, 5, tmp_path / "work.csv", aim="audit")
    with pytest.raises(InputError, match="needs --budget"):
        jobs.review(scored.out, to=tmp_path / "work.csv")

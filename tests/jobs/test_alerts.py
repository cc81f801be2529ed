"""One message for a bad night, none for a good one, and never a cell's value."""

import logging
import os
import signal

import pytest

from cautious import jobs
from cautious.errors import GateError, InputError
from cautious.jobs import scoring
from tests.support.job_nights import LATE_PIECE, make_rows


def test_a_good_night_sends_none_and_a_failed_gate_one(site, alerts, tmp_path):
    jobs.score(site.labelled, site.model, tmp_path)
    assert alerts == []
    with pytest.raises(GateError):
        jobs.score(site.labelled, site.model, tmp_path, min_single_share=1)
    (alert,) = alerts
    assert "failed a gate" in alert["title"] and alert["type"] == "failure"
    assert "single class" in alert["message"] and str(tmp_path / "report.html") in alert["message"]


def test_late_labels_that_fail_a_night_send_one(site, alerts, tmp_path):
    rows = make_rows(100, seed=5).to_pandas()
    rows.drop(columns="label").to_parquet(tmp_path / "night.parquet")
    rows.assign(label="ash").to_parquet(tmp_path / "labels.parquet")
    jobs.score(tmp_path / "night.parquet", site.model, tmp_path / "out", min_accuracy=0.9)
    with pytest.raises(GateError):
        jobs.report(tmp_path / "out", labels=tmp_path / "labels.parquet", on="tag")
    (alert,) = alerts
    assert "--min-accuracy" in alert["message"]


def test_bad_rows_are_named_by_row_and_column(site, alerts, tmp_path):
    make_rows(20, seed=5).to_pandas().assign(x1="Ms O'Hush").to_csv(tmp_path / "night.csv")
    with pytest.raises(InputError, match="O'Hush"):
        jobs.score(tmp_path / "night.csv", site.model, tmp_path / "out")
    (alert,) = alerts
    assert "row 0: column 'x1'" in alert["message"] and "Hush" not in str(alert)


def test_a_bug_is_named_by_its_type(site, alerts, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "ScoringRun", lambda *_: int("Hush"))
    with pytest.raises(ValueError, match="Hush"):
        jobs.score(site.labelled, site.model, tmp_path)
    (alert,) = alerts
    assert "ValueError" in alert["message"] and "Hush" not in str(alert)


def test_a_command_that_is_stopped_sends_one(site, alerts, processes, faults, tmp_path):
    faults.arm("hold", LATE_PIECE)
    driver = processes.start(*site.score(tmp_path))
    faults.await_held(driver)
    os.kill(driver.pid, signal.SIGTERM)
    driver.ends_with(1)
    (alert,) = alerts
    assert "was stopped" in alert["title"]


@pytest.mark.parametrize("address", ["{}/broken/Hush", "nonsense://Hush", "Hush"])
def test_an_alert_that_cannot_be_sent_changes_nothing_and_shows_no_address(
    site, receiver, tmp_path, monkeypatch, caplog, address
):
    monkeypatch.setenv("CAUTIOUS_NOTIFY", address.format(receiver.address))
    with caplog.at_level(logging.INFO), pytest.raises(GateError, match="single class"):
        jobs.score(site.labelled, site.model, tmp_path, min_single_share=1)
    assert (tmp_path / "_SUCCESS").exists()
    assert "did not reach" in caplog.text and "Hush" not in caplog.text

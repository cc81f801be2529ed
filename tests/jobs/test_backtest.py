"""A dated table, replayed."""

import logging
from unittest.mock import Mock

import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import InputError
from cautious.jobs import alerts, replay
from tests.support.browser import DESKTOP, PHONE
from tests.support.changing import make_rows
from tests.support.report_nights import run

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
OPTIONS = {"time": "day", "nights": 6, "retrain_every": 3, "preset": "paper", "id": "id"}
PROMISES = {"accept_accuracy": 0.85, "conformal": 0.9}


def dated_rows():
    rows = pd.concat([make_rows(1600, seed=0), make_rows(2400, seed=1, changed=True)])
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta([row // 40 for row in range(4000)], "D")
    return rows.assign(day=days).reset_index(drop=True)


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backtest")
    dated_rows().to_parquet(folder / "rows.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alerts, "send_alert", sent := Mock())
        table = jobs.backtest(
            folder / "rows.parquet", "label", folder / "out", **OPTIONS, **PROMISES
        )
    assert not sent.called
    return folder, table.to_pandas()


def test_it_tells_the_policies_apart(replayed):
    folder, table = replayed
    assert {file.name for file in (folder / "out").iterdir()} == {
        "backtest.parquet", "report.html", "_manifest.json", "_SUCCESS"
    }  # fmt: skip
    assert table.groupby("policy").night.agg(list).tolist() == [[1, 2, 3, 4, 5, 6]] * 3
    assert set(table.n_rows) == {400} and table.first_time[0] == "2026-02-10"
    frozen, followed, retrained = (
        table[table.policy == policy].set_index("night")
        for policy in ("frozen", "followed", "retrained")
    )
    assert not frozen.n_labels_used.any() and frozen.accepted_accuracy.mean() < 0.8
    assert followed.n_labels_used.tolist() == [0, 0, *followed.n_for_people[:4]]
    assert followed.u65[:2].equals(frozen.u65[:2]) and (followed.u65[2:] > frozen.u65[2:]).all()
    assert retrained.model_id.nunique() == 2 and retrained.u65[:3].equals(followed.u65[:3])
    assert "Choose the frozen" not in (folder / "out/report.html").read_text()


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_its_page_draws_each_policy_night_by_night(replayed, open_page, width):
    folder, table = replayed
    page = open_page(folder / "out" / "report.html", width)
    assert page.locator(".chart").count() == 5 and page.locator(".plot .promised").count() == 2
    for policy, own in table.groupby("policy"):
        titles = page.locator(f"#n_for_people .{policy} title").all_text_contents()
        assert titles == [f"{night.first_time}: {night.n_for_people}" for night in own.itertuples()]


def test_the_frozen_policy_is_what_the_jobs_give(replayed, tmp_path):
    rows = dated_rows()
    rows[:1600].to_parquet(tmp_path / "past.parquet")
    rows[2000:2400].to_parquet(tmp_path / "night.parquet")
    options = {"time": "day", "preset": "paper", "id": "id"} | PROMISES
    jobs.train(tmp_path / "past.parquet", "label", tmp_path / "model", **options)
    summary = jobs.score(
        tmp_path / "night.parquet", tmp_path / "model", tmp_path / "o", no_gate="promise"
    )
    night = replayed[1].query("policy == 'frozen' and night == 2").iloc[0]
    assert (night.u65, night.accuracy) == pytest.approx((summary["u65"], summary["accuracy"]))


def test_it_resumes_and_never_looks_ahead(replayed, tmp_path, monkeypatch, caplog):
    """The last two nights get other labels, and the file is saved as a spreadsheet would."""
    rows = dated_rows()
    rows.loc[3200:, "label"] = "ash"
    rows.to_csv(tmp_path / "rows.csv", index=False, date_format="%d/%m/%Y", sep=";", decimal=",")
    arguments = tmp_path / "rows.csv", "label", tmp_path / "out"
    options = OPTIONS | PROMISES | {"start": "2026-02-10"}
    score, calls = replay.score, []

    def fails_once(*given, **keywords):
        calls.append(given)
        if len(calls) == 11:
            raise KeyboardInterrupt
        return score(*given, **keywords)

    monkeypatch.setattr(replay, "score", fails_once)
    with pytest.raises(KeyboardInterrupt):
        jobs.backtest(*arguments, **options)
    with caplog.at_level(logging.INFO, "cautious"):
        table = jobs.backtest(*arguments, **options).to_pandas()
    assert len(calls) == 19 and "Replaying nights: 6 of 6" in caplog.text
    answers = ["predicted_accuracy", "n_accepted", "n_labels_used"]
    pd.testing.assert_frame_equal(table[answers], replayed[1][answers])
    assert (table.accuracy[12:] < replayed[1].accuracy[12:]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None}, "Give --time"),
        ({"time": "id"}, "cannot put the rows in order"),
        ({"start": "2030-01-01"}, "4,000 rows to train on, and 0 for 6 nights"),
        ({"start": 40}, "--start takes a share"),
        ({"time": "x", "start": "2026-02-01"}, "holds no dates"),
    ],
)
def test_what_cannot_be_replayed_is_refused(replayed, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        jobs.backtest(replayed[0] / "rows.parquet", "label", tmp_path / "out", **OPTIONS | options)
    assert not (tmp_path / "out").exists()


def test_the_command_needs_no_promise(replayed, tmp_path):
    options = "--label label --time day --nights 3 --start 0.7 --label-delay 0 --preset paper"
    output = run("backtest", replayed[0] / "rows.parquet", "--out", tmp_path, *options.split())
    assert "Choose" in output
    table = pd.read_parquet(tmp_path / "backtest.parquet").query("policy == 'followed'")
    assert table.n_labels_used.tolist() == [0, 400, 400] and table.n_accepted.isna().all()

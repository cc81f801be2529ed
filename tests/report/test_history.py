"""`cautious history`, from real results, and its page in a real browser."""

import datetime
import shutil
from pathlib import Path

import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import GateError, InputError
from cautious.io.locations import Location
from cautious.nights.record import Gap, with_missing_days
from cautious.report.history import History, history_page
from cautious.storage.history import read_folder
from tests.support.browser import DESKTOP, PHONE
from tests.support.report_nights import LENGTH, make_rows, run

FORMAT_1 = Path(__file__).parents[1] / "storage" / "format_1" / "result"


@pytest.fixture(scope="module")
def results(scored, client, tmp_path_factory):
    """Four nights, whose folders' names and times are not in the order of their days."""
    folder = tmp_path_factory.mktemp("history")
    root, moved = folder / "<i>results", make_rows(200, seed=3)
    moved[LENGTH] *= 10
    moved.drop(columns="kind").to_parquet(folder / "moved.parquet")
    night = folder / "moved.parquet", scored.model
    jobs.score(*night, root / "a", day="2026-12-04", ignore_drift=LENGTH, no_gate="columns")
    with pytest.raises(GateError):
        jobs.score(*night, root / "b", day="2026-12-03", fail_on_drift=True, no_gate="columns")

    labelled = shutil.copytree(scored.out, root / "year=2026" / "month=12" / "day=2")
    scored.rows[:100].to_parquet(folder / "late.parquet")
    jobs.report(labelled, labels=folder / "late.parquet", on="tag")
    old = shutil.copytree(FORMAT_1, root / "old" / "first")
    shutil.rmtree(old / "predictions")
    (shutil.copytree(scored.out, root / "unfinished") / "_SUCCESS").unlink()
    (shutil.copytree(scored.out, root / "damaged") / "summary.parquet").write_text("PAR1")
    return root


@pytest.fixture(scope="module")
def drawn(results):
    printed = run("history", results, "--out", results / "history")
    return results / "history", " ".join(printed.split())


def test_the_table_has_each_night_in_order_with_its_late_labels(scored, drawn):
    table = pd.read_parquet(drawn[0] / "history.parquet")
    assert table.day.tolist() == [datetime.date(2026, 12, day) for day in (1, 2, 3, 4)]
    assert table.n_rows.tolist() == [12, 399, 200, 200]
    assert table.model_changed.tolist() == [False, True, False, False]
    assert table.drift.tolist() == [False, False, True, False]
    assert table.passed.tolist() == [None, True, False, True]
    assert list(map(list, table.failed_gates)) == [[], [], ["fail_on_drift"], []]
    rows = pd.read_parquet(scored.out / "predictions")
    known = rows[["tag", "prediction"]].merge(scored.rows[:100], on="tag")
    assert table.accuracy[1] == pytest.approx((known.prediction == known.kind).mean())
    assert table.predicted_accuracy[1] == pytest.approx(rows.probability.mean())
    assert table.accuracy[2:].isna().all() and pd.isna(table.predicted_accuracy[0])
    assert drawn[1].count("has no result") == 2


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_page_shows_the_nights_and_what_happened(drawn, open_page, width):
    page = open_page(drawn[0] / "report.html", width)
    assert page.inner_text("#counts") == "811 rows in 4 nights. 1 failed a gate, and 1 drifted."
    assert page.locator("script, img, i").count() == 0
    assert "That is on 2026-12-01. The 3 nights since" in page.inner_text("#verdict")
    assert "unfinished (killed, or still running)" in page.inner_text("#gaps")
    assert "summary.parquet is damaged" in page.inner_text("#nights")
    assert f"drift {LENGTH}" in page.inner_text("#nights")
    heights = [bar.bounding_box()["height"] for bar in page.locator("#volume g rect").all()]
    assert [round(399 * height / heights[1]) for height in heights] == [12, 399, 200, 200]
    marks = ("#events .failed rect", "#volume .new-model")
    named = [page.locator(f"{mark} title").text_content()[:10] for mark in marks]
    assert named == ["2026-12-03", "2026-12-02"]
    assert page.eval_on_selector_all(
        ".plot text",
        """texts => texts.map(text => text.getBoundingClientRect())
            .every(box => box.height >= 10 && box.left >= 0 && box.right <= innerWidth)""",
    )


def test_a_point_stands_at_its_value_on_the_axis(results, open_page, tmp_path):
    night = read_folder(Location.parse(results / "a"), Location.parse(results))
    nights = [night.model_copy(update={"accepted_share": share}) for share in (0, 0.75, 1)]
    (tmp_path / "page.html").write_text(history_page(History("", nights)))
    page = open_page(tmp_path / "page.html")
    tick = page.locator("#through text", has_text="75%").get_attribute("y")
    assert float(tick[:-1]) == 25
    assert page.locator("#through .plot .through circle").nth(1).get_attribute("cy") == tick


def test_a_day_with_no_result_is_named_but_not_a_weekend_off(results):
    night = read_folder(Location.parse(results / "a"), Location.parse(results))
    days = pd.bdate_range("2026-03-02", periods=15).drop("2026-03-11").date
    nights = [night.model_copy(update={"day": day}) for day in days]
    assert [gap.name for gap in with_missing_days(nights, [])] == ["2026-03-11"]


def test_a_latest_night_with_no_result_or_a_long_silence_comes_first(results):
    night = read_folder(Location.parse(results / "a"), Location.parse(results))
    day, began = night.day, night.began - datetime.timedelta(5)
    refused = Gap(day=day + datetime.timedelta(1), folder="x", state="refused", cause="No rows.")
    (alarm,) = History("", [night], [refused]).alarms
    assert alarm.text == "The latest night, 2026-12-05, has no result: refused. No rows."
    days = day - datetime.timedelta(1), day
    nights = [night.model_copy(update={"day": day, "began": began}) for day in days]
    assert History("", nights).alarms[0].text == "No night has been scored for 5 days."


def test_a_second_run_replaces_the_first_but_never_another_report(results, drawn, tmp_path):
    assert len(jobs.history(results, drawn[0])) == 4
    (tmp_path / "report.html").write_text("mine")
    for out in (results / "a", tmp_path):
        before = (out / "report.html").read_bytes()
        with pytest.raises(InputError, match="report.html of its own"):
            jobs.history(results, out)
        assert (out / "report.html").read_bytes() == before


def test_one_result_is_a_history_and_none_is_an_error(tmp_path):
    assert jobs.history(FORMAT_1, tmp_path / "one")["folder"].to_pylist() == ["result"]
    with pytest.raises(InputError, match="holds no finished result"):
        jobs.history(tmp_path / "nowhere", tmp_path / "none")
    assert not (tmp_path / "none").exists()


@pytest.mark.slow
def test_results_and_their_history_may_be_on_s3(s3, results, drawn):
    root = Location.parse("s3://nights/results")
    for file in filter(Path.is_file, results.rglob("*")):
        (root / file.relative_to(results).as_posix()).write_bytes(file.read_bytes())
    run("history", root, "--out", "s3://nights/history")
    table = Location.parse("s3://nights/history/history.parquet").read_table()
    assert table == Location.parse(drawn[0] / "history.parquet").read_table()

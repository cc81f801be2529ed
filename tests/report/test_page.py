"""The morning report in a real browser."""

import string

import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.columns import wording
from tests.support.browser import DESKTOP, PHONE
from tests.support.report_nights import CLASSES, LENGTH, make_rows, run

WIDTHS = pytest.mark.parametrize("width", [DESKTOP, PHONE])
INJECTED = "script, img, i, foreignObject, iframe"


@WIDTHS
def test_the_verdict_gives_the_counts_of_the_predictions(scored, open_page, width):
    page = open_page(scored.out / "report.html", width)
    reasons = pd.read_parquet(scored.out / "predictions")["reason"].value_counts()
    single = reasons["confident"]
    verdict = page.inner_text("main > section:first-child")
    assert verdict.startswith(
        f"{single} of 399 rows can be accepted. {399 - single} need a person."
    )
    for count in reasons:
        assert f"{count} ({count / 399:.1%})" in verdict
    assert "No change since training" in verdict and "1 more row could not be scored" in verdict


def test_markup_in_classes_ids_and_cells_stays_text(scored, open_page):
    page = open_page(scored.out / "report.html")
    assert page.locator(INJECTED).count() == 0
    assert page.locator("#classes tbody th").all_inner_texts() == [*CLASSES, "All"]
    assert set(CLASSES) <= set(page.locator("svg.preorder title").all_text_contents())
    assert "tag: <b>2-0005" in page.inner_text("#rejected")
    assert "<img src=y onerror=alert(2)>" in page.inner_text("#rejected")


def test_markup_stays_text_in_the_drawing_of_explain(scored, open_page, tmp_path):
    run("explain", scored.out, "--row", 0, "--draw", tmp_path / "row.svg")
    page = open_page(tmp_path / "row.svg")
    assert page.locator(INJECTED).count() == 0
    assert sorted(page.locator("text").all_text_contents()) == CLASSES


def test_drift_and_late_labels_show_their_names_as_text(scored, client, open_page, tmp_path):
    rows = make_rows(200, seed=3)
    rows[LENGTH] *= 10
    rows.drop(columns="kind").to_csv(tmp_path / "<i>night.csv", index=False)
    rows[:50].to_csv(tmp_path / "<i>late.csv", index=False)
    jobs.score(tmp_path / "<i>night.csv", scored.model, tmp_path / "out", client=client)
    run("report", tmp_path / "out", "--labels", tmp_path / "<i>late.csv", "--on", "tag")
    page = open_page(tmp_path / "out" / "report.html", PHONE)
    assert page.locator(INJECTED).count() == 0
    assert f"In “{LENGTH}”" in page.inner_text("#verdict .alarm")
    assert "biased sample" in page.inner_text("#classes")


@pytest.fixture(scope="module")
def many_classes(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("many")
    rng = np.random.default_rng(0)
    kinds = np.arange(26 * 12) % 26
    rows = pd.DataFrame(rng.normal(size=(26, 8))[kinds] + rng.normal(0, 0.3, (len(kinds), 8)))
    rows = rows.add_prefix("x").assign(
        kind=[string.ascii_uppercase[k] * 5 * k + "!" for k in kinds]
    )
    rows[:260].to_parquet(folder / "train.parquet")
    rows[260:].to_parquet(folder / "night.parquet")
    jobs.train(folder / "train.parquet", "kind", folder / "model", preset="paper", client=client)
    jobs.score(folder / "night.parquet", folder / "model", folder / "out", client=client)
    return folder / "out" / "report.html"


@WIDTHS
def test_26_classes_with_long_names_fit_the_screen(many_classes, open_page, width):
    page = open_page(many_classes, width)
    assert page.locator("#classes tbody tr").count() == 27
    heights = page.eval_on_selector_all(
        "svg.preorder text", "texts => texts.map(text => text.getBoundingClientRect().height)"
    )
    assert heights and min(heights) >= 9
    assert many_classes.stat().st_size < 150_000


@pytest.mark.parametrize(("rows", "headline"), [(0, "No rows were scored."), (1, "The one scored")])
def test_a_night_of_next_to_no_rows_has_a_page(scored, client, open_page, tmp_path, rows, headline):
    make_rows(5, seed=3)[:rows].to_parquet(tmp_path / "night.parquet")
    jobs.score(tmp_path / "night.parquet", scored.model, tmp_path / "out", client=client)
    assert open_page(tmp_path / "out" / "report.html").inner_text(".headline").startswith(headline)


def test_only_none_and_all_read_as_0_and_100_percent():
    shown = [wording.percent(share) for share in (0, 1e-7, 0.5, 1 - 1e-7, 1, None)]
    assert shown == ["0%", "<0.1%", "50.0%", ">99.9%", "100%", "–"]

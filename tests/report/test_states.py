"""Each state of a night, from real jobs, on the first screen of its page and in the terminal."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import GateError
from tests.support.browser import DESKTOP, PHONE, first_screen
from tests.support.changing import Operation, day_of, make_rows, measures_of
from tests.support.report_nights import run

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
WIDTHS = pytest.mark.parametrize("width", [DESKTOP, PHONE])
GOOD, AUDITED, NEW_CLASS, FAILED, BROKEN, UNMEASURED = range(6)
STORED = Path(__file__).parents[1] / "storage"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    site = Operation(folder, folder / "model")
    make_rows(2000, seed=0).to_parquet(folder / "rows.parquet")
    options = {"id": "id", "accept_accuracy": 0.85, "preset": "paper"}
    jobs.train(folder / "rows.parquet", "label", site.model, **options)
    site.score(GOOD, make_rows(800, 10))
    site.label(GOOD, "row_id >= 0")
    site.score(AUDITED, make_rows(800, 11), audit=0.02)
    site.label(AUDITED)
    site.score(NEW_CLASS, make_rows(800, 12, newcomers=0.015))
    site.label(NEW_CLASS, "row_id >= 0")
    with pytest.raises(GateError):
        site.score(FAILED, make_rows(800, 13), min_accepted_share=0.99)
    site.score(BROKEN, make_rows(800, 14, changed=True))
    site.label(BROKEN, "row_id >= 0")
    site.score(UNMEASURED, make_rows(800, 15, changed=True))
    return site


def answers(site, night):
    rows = pd.read_parquet(site.out(night) / "predictions").assign(label=site.rows(night).label)
    return rows.assign(right=rows.prediction == rows.label)


def right_of_accepted(site, night):
    return f"{answers(site, night).query('accept').right.mean():.1%}"


@WIDTHS
def test_the_words_on_the_first_screen_tell_each_state(site, open_page, width):
    n_yew = (site.rows(NEW_CLASS).label == "yew").sum()
    expected = {
        GOOD: [f"✓ Yes. {right_of_accepted(site, GOOD)} of the accepted rows were right"],
        AUDITED: ["Not settled.", "the true figure is likely from"],
        NEW_CLASS: [f"New class: “yew” ({n_yew} rows)", "until it is retrained"],
        FAILED: ["✕ No. This night failed a gate.", "--min-accepted-share 0.99", "What to do:"],
        BROKEN: [
            f"✕ No. The promise is broken: {right_of_accepted(site, BROKEN)} of the accepted",
            "What to do: Have people check",
        ],
        UNMEASURED: ["Not measured. 85% is promised", "recent nights fell short", "audit rows"],
    }
    for night, phrases in expected.items():
        page = open_page(site.out(night) / "report.html", width)
        shown = first_screen(page)
        assert [phrase for phrase in phrases if phrase not in shown] == [], shown
        assert page.locator(".good").count() == 0 or night in (GOOD, NEW_CLASS)
        assert not re.search("confident|almost certain", page.inner_text("body"))
        assert page.locator(".question").all_inner_texts() == [
            "Can I use these answers?", "What must my people do today?", "Is it getting worse?"
        ]  # fmt: skip


def test_the_bar_shows_what_goes_through_and_what_goes_to_people(site, open_page):
    page, rows = open_page(site.out(UNMEASURED) / "report.html"), answers(site, UNMEASURED)
    parts = [rows.eval(kind).sum() for kind in ("accept & ~audit", "accept & audit", "~accept")]
    widths = [part.bounding_box()["width"] for part in page.locator("#work .split span").all()]
    assert [800 * width / sum(widths) for width in widths] == pytest.approx(parts, abs=2)
    assert f"Label {parts[1] + parts[2]} of the 800 rows." in page.inner_text("#work")
    assert "held back" in open_page(site.out(FAILED) / "report.html").inner_text("#work")


def test_a_weak_class_is_named_that_night_and_the_next(site, open_page):
    ash = answers(site, BROKEN).query("accept and prediction == 'ash'")
    shown = open_page(site.out(BROKEN) / "report.html").inner_text("#verdict")
    assert f"Weak class: “ash” was right {ash.right.sum()} times in {len(ash)}." in shown
    page = open_page(site.out(UNMEASURED) / "report.html")
    assert "Weak class on recent nights: “ash”" in page.inner_text("#verdict")
    assert "It expects more of “birch”" in page.inner_text("#lesson")
    assert "Training again would probably pay" in page.inner_text("#retraining")


@WIDTHS
def test_grades_groups_renames_and_segments_show(site, open_page, tmp_path, width):
    table = {"class": ["elm", "cedar", "birch", "ash"], "rank": range(4), "group": list("nnss")}
    pd.DataFrame(table).to_csv(tmp_path / "classes.csv", index=False)
    rows = pd.concat([make_rows(600, 20), make_rows(300, 21, changed=True)], ignore_index=True)
    rows = rows.assign(site=["north"] * 600 + ["<i>south"] * 300)
    rows.loc[600::3, "label"] = "elm"
    own = Operation(tmp_path, site.model)
    found = own.score(0, rows, by="site", classes=tmp_path / "classes.csv")
    own.label(0, "row_id >= 0")
    page = open_page(own.out(0) / "report.html", width)
    assert page.locator("i").count() == 0
    assert "under the promise: '<i>south'" in page.inner_text("#verdict")
    south = found[600:].query("accept").eval("prediction == label").mean()
    first = page.inner_text("#segments tbody tr").split()
    assert first[:3] == ["<i>south", "short", "300"] and first[4] == f"{south:.0%}"
    assert page.locator("#classes tbody th").all_inner_texts() == [*table["class"], "All"]
    matrix = pd.crosstab(found.label, found.prediction).loc[table["class"], table["class"]]
    cells = page.locator("#confusion td").all_inner_texts()
    assert cells == [str(n or "·") for n in matrix.to_numpy().ravel()]
    right_group = measures_of(own.out(0))["group_accuracy"]
    assert f"{right_group:.1%}" in page.inner_text("#accuracy")

    own.score(1, make_rows(300, 22).replace({"label": {"ash": "alder"}}), no_follow=True)
    own.label(1, "row_id >= 0")
    shown = open_page(own.out(1) / "report.html", width).inner_text("#verdict")
    assert "'alder' looks like a new name for 'ash'" in shown


def test_the_terminal_says_what_the_page_says(site, open_page, tmp_path):
    broken = shutil.copytree(site.out(BROKEN), tmp_path / "broken")
    night = site.folder / f"night-{UNMEASURED}.parquet", "--model", site.model, "--detail", "sets"
    again = "score", *night, "--out", site.out(UNMEASURED), "--day", day_of(UNMEASURED)
    for command, out, status in ((("report", broken), broken, 3), (again, site.out(UNMEASURED), 0)):
        printed = " ".join(run(*command, status=status).split())
        page = open_page(out / "report.html")
        for part in ("#verdict .headline span:last-child", "#work .lead", "#lesson"):
            assert page.inner_text(part) in printed
    assert "Right of those not measured" in printed


@WIDTHS
def test_history_draws_estimates_and_leaves_gaps_beside_old_results(
    site, open_page, tmp_path, width
):
    results = shutil.copytree(site.folder / "results", tmp_path / "results")
    for name in ("format_1", "format_2"):
        shutil.copytree(STORED / name / "result", results / name)
    jobs.history(results, tmp_path / "all")
    assert open_page(tmp_path / "all" / "report.html", width).locator("#volume g rect").count() == 8

    jobs.history(site.folder / "results", tmp_path / "new")
    page = open_page(tmp_path / "new" / "report.html", width)
    titles = page.locator("#promise .plot .measured circle title").all_text_contents()
    assert [title[:10] for title in titles] == [
        str(day_of(night)) for night in (GOOD, AUDITED, NEW_CLASS, BROKEN)
    ]
    low = measures_of(site.out(AUDITED))["estimated_accepted_accuracy_low"]
    assert f"({low:.1%} to" in titles[1] and page.locator("#promise .interval").count() == 1
    assert page.locator("#promise .plot .measured line:not(.interval)").count() == 2
    assert "Training again would probably pay" in page.inner_text("#retraining")


@WIDTHS
@pytest.mark.parametrize("name", ["format_1", "format_2", "format_3"])
def test_results_of_earlier_releases_still_draw(name, open_page, tmp_path, width):
    out = shutil.copytree(STORED / name / "result", tmp_path / "result")
    jobs.report(out)
    jobs.history(out, tmp_path / "history")
    assert "easured" in first_screen(open_page(out / "report.html", width))
    assert "1 night" in first_screen(open_page(tmp_path / "history" / "report.html", width))

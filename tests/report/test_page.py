"""The morning report in a real browser."""

import json
import string
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from markupsafe import Markup

from cautious import jobs
from cautious.columns import wording
from cautious.errors import GateError, InputError
from cautious.io.locations import Location
from cautious.nights.measures import ConfusionCell, NightMeasures
from cautious.nights.summaries import Stamp
from cautious.nights.verdict import Verdict
from cautious.report.morning import Morning
from cautious.report.night import night_page
from cautious.storage.night_file import read_night
from cautious.storage.night_tables import NightTables
from tests.support.browser import DESKTOP, PHONE
from tests.support.report_nights import CLASSES, LENGTH, make_rows, run

WIDTHS = pytest.mark.parametrize("width", [DESKTOP, PHONE])
INJECTED = "script, img, i, foreignObject, iframe"


@WIDTHS
def test_the_verdict_gives_the_counts_of_the_predictions(scored, open_page, width):
    page = open_page(scored.out / "report.html", width)
    reasons = pd.read_parquet(scored.out / "predictions")["reason"].value_counts()
    predictions = pd.read_parquet(scored.out / "predictions")
    held_out = json.loads((scored.out / "_report.json").read_text())["facts"]["held_out"]
    verdict = page.inner_text("#verdict")
    assert "Not measured." in verdict and "Nothing is promised" in verdict
    assert f"expects {held_out['single_accuracy']:.0%} of its answers with one class" in verdict
    assert "1 more row could not be scored" in verdict and page.locator(".good").count() == 0
    assert f"Label {(predictions.set_size > 1).sum()} of the 399 rows" in page.inner_text("#work")
    accuracy = page.inner_text("#accuracy")
    assert f"{predictions.probability.mean():.1%}" in accuracy and "cannot see" in accuracy
    for count in reasons.drop("confident"):
        assert f"{count} ({count / 399:.1%})" in page.inner_text("#doubt")
    assert "No change was found" in page.inner_text("#trend")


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
    jobs.score(tmp_path / "<i>night.csv", scored.model, tmp_path / "out", no_gate="columns")
    run("report", tmp_path / "out", "--labels", tmp_path / "<i>late.csv", "--on", "tag")
    page = open_page(tmp_path / "out" / "report.html", PHONE)
    assert page.locator(INJECTED).count() == 0
    assert f"In “{LENGTH}”" in page.inner_text("#changed")
    assert "biased sample" in page.inner_text("#classes")


@pytest.fixture(scope="module")
def failed_night(scored, client, tmp_path_factory):
    """With labels, conformal sets, costs, an ignored column and a gate that fails."""
    folder = tmp_path_factory.mktemp("failed")
    night, model, out, costs = (folder / name for name in ("n.csv", "model", "out", "costs.csv"))
    jobs.train(
        scored.training, "kind", model, id="tag", preset="paper", conformal=0.8, client=client
    )
    rows = make_rows(300, seed=3).eval("age = age + 100")
    rows.loc[:1, "kind"] = "newcomer"
    rows.to_csv(night, index=False)
    pd.DataFrame(5 - 5 * np.eye(3), CLASSES, CLASSES).assign(review=1).to_csv(
        costs, index_label="kind"
    )
    with pytest.raises(GateError):
        jobs.score(
            night, model, out, costs=costs, min_accuracy=0.99, ignore_drift="age", client=client
        )
    return out


@WIDTHS
def test_a_failed_gate_comes_first_and_the_measures_are_those_of_the_rows(
    failed_night, open_page, width
):
    page = open_page(failed_night / "report.html", width)
    rows = pd.read_parquet(failed_night / "predictions")
    top = page.inner_text("main")
    assert "No. This night failed a gate." in top[:80] and "--min-accuracy 0.99" in top[:200]
    assert "ignored as asked: age" in top and "Something has changed" not in top
    covered = np.mean([row.kind in row.conformal_set for row in rows.itertuples()])
    assert f"{covered:.1%}" in page.inner_text("#conformal")
    assert f"{rows.expected_cost.sum():.4g}" in page.inner_text("#costs")
    actions = (page.locator(f"#actions {tag}").all_inner_texts() for tag in ("dt", "dd"))
    assert dict(zip(*actions, strict=True)) == rows.action.value_counts().astype(str).to_dict()
    expected = pd.crosstab(rows.kind, rows.prediction).loc[[*CLASSES, "newcomer"]]
    expected = expected.reindex(columns=CLASSES, fill_value=0).to_numpy().ravel()
    assert page.locator("#confusion td").all_inner_texts() == [str(n or "·") for n in expected]
    assert page.locator(INJECTED).count() == 0


def redrawn(out, measures=None, **tables):
    """The text of a result's page, with other tables."""
    out = Location.parse(out)
    if measures:
        tables["measures_table"] = Stamp("", "", None).added_to(measures.table())
    tables = replace(NightTables.read(out), **tables)
    return Markup(
        night_page(Morning(read_night(out / "_report.json"), tables, Verdict()))
    ).striptags()


def test_a_night_that_accepts_nothing_says_so(scored):
    measures = NightMeasures(promised_accuracy=0.975, n_accepted=0, accepted_share=0)
    text = redrawn(scored.out, measures=measures)
    assert "No row is accepted" in text and "97.5%" in text and "Label 399 of the 399" in text
    text = redrawn(scored.out, measures=measures.model_copy(update={"accepted_group_share": 1 / 3}))
    assert "133 rows of those not accepted can go straight to a group" in text


def test_a_lower_expectation_comes_only_from_calibrated_probabilities(out):
    measures, file = NightMeasures(predicted_single_accuracy=0.41), out / "_report.json"
    assert "expects 41%" not in redrawn(out, measures=measures)
    file.write_text(file.read_text().replace('"calibrated": false', '"calibrated": true'))
    assert "expects 41%" in redrawn(out, measures=measures)


def test_a_damaged_stored_night_is_named(out):
    file = out / "_report.json"
    file.write_text(file.read_text().replace('"training_rows"', '"rows"'))
    with pytest.raises(InputError, match="_report.json is damaged: 'facts.training_rows'"):
        read_night(Location.parse(file))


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
    assert page.locator("#confusion table").count() == 0
    assert many_classes.stat().st_size < 150_000


def test_many_classes_show_their_commonest_mistakes(many_classes):
    labels = pd.read_parquet(many_classes.with_name("by_class.parquet")).label
    cells = [
        ConfusionCell(label=labels[i], prediction=labels[j], n_rows=1 + 50 * ((i, j) == (1, 0)))
        for i in range(26)
        for j in range(26)
    ]
    confusion = pa.Table.from_pylist([dict(cell) for cell in cells])
    text = redrawn(many_classes.parent, confusion_table=confusion).partition(
        "has the whole matrix."
    )[2]
    assert text.startswith(" BBBBB! → !51 ") and text.count("→") == 15


@pytest.mark.parametrize(("rows", "headline"), [(0, "No rows were scored."), (1, "Measured")])
def test_a_night_of_next_to_no_rows_has_a_page(scored, client, open_page, tmp_path, rows, headline):
    make_rows(5, seed=3)[:rows].to_parquet(tmp_path / "night.parquet")
    jobs.score(
        tmp_path / "night.parquet", scored.model, tmp_path / "out", min_rows=0, client=client
    )
    assert open_page(tmp_path / "out" / "report.html").inner_text(".headline").startswith(headline)


def test_only_none_and_all_read_as_0_and_100_percent():
    shown = [wording.percent(share) for share in (0, 1e-7, 0.5, 1 - 1e-7, 1, None)]
    assert shown == ["0%", "<0.1%", "50.0%", ">99.9%", "100%", "–"]

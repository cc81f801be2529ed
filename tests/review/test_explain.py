import json
import re
import shutil

import pandas as pd
import pytest

from benchmarks.explain import TOPICS, planted_table
from cautious import PreorderClassifier, jobs
from cautious.storage.models import load_model
from tests.support.report_nights import CLASSES, LENGTH, make_rows, run
from tests.support.scored import REJECTED_ROW


def body(output):
    """What follows the lines that name the row's file."""
    return output[output.index("Why each other class") :]


@pytest.mark.parametrize("reason", ["confident", "aleatoric", "epistemic"])
def test_a_row_is_explained_with_the_librarys_quadruples(scored, reason):
    predictions = pd.read_parquet(scored.out / "predictions")
    row = predictions[predictions.reason == reason].iloc[-1]
    output = run("explain", scored.out, "--row", row.row_id)
    assert " | ".join(row.prediction_set) in output and f"{reason}: " in output
    for name in set(CLASSES) - {row.prediction}:
        assert f"“{name}” is {'in' if name in row.prediction_set else 'out'}: " in output

    model = PreorderClassifier.load(scored.model)
    lines = [" ".join(line.split()) for line in output.splitlines()]
    quadruples = model.predict_quadruples(scored.rows.iloc[[row.row_id]])[0]
    for (i, j), (p, q, e, a) in zip([(0, 1), (0, 2), (1, 2)], quadruples, strict=True):
        doubt = f"{e:.3f} {a:.3f}"
        either_way = (
            f"{CLASSES[i]} {CLASSES[j]} {p:.3f} {q:.3f} {doubt}",
            f"{CLASSES[j]} {CLASSES[i]} {q:.3f} {p:.3f} {doubt}",
        )
        assert sum(line.startswith(either_way) for line in lines) == 1


def test_the_columns_are_shown_with_their_values_and_a_strange_row_says_what_is_new(scored):
    predictions = pd.read_parquet(scored.out / "predictions")
    sure = predictions[(predictions.prediction == CLASSES[2]) & (predictions.reason == "confident")]
    row = sure.probability.idxmax()
    row_id = predictions.row_id[row]
    output = " ".join(run("explain", scored.out, "--row", row_id).split())
    assert re.search(rf"effect ─+ width {scored.rows.width[row_id]} \+\d", output)
    assert "What is new" not in output
    output = " ".join(run("explain", scored.out, "--row", 250).split())
    assert "refund -30000 below the range of training, 0 to" in output


@pytest.mark.parametrize("detail", ["sets", "pairs"])
def test_every_detail_gives_the_same_explanation(scored, own, detail):
    other = own(detail=detail).out
    for row in (50, 200, 399):
        expected = body(run("explain", scored.out, "--row", row))
        assert body(run("explain", other, "--row", row)) == expected


@pytest.mark.parametrize("where", ["tag=<b>2-0230", "TAG=<b>2-0230", "note=<script>230</script>"])
def test_where_finds_a_row_by_a_column_of_the_result_or_of_the_input(scored, where):
    assert "Row 230\n" in run("explain", scored.out, "--where", where)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "either --row"),
        (("--row", 1, "--where", "a=b"), "either --row"),
        (("--row", 400), "from 0 to 399"),
        (("--row", REJECTED_ROW), "was rejected.*not a number"),
        (("--where", f"tag=<b>2-000{REJECTED_ROW}"), "was rejected"),
        (("--where", "tag"), "COL=VALUE"),
        (("--where", "tag=nobody"), "No row"),
        (("--where", "row_id=seven"), "No row"),
        (("--where", "notes=1"), "did you mean 'note'"),
        (("--where", "site=north"), "Several rows.*--row"),
        (("--row", 1, "--draw", "row.png"), r"\.svg"),
    ],
)
def test_a_row_that_cannot_be_found_gets_one_clear_message(scored, options, message):
    assert re.search(message, run("explain", scored.out, *options, status=2))


def test_without_model_or_input_it_tells_what_the_result_holds_and_what_is_missing(own, tmp_path):
    mine = own()
    with (mine.night / "a.csv").open("a") as file:
        file.write("\n")
    output = run("explain", mine.out, "--row", 0, "--draw", tmp_path / "row.svg", status=2)
    assert "a.csv has changed" in output and " is out: " in output and "Quadruples" not in output
    assert (tmp_path / "row.svg").exists()
    assert "Quadruples" in run("explain", mine.out, "--row", 300)

    (mine.night / "b.parquet").unlink()
    assert "b.parquet is gone" in run("explain", mine.out, "--row", 300, status=2)


def test_a_missing_model_is_named(own):
    mine = own(detail="sets")
    shutil.rmtree(mine.model)
    output = run("explain", mine.out, "--row", 0, status=2)
    assert "Reason" in output and f"The model that made {mine.out} is gone" in output


def test_detail_pairs_needs_neither_model_nor_input(own):
    mine = own(detail="pairs")
    shutil.rmtree(mine.model)
    shutil.rmtree(mine.night)
    output = run("explain", mine.out, "--row", 0)
    assert "Quadruples" in output and "columns that drove the answer cannot be shown" in output


def test_the_default_model_names_the_planted_word_and_agrees_with_because(client, tmp_path):
    table, labels, _ = planted_table("text", 210)
    model, night, out = tmp_path / "model", tmp_path / "night.parquet", tmp_path / "out"
    PreorderClassifier().fit(table[:200], labels[:200]).save(model)
    table[200:].to_parquet(night, index=False)
    jobs.score(night, model, out, because=1, client=client)
    assert pd.read_parquet(out / "predictions").because.map(list).tolist() == [["cause"]] * 10
    output = " ".join(run("explain", out, "--row", 0).split())
    assert re.search(rf"effect ─+ cause .* ─+ ({'|'.join(TOPICS[labels[200]])}) \+", output)


def test_an_archived_night_is_explained_as_before_and_another_is_refused(own, tmp_path):
    mine = own()
    expected = run("explain", mine.out, "--row", 0)
    archive = tmp_path / "archive"
    shutil.copytree(mine.night, archive / "2026" / "night", copy_function=shutil.copy)
    shutil.move(mine.model, archive / "_model")
    shutil.rmtree(mine.night)
    file = (archive / "2026" / "night" / "a.csv").rename(archive / "renamed.csv")
    moved = ("--model", archive / "_model", "--data", archive)
    assert "--data" in run("explain", mine.out, "--row", 0, *moved[:2], status=2)
    assert run("explain", mine.out, "--row", 0, *moved) == expected
    run("review", mine.out, "--budget", 5, "--to", tmp_path / "picks.csv", *moved)

    file.write_text(file.read_text().replace("<script>7<", "<script>8<"))
    assert "has the content" in run("explain", mine.out, "--row", 0, *moved, status=2)


def test_a_result_with_no_digest_knows_its_input_by_the_answers(own):
    mine = own()
    manifest = json.loads((mine.out / "_manifest.json").read_text())
    del manifest["input_digests"]
    (mine.out / "_manifest.json").write_text(json.dumps(manifest))
    file = mine.night / "a.csv"
    header, first, second, *rest = file.read_text().splitlines(keepends=True)
    file.write_text("".join([header, first, second, *rest]))
    assert "Quadruples" in run("explain", mine.out, "--row", 0)
    file.write_text("".join([header, second, first, *rest]))
    assert "is not the input" in run("explain", mine.out, "--row", 0, status=2)


def test_a_complaint_gets_the_model_the_day_the_threshold_and_the_late_label(client, tmp_path):
    model, night, out = tmp_path / "model", tmp_path / "night.csv", tmp_path / "out"
    make_rows(300, seed=1).to_csv(tmp_path / "training.csv", index=False)
    options = {"id": "tag", "preset": "paper", "accept_accuracy": 0.7, "client": client}
    jobs.train(tmp_path / "training.csv", "kind", model, **options)
    rows = make_rows(60, seed=2)
    rows.loc[0, [LENGTH, "width", "site", "kind"]] = [11, 5, "overseas", CLASSES[0]]
    rows.drop(columns="kind").to_csv(night, index=False)
    summary = jobs.score(night, model, out, day="2026-03-04", client=client)
    rows[:1].to_csv(tmp_path / "labels.csv", index=False)
    jobs.report(out, labels=tmp_path / "labels.csv", on="tag")
    output = " ".join(run("explain", out, "--row", 0).split())
    threshold = load_model(model).acceptance.threshold(0.7)
    assert f"Day 2026-03-04 Model {summary['model_id']}" in output
    assert f"yes: its probability reaches the threshold {threshold:.3f}" in output
    assert f"Late label {CLASSES[0]}, so the prediction was wrong" in output
    assert "site overseas a category that training never saw" in output

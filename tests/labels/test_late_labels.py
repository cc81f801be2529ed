import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from cautious import jobs
from cautious.io.locations import Location
from cautious.storage.finished import FinishedResult
from cautious.storage.results import ResultFolder
from tests.support.report_nights import CLASSES, run
from tests.support.scored import REJECTED_ROW


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def join(out, labels, on="tag", *options, status=0):
    file = out.parent / "late.csv"
    labels.to_csv(file, index=False)
    return run("report", out, "--labels", file, "--on", on, *options, status=status)


def kept(out):
    return pd.read_parquet(out / "labelled" / "rows")


def test_late_labels_score_as_if_they_had_come_with_the_night(scored, out, client, tmp_path):
    rows = scored.rows.drop(index=REJECTED_ROW)
    rows.loc[::3, "kind"] = None
    rows.loc[[1, 2], "kind"] = "newcomer"
    rows.to_parquet(tmp_path / "labelled.parquet")
    jobs.score(tmp_path / "labelled.parquet", scored.model, tmp_path / "direct", client=client)

    before = contents(out)
    join(out, rows[["kind", "tag"]].sample(frac=1, random_state=0))
    for name in ("summary.parquet", "by_class.parquet"):
        late, direct = (pd.read_parquet(f / name) for f in (out / "labelled", tmp_path / "direct"))
        same = [name for name in direct if name not in ("run_id", "n_rejected")]
        assert list(late) == list(direct)
        pd.testing.assert_frame_equal(late[same], direct[same])
    for name in ("measures.parquet", "confusion.parquet", "new_classes.parquet"):
        late, direct = (pd.read_parquet(f / name) for f in (out / "labelled", tmp_path / "direct"))
        pd.testing.assert_frame_equal(late.drop(columns="run_id"), direct.drop(columns="run_id"))
    direct = pd.read_parquet(tmp_path / "direct" / "predictions").dropna(subset="kind")
    expected = direct.rename(columns={"kind": "label"}).assign(
        row_id=rows.dropna(subset="kind").index
    )
    pd.testing.assert_frame_equal(kept(out), expected[list(kept(out))].reset_index(drop=True))
    assert list(kept(out)) == ["row_id", "label", "u65", "u80"]
    changed = {file.name for file, content in before.items() if file.read_bytes() != content}
    assert changed == {"report.html"}


def test_what_does_not_match_is_counted_and_a_partial_sample_is_called_biased(scored, out):
    strangers = pd.DataFrame({"tag": ["x", "y", None], "kind": CLASSES})
    some = scored.rows[["tag", "kind"]][10:60]
    output = " ".join(join(out, pd.concat([some, some[:4], strangers])).split())
    for fact in ("50 of 399", "no label 349", "no row 3", "4 exact repeats", "biased sample"):
        assert fact in output
    assert "biased" not in join(out, scored.rows[["tag", "kind"]])


def test_a_refresh_keeps_the_labels_and_needs_neither_model_nor_input(own):
    mine = own()
    first = (mine.out / "report.html").read_bytes()
    shutil.rmtree(mine.model)
    shutil.rmtree(mine.night)
    run("report", mine.out)
    assert (mine.out / "report.html").read_bytes() == first

    join(mine.out, mine.rows[["kind"]].assign(row_id=range(400))[:99], on="row_id")
    labelled = (mine.out / "report.html").read_bytes()
    (mine.out / "report.html").unlink()
    run("report", mine.out)
    assert (mine.out / "report.html").read_bytes() == labelled != first


@pytest.mark.parametrize(
    ("labels", "on", "message"),
    [
        ({"tag": ["<b>2-0001"] * 2, "kind": CLASSES[:2]}, "tag", "'<b>2-0001' more than once"),
        ({"tag": ["x", "y"], "kind": CLASSES[:2]}, "tag", "none of its 2 labels"),
        ({"tag": ["<b>2-0001"], "kind": [None]}, "tag", "'kind' is empty"),
        ({"tag": ["<b>2-0001"], "kinds": CLASSES[:1]}, "tag", "no column 'kind'"),
        ({"tag": ["<b>2-0001"], "kind": ["fren"]}, "tag", "such as 'fren', and none"),
        ({"note": ["x"], "kind": CLASSES[:1]}, "note", "no column 'note' to join on.*--keep"),
        ({"kind": CLASSES[:1]}, "kind", "no column 'kind' to join on"),
    ],
)
def test_bad_labels_are_refused_and_the_earlier_join_stays(scored, out, labels, on, message):
    join(out, scored.rows[["tag", "kind"]])
    before = contents(out)
    assert re.search(message, join(out, pd.DataFrame(labels), on, status=2))
    assert contents(out) == before


def test_usage_errors_and_a_folder_that_is_no_result(out, tmp_path):
    assert "go together" in run("report", out, "--on", "tag", status=2)
    assert "no finished result" in run("report", tmp_path / "nothing", status=2)
    assert not (tmp_path / "nothing").exists()


def test_it_keeps_out_of_a_folder_that_another_run_holds(out, monkeypatch):
    monkeypatch.setattr("cautious.storage.lock.HEARTBEAT_SECONDS", 0.05)
    with ResultFolder(Location.parse(out)) as other:
        other.claim()
        assert "Another run" in run("report", out, status=1)


def test_a_second_join_adds_and_what_it_displaces_is_kept(scored, out):
    labels = scored.rows[["tag", "kind"]]
    join(out, labels[100:200])
    assert "replaced_labels" not in join(out, labels[200:250])
    whole = kept(out), pd.read_parquet(out / "labelled" / "summary.parquet")
    assert len(whole[0]) == 150
    assert "were replaced" in join(out, labels[150:250], "tag", "--replace")
    assert len(kept(out)) == 100
    [replaced] = out.glob("replaced_labels/*/rows")
    pd.testing.assert_frame_equal(pd.read_parquet(replaced), whole[0])
    join(out, labels[100:150].assign(kind="newcomer"), "tag", "--add")
    assert (kept(out).label == "newcomer").sum() == 50
    assert "50 rows got another label" in join(out, labels[100:200])
    assert len(list(out.glob("replaced_labels/*"))) == 2
    pd.testing.assert_frame_equal(kept(out), whole[0])
    pd.testing.assert_frame_equal(pd.read_parquet(out / "labelled" / "summary.parquet"), whole[1])


@pytest.mark.parametrize("name", ["summary", "by_class", "measures", "confusion"])
def test_a_damaged_table_is_made_anew_from_the_kept_labels(scored, out, name):
    join(out, scored.rows[["tag", "kind"]][:50])
    file = out / "labelled" / f"{name}.parquet"
    before = pd.read_parquet(file)
    file.write_bytes(file.read_bytes()[:100])
    run("report", out)
    pd.testing.assert_frame_equal(pd.read_parquet(file), before)


def test_damaged_labels_are_named_and_block_no_new_join(scored, out, tmp_path):
    labels = scored.rows[["tag", "kind"]]
    join(out, labels[:50])
    file = out / "labelled" / "rows" / "part-000000.parquet"
    file.write_bytes(b"torn")
    train = ["--label", "kind", "--model", tmp_path / "model"]
    for command in (
        ["report", out],
        ["review", out, "--budget", 5, "--to", tmp_path / "review.csv"],
        ["train", scored.night, *train, "--labels", out, "--on", "tag"],
    ):
        assert f"{file}isdamaged" in "".join(run(*command, status=2).split())
    assert "was damaged" in join(out, labels[50:80])
    assert len(kept(out)) == 30
    assert [f.read_bytes() for f in out.glob("replaced_labels/*/rows/*")] == [b"torn"]


def test_one_damaged_night_does_not_stop_history(scored, out, tmp_path):
    join(out, scored.rows[["tag", "kind"]][:50])
    for night in ("2026-03-01", "2026-03-02"):
        shutil.copytree(out, tmp_path / "nights" / night)
    (tmp_path / "nights/2026-03-01/labelled/summary.parquet").write_bytes(b"torn")
    with pytest.warns(UserWarning, match="2026-03-01/labelled/summary.parquet is damaged"):
        table = jobs.history(tmp_path / "nights", tmp_path / "history")
    assert table.to_pandas().set_index("folder").n_labelled["2026-03-02"] == 49


def test_min_accuracy_withdraws_the_pass_until_better_labels_restore_it(scored, out):
    predicted = pd.read_parquet(out / "predictions").assign(kind=lambda rows: rows.prediction)
    wrong = predicted[["tag"]].assign(kind=CLASSES[0])
    assert "--min-accuracy 0.9" in join(out, wrong, "tag", "--min-accuracy", 0.9, status=3)
    gate = pd.read_parquet(out / "gates.parquet").set_index("gate").loc["min_accuracy"]
    assert gate.value == pytest.approx((predicted.kind == CLASSES[0]).mean()) and not gate.passed
    assert not (out / "_PASSED").exists() and len(kept(out)) == 399
    join(out, predicted[["tag", "kind"]])
    assert (out / "_PASSED").exists()


def test_labels_that_overwriting_set_aside_can_be_joined_again(scored, out, client):
    join(out, scored.rows[["tag", "kind"]][:50])
    before = kept(out)
    with pytest.warns(UserWarning, match="replaced_labels"):
        jobs.score(scored.night, scored.model, out, detail="sets", overwrite=True, client=client)
    assert not (out / "labelled").exists()
    [saved] = out.glob("replaced_labels/*/rows")
    run("report", out, "--labels", saved, "--on", "row_id")
    pd.testing.assert_frame_equal(kept(out), before)


@pytest.mark.slow
def test_a_result_of_format_1_takes_labels_in_batches(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "storage/format_1/result", tmp_path / "out")
    label = FinishedResult(out).label
    labels = pd.read_parquet(out / "predictions")[["row_id", "prediction"]]
    labels = labels.rename(columns={"prediction": label})
    join(out, labels[:3], "row_id")
    shutil.rmtree(out / "labelled" / "rows")  # as that format's own join left it
    assert "with --replace" in join(out, labels[3:], "row_id", status=2)
    join(out, labels[:3], "row_id", "--replace")
    join(out, labels[3:], "row_id", "--add", "--min-accuracy", 1)
    assert kept(out).label.tolist() == labels[label].tolist()

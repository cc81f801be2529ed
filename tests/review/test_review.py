import numpy as np
import pandas as pd
import pytest

from cautious import PreorderClassifier, jobs
from cautious.columns.encoding import encode_frame
from cautious.io.options import TextOptions
from cautious.review.selection import Pool
from cautious.training.reading import read_training
from tests.support.formulas import FormulaModel
from tests.support.report_nights import CLASSES, LENGTH, features, fit, make_rows, run


@pytest.fixture(scope="module")
def model():
    return fit(make_rows(150, seed=1))


def pick(model, rows, doubts, budget, batch=1000, probabilities=None):
    probabilities = 1 - doubts if probabilities is None else probabilities
    values, pool = encode_frame(model.schema, rows), Pool(model, budget)
    for start in range(0, len(rows), batch):
        part = np.arange(start, min(start + batch, len(rows)))
        pool.offer(part, doubts[part], probabilities[part], values[part])
    return pool.pick()


def test_thousands_of_near_copies_of_the_most_doubtful_row_give_one_pick(model):
    rows = make_rows(3000, seed=2)
    rows.iloc[500:] = rows.iloc[[0] * 2500].to_numpy()
    rows.loc[500:, "width"] += np.random.default_rng(0).normal(0, 1e-3, 2500)
    doubts = np.r_[np.linspace(0, 0.5, 500), np.ones(2500)]
    picked = pick(model, rows, doubts, budget=20)
    assert len(picked) == 20 and (picked >= 500).tolist() == [True] + [False] * 19
    assert doubts[picked].min() > 0.4


def test_picks_are_spread_over_the_gaps_not_all_taken_from_the_worst(model):
    rows = make_rows(12, seed=2, kinds=[0] * 12).assign(age=40, site="north", refund=0.0)
    rows[LENGTH] += np.repeat([15, 0, -15], 4)
    picked = pick(model, rows, np.linspace(1, 0.5, 12), budget=3)
    assert picked.tolist() == [0, 4, 8]
    least_sure_third = np.tile([0.9, 0.8, 0.4, 0.7], 3)
    picked = pick(model, rows, np.linspace(1, 0.5, 12), budget=3, probabilities=least_sure_third)
    assert picked.tolist() == [2, 6, 10]


def test_texts_of_one_length_are_spread_over_their_subjects():
    subjects = ["my parcel never arrived", "charged twice this week", "cannot reset a password"]
    endings = ["help me out", "what to do?", "please call", "so annoying"]
    notes = pd.DataFrame({"note": [f"{a}, {b}" for a in subjects for b in endings]})
    training = pd.DataFrame({"note": [f"an ordinary note, the {n}th" for n in range(60)]})
    model = FormulaModel(training, None, kinds={"note": "text"})
    model.held_out_doubt = np.empty(0)
    assert (pick(model, notes, np.linspace(1, 0.5, 12), budget=3) // 4).tolist() == [0, 1, 2]
    shouted = pd.concat([notes, notes.note.str.upper().to_frame()])
    assert pick(model, shouted, np.linspace(1, 0.5, 24), budget=24).tolist() == list(range(12))


def test_training_rows_are_never_picked_again(model):
    rows = pd.concat([make_rows(150, seed=1), make_rows(50, seed=2)])
    assert pick(model, rows, np.linspace(1, 0, 200), budget=10).min() >= 150


def test_picks_do_not_depend_on_the_batches_even_where_all_doubts_tie(model):
    rows, doubts = make_rows(2000, seed=2), np.ones(2000)
    whole = pick(model, rows, doubts, budget=10, batch=2000)
    assert whole.tolist() == pick(model, rows, doubts, budget=10, batch=77).tolist()
    assert whole.max() > 1000


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_filled_file_trains_the_next_model(scored, client, tmp_path, suffix):
    folder = tmp_path / "training"
    file = folder / f"review.{suffix}"
    run("review", scored.out, "--budget", 20, "--to", file)
    sheet = pd.read_csv(file) if suffix == "csv" else pd.read_parquet(file)
    assert list(sheet) == [*scored.rows.columns.drop("kind"), "prediction_set", "kind"]
    assert sheet.tag.nunique() == 20 and sheet.kind.isna().all()
    assert not sheet.prediction_set.astype(str).str.startswith("=").any()
    truth = scored.rows.set_index("tag").loc[sheet.tag].reset_index()
    columns = list(truth.columns.drop("kind"))
    pd.testing.assert_frame_equal(sheet[columns], truth[columns], check_dtype=False)
    doubts = pd.read_parquet(scored.out / "predictions").set_index("tag").epistemic
    assert doubts[sheet.tag].is_monotonic_decreasing
    assert doubts[sheet.tag].min() >= doubts.quantile(0.75)

    sheet["kind"] = truth.kind[:18]
    sheet.to_csv(file, index=False) if suffix == "csv" else sheet.to_parquet(file)
    (folder / "train.csv").write_bytes(scored.training.read_bytes())
    jobs.train(folder, "kind", tmp_path / "model", id="tag", preset="paper", client=client)
    retrained = PreorderClassifier.load(tmp_path / "model")
    assert list(retrained.feature_names_in_) == list(features(make_rows(1, seed=0)))
    assert list(retrained.classes_) == CLASSES
    assert len(read_training(folder, "kind", "tag").rows.values) == 150 + 18


def test_decimal_commas_and_percentages_read_back_unchanged(client, tmp_path):
    def save(rows, file):
        rows = rows.assign(age=rows.age.fillna(50).map("{:.0f}%".format))
        rows.drop(columns="tag").to_csv(file, sep=";", decimal=",", index=False)

    folder, text = tmp_path / "training", {"delimiter": ";", "decimal": ","}
    folder.mkdir()
    night = make_rows(60, seed=2)
    save(make_rows(100, seed=1), folder / "a.csv")
    save(night, tmp_path / "night.csv")
    jobs.train(folder, "kind", tmp_path / "model", preset="paper", client=client, **text)
    jobs.score(tmp_path / "night.csv", tmp_path / "model", tmp_path / "out", client=client, **text)
    run("review", tmp_path / "out", "--budget", 8, "--to", folder / "b.csv")

    sheet = pd.read_csv(folder / "b.csv", dtype=str)
    rows = sheet.row_id.astype(int)
    sheet.assign(kind=night.kind[rows].to_numpy()).to_csv(folder / "b.csv", index=False)
    again = read_training(folder, "kind", text=TextOptions(**text))
    expected = night.fillna(50).iloc[rows, 1:5].to_numpy()
    assert again.schema.width == 5
    np.testing.assert_array_equal(again.rows.values[100:, :4], expected)


def test_rows_that_have_a_label_are_left_out(scored, client, tmp_path):
    rows = make_rows(100, seed=3)
    rows.loc[:4, "kind"] = None
    rows.to_parquet(tmp_path / "night.parquet")
    jobs.score(tmp_path / "night.parquet", scored.model, tmp_path / "out", client=client)
    output = run("review", tmp_path / "out", "--budget", 20, "--to", tmp_path / "r.parquet")
    assert "Only 5 rows" in output
    assert sorted(pd.read_parquet(tmp_path / "r.parquet").tag) == rows.tag[:5].tolist()


@pytest.mark.parametrize("aim", ["learn", "errors"])
def test_rows_with_a_late_label_are_not_picked_again(scored, out, tmp_path, aim):
    def picks(name, status=0):
        run("review", out, "--budget", 10, "--to", tmp_path / name, "--aim", aim, status=status)
        return None if status else set(pd.read_parquet(tmp_path / name).tag)

    def label(tags):
        scored.rows[scored.rows.tag.isin(tags)].to_parquet(tmp_path / "late.parquet")
        run("report", out, "--labels", tmp_path / "late.parquet", "--on", "tag")

    label(first := picks("first.parquet"))
    assert len(picks("second.parquet") - first) == 10
    label(scored.rows.tag)
    picks("third.parquet", status=2)


def test_the_work_list_has_the_least_probable_rows_or_with_costs_the_dearest(scored, own, tmp_path):
    def work_list(out, file):
        run("review", out, "--budget", 150, "--to", tmp_path / file, "--aim", "errors")
        predictions = pd.read_parquet(out / "predictions").set_index("tag")
        return predictions, predictions.loc[pd.read_csv(tmp_path / file).tag]

    every, picked = work_list(scored.out, "errors.csv")
    assert picked.probability.tolist() == sorted(every.probability)[:150]

    costs = pd.DataFrame((1 - np.eye(3)) * [[1], [1], [30]], CLASSES, list("abc")).assign(ask=0.7)
    costs.to_parquet(tmp_path / "costs.parquet")
    every, dearest = work_list(own(costs=tmp_path / "costs.parquet").out, "dearest.csv")
    assert dearest.expected_cost.tolist() == pytest.approx(
        every.expected_cost.nlargest(150).tolist()
    )
    asked = dearest[dearest.action == "ask"]
    assert len(asked) > 5 and asked.probability.is_monotonic_increasing


def test_reviewing_the_training_data_warns(scored, client, tmp_path):
    with pytest.warns(UserWarning):
        jobs.score(scored.training, scored.model, tmp_path / "out", client=client)
    output = run("review", tmp_path / "out", "--budget", 5, "--to", tmp_path / "r.csv")
    assert "will teach little" in output and len(pd.read_csv(tmp_path / "r.csv")) == 5


def test_refusals_write_nothing(own, tmp_path):
    mine, filled, new = own(), tmp_path / "filled.csv", tmp_path / "new.csv"
    filled.write_text("a day's work")
    assert "exists" in run("review", mine.out, "--budget", 5, "--to", filled, status=2)
    assert ".parquet" in run("review", mine.out, "--budget", 5, "--to", "r.xlsx", status=2)
    assert "from 1 to" in run("review", mine.out, "--budget", 0, "--to", new, status=2)
    mine.rows[:7].to_parquet(mine.night / "b.parquet")
    assert "b.parquet has changed" in run("review", mine.out, "--budget", 5, "--to", new, status=2)
    assert filled.read_text() == "a day's work" and not new.exists()

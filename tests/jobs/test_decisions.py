"""The options of `score` that lead to decisions, with the default preset and with format 1."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cautious import PreorderClassifier, jobs
from cautious.errors import InputError
from cautious.io.files import SourceFile
from cautious.jobs import planning
from tests.support.job_nights import CLASSES, FEATURES, make_rows, read

FORMAT_1 = Path(__file__).parents[1] / "storage/format_1"
COSTS = pd.DataFrame(1 - np.eye(len(CLASSES)), CLASSES, CLASSES).assign(review=0.3)
COSTS.loc["oak", "fir"] = 10


@pytest.fixture(scope="module")
def night(default_model, tmp_path_factory, client):
    """The input rows, and the folder of their result, which came in several pieces."""
    folder = tmp_path_factory.mktemp("decisions")
    rows = make_rows(300, seed=4).to_pandas().assign(action="theirs")
    rows.loc[:19, "label"], rows.loc[20:22, "label"] = None, "yew"
    rows.to_parquet(folder / "rows.parquet")
    COSTS.to_csv(folder / "costs.csv")
    options = {"costs": folder / "costs.csv", "probabilities": True, "because": 2, "keep": "action"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "_MAX_ROWS", 128)
        jobs.score(folder / "rows.parquet", default_model, folder / "out", **options, client=client)
    return rows, folder / "out"


def test_the_default_preset_scores_as_the_library_does(night, default_model):
    rows, out = night
    found, model = pd.read_parquet(out / "predictions"), PreorderClassifier.load(default_model)
    pd.testing.assert_frame_equal(
        found[list(frame := model.predict_frame(rows))], frame, check_dtype=False
    )
    assert found["accept"].tolist() == model.predict_accept(rows, accuracy=0.8).tolist()
    probabilities = found[[f"probability_{name}" for name in CLASSES]]
    assert np.array_equal(probabilities, model.predict_proba(rows))


def test_actions_have_the_least_expected_cost(night):
    found = pd.read_parquet(night[1] / "predictions")
    expected = found[[f"probability_{name}" for name in CLASSES]].set_axis(CLASSES, axis=1) @ COSTS
    assert found["action"].tolist() == expected.idxmin(axis=1).tolist()
    assert found["expected_cost"].tolist() == pytest.approx(expected.min(axis=1).tolist())
    assert 0 < (found["action"] == "review").mean() < 1
    assert set(found["input_action"]) == {"theirs"}


def test_because_names_the_columns_that_explain_ranks_first(night, default_model):
    rows, out = night
    effects = PreorderClassifier.load(default_model).explain(rows[FEATURES][:40])
    expected = [row.nlargest(2).index.tolist() for _, row in effects.iterrows()]
    assert read(out, "predictions")["because"].to_pylist()[:40] == expected


def test_measures_and_confusion_agree_with_the_rows(night):
    out = night[1]
    rows = pd.read_parquet(out / "predictions")
    labelled = rows.dropna(subset="label")
    known = labelled[labelled["label"] != "yew"]
    realised = [COSTS.loc[row.label, row.action] for row in known.itertuples()]
    accepted = labelled[labelled["accept"]]
    assert 0 < len(accepted) < len(labelled)
    measures = pd.read_parquet(out / "measures.parquet")
    assert list(measures) == ["measure", "value", "model_id", "run_id", "day"]
    assert dict(zip(measures["measure"][:13], measures["value"], strict=False)) == pytest.approx(
        {
            "predicted_accuracy": rows["probability"].mean(),
            "predicted_single_accuracy": rows.query("set_size == 1")["probability"].mean(),
            "conformal_coverage": np.mean(
                [r.label in r.conformal_set for r in labelled.itertuples()]
            ),
            "conformal_mean_size": rows["conformal_set"].map(len).mean(),
            "promised_accuracy": 0.8,
            "n_accepted": rows["accept"].sum(),
            "accepted_share": rows["accept"].mean(),
            "accepted_accuracy": (accepted["label"] == accepted["prediction"]).mean(),
            "predicted_accepted_accuracy": rows.query("accept")["probability"].mean(),
            "mean_expected_cost": rows["expected_cost"].mean(),
            "total_expected_cost": rows["expected_cost"].sum(),
            "mean_realised_cost": np.mean(realised),
            "total_realised_cost": np.sum(realised),
        }
    )
    confusion = pd.read_parquet(out / "confusion.parquet").fillna({"label": "yew"})
    assert list(confusion) == ["label", "prediction", "n_rows", "model_id", "run_id", "day"]
    cells = ["label", "prediction"]
    assert confusion.set_index(cells)["n_rows"].to_dict() == labelled.value_counts(cells).to_dict()


def test_caution_overrides_the_models(score, default_model, small, out):
    usual = score(model=default_model, detail="sets")
    careful = score(model=default_model, detail="sets", caution=4, overwrite=True)
    model = PreorderClassifier.load(default_model).set_params(caution=4)
    sizes = model.predict_set(pd.read_parquet(small)).sum(axis=1)
    assert read(out, "predictions")["set_size"].to_pylist() == sizes.tolist()
    assert careful["single_share"] < usual["single_share"]


def test_the_costs_and_not_their_file_are_part_of_the_run(score, tmp_path):
    COSTS.to_csv(tmp_path / "a.csv")
    COSTS[::-1].to_parquet(tmp_path / "b.parquet")
    assert score(costs=tmp_path / "a.csv") == score(costs=tmp_path / "b.parquet")
    COSTS.assign(review=0.2).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="--overwrite"):
        score(costs=tmp_path / "a.csv")


def test_a_bad_cost_file_leaves_nothing(score, tmp_path, out):
    COSTS.drop(index="elm").to_csv(tmp_path / "costs.csv")
    with pytest.raises(InputError, match="no row for the class 'elm'"):
        score(costs=tmp_path / "costs.csv")
    assert not out.exists()


def test_without_an_option_a_kept_column_keeps_the_name_that_it_would_take(score, small, out):
    names = ["action", "accept", "because", "expected_cost", "probability_ash"]
    pd.read_parquet(small).assign(**dict.fromkeys(names, "x")).to_parquet(small / "rows.parquet")
    score(keep=names)
    assert read(out, "predictions").column_names[4:9] == names


def test_a_model_of_format_1_takes_the_new_options(score, tmp_path, out):
    model = PreorderClassifier.load(FORMAT_1 / "tuned")
    names = model.classes_
    pd.DataFrame(1 - np.eye(len(names)), names, names).to_csv(tmp_path / "costs.csv")
    options = {"costs": tmp_path / "costs.csv", "because": 99, "probabilities": True, "caution": 2}
    score(FORMAT_1 / "night.parquet", FORMAT_1 / "tuned", **options)
    found = pd.read_parquet(out / "predictions")
    likeliest = found[[f"probability_{name}" for name in names]].to_numpy().argmax(axis=1)
    assert found["action"].tolist() == names[likeliest].astype(str).tolist()
    assert all(sorted(row) == sorted(model.feature_names_in_) for row in found["because"])


def test_a_night_that_the_first_release_scored_still_counts_as_finished(tmp_path, monkeypatch):
    out = shutil.copytree(FORMAT_1 / "result", tmp_path / "out")
    manifest = json.loads((out / "_manifest.json").read_text())
    then = {name: manifest["inputs"][0][name] for name in ("path", "stamp")}
    to_json = SourceFile.to_json
    monkeypatch.setattr(SourceFile, "to_json", lambda file: to_json(file) | then)
    arguments = FORMAT_1 / "night.parquet", FORMAT_1 / "tuned", out
    summary = jobs.score(*arguments, day="2026-12-01", scheduler="unusable://")
    assert summary == read(FORMAT_1 / "result", "summary.parquet").to_pylist()[0]
    assert (out / "_PASSED").exists()
    with pytest.raises(InputError, match="--overwrite"):
        jobs.score(*arguments, day="2026-12-01", probabilities=True)

import shutil
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cautious import PreorderClassifier, jobs, u65
from cautious.decisions.acceptance import Acceptance
from cautious.errors import CautiousWarning, GateError, InputError
from cautious.evaluation.comparison import paired_difference, paired_terms
from cautious.storage.models import current_model_id, load_model, save_model, use_model
from tests.support.report_nights import CLASSES, LENGTH, NEW_CLASS, fit, make_rows, run


def difference_of(current, candidate, weights=None):
    weights = np.ones(len(current)) if weights is None else weights
    return paired_difference(paired_terms(current, candidate, weights).sum(axis=0))


def test_weighted_rows_give_an_interval_that_holds_the_difference_on_all_rows():
    """The easy rows, where the candidate loses, are labelled a tenth as often."""
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        is_easy = np.arange(600) < 200
        lead = rng.random(600) < np.where(is_easy, 0.1, 0.3)
        found = difference_of(1.0 * (lead & is_easy), 1.0 * (lead & ~is_easy), 1 + 9.0 * is_easy)
        held.append(found["low"] <= (400 * 0.3 - 2000 * 0.1) / 2400 <= found["high"])
    assert 0.93 <= np.mean(held) <= 0.985


def test_on_many_rows_the_interval_is_that_of_a_paired_t_test():
    current, candidate = np.random.default_rng(0).choice([0, 0.65, 1], (2, 5000))
    found, expected = difference_of(current, candidate), stats.ttest_rel(candidate, current)
    assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval(), abs=5e-5)


@pytest.mark.parametrize("n_rows", [1, 4, 30, 1000])
def test_equally_good_models_rarely_look_different_however_few_the_rows(n_rows):
    rights = np.random.default_rng(0).random((1000, 2, n_rows)) < 0.8
    assert np.mean([difference_of(*pair.astype(float))["low"] > 0 for pair in rights]) < 0.04


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The weak model lacks a column and a class that the strong one has."""
    folder = tmp_path_factory.mktemp("compared")
    training = make_rows(200, seed=1, kinds=np.arange(200) % 4)
    weak = fit(training[training.kind != "newcomer"].drop(columns="width"))
    ids = [save_model(model, folder, promote=model is weak) for model in (weak, fit(training))]
    return folder, ids, training


@pytest.fixture
def site(trained, tmp_path):
    folder, (weak, strong), training = trained
    rows = make_rows(300, seed=2, kinds=np.arange(300) % (NEW_CLASS + 1))
    rows = rows.rename(columns={"kind": "label"})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = shutil.copytree(folder, tmp_path / "model")
    return SimpleNamespace(
        model=model,
        weak=weak,
        strong=strong,
        training=training,
        rows=rows,
        data=tmp_path / "rows.csv",
    )


@pytest.mark.slow
def test_the_scores_are_the_librarys_though_columns_and_classes_differ(site):
    found = jobs.compare(site.data, site.model, site.strong)
    assert [own["label"] for own in found["by_class"]] == [*CLASSES, "newcomer"]
    for side, model_id in (("current", site.weak), ("candidate", site.strong)):
        model = PreorderClassifier.load(site.model, model_id)
        for own in (found, *found["by_class"]):
            rows = site.rows[site.rows.label == own["label"]] if "label" in own else site.rows
            sets = model.predict_set(rows[list(model.feature_names_in_)])
            assert own[side] == pytest.approx(u65(rows.label, sets, model.classes_))
            assert own["n_rows"] == len(rows) and own["low"] < own["difference"] <= own["high"]
    assert found["better"] and not found["promoted"] and current_model_id(site.model) == site.weak


def test_only_a_better_candidate_is_promoted(site):
    def compare(candidate, status):
        options = ("--model", site.model, "--candidate", candidate, "--promote")
        output = run("compare", site.data, *options, status=status)
        assert current_model_id(site.model) == site.strong and "Warning" not in output
        return output

    assert "better, and now current" in compare("newest", status=0)
    assert "current model already" in compare(site.strong, status=3)
    assert "is worse" in compare(site.weak, status=3)
    twin = save_model(
        load_model(site.model).with_settings(caution=1.001), site.model, promote=False
    )
    assert f"{twin} is not better beyond chance" in compare("newest", status=3)


def test_a_model_that_became_current_meanwhile_is_not_replaced(site, monkeypatch):
    other = save_model(load_model(site.model).with_settings(caution=2), site.model, promote=False)
    monkeypatch.setattr("cautious.jobs.comparing.say", lambda _: use_model(site.model, other))
    with pytest.raises(InputError, match="became the current model"):
        jobs.compare(site.data, site.model, site.strong, promote=True)
    assert current_model_id(site.model) == other


def test_training_rows_are_left_out_and_promote_nothing(site):
    seen = site.training.rename(columns={"kind": "label"})
    seen.to_parquet(data := site.data.with_suffix(".parquet"))
    with pytest.raises(InputError, match="trained on every labelled row"):
        jobs.compare(data, site.model, site.strong, promote=True)
    assert current_model_id(site.model) == site.weak

    pd.concat([site.rows, seen]).to_parquet(data)
    with pytest.warns(CautiousWarning, match="Left out 200 rows that a model was trained on"):
        found = jobs.compare(data, site.model, site.strong)
    new_only = jobs.compare(site.data, site.model, site.strong)
    assert found["n_rows"] == 300 and found["low"] == pytest.approx(new_only["low"])


def test_rows_that_equal_training_rows_by_chance_count_but_the_training_file_does_not(tmp_path):
    def write(name, seed):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({c: rng.choice(["p", "q", "r"], 300) for c in ("shop", "size")})
        rows.assign(label=rows["shop"] == "p").to_parquet(tmp_path / name)
        return tmp_path / name

    old, new, model = write("old.parquet", 0), write("new.parquet", 1), tmp_path / "model"
    options = {"preset": "paper", "no_held_out": True}
    jobs.train(old, "label", model, drop="shop", **options)
    with pytest.warns(CautiousWarning, match="gives the label away"):
        jobs.train(old, "label", model, no_promote=True, **options)
    assert jobs.compare(new, model, "newest")["n_rows"] == 300
    with pytest.raises(InputError, match="trained on every labelled row"):
        jobs.compare(old, model, "newest")


def promising(site, model_id, level, threshold):
    """That version, with calibration rows that accept from this probability on."""
    rows = Acceptance(np.full(500, threshold), np.full(500, threshold <= 1), 500, level)
    model = replace(load_model(site.model, model_id), acceptance=rows if level else None)
    return save_model(model, site.model, promote=model_id == site.weak)


@pytest.mark.parametrize(
    ("current", "candidate", "objection"),
    [
        ((0.3, 0.0), (None, 0.0), "loses the promise"),
        ((0.3, 0.0), (0.2, 0.0), "promises 0.2 in place of 0.3"),
        ((0.3, 0.0), (0.3, 2.0), "accepts 0% of the rows"),
        ((0.3, 0.0), (0.99, 0.0), "breaks its promise of 0.99"),
        ((0.3, 0.0), (0.3, 0.0), None),
        ((0.95, 0.0), (0.95, 2.0), None),  # The current promise is broken.
    ],
)
def test_a_better_candidate_must_keep_the_promise_and_the_accepted_share(
    site, current, candidate, objection
):
    ids = promising(site, site.weak, *current), promising(site, site.strong, *candidate)
    with pytest.raises(GateError, match=objection) if objection else nullcontext():
        jobs.compare(site.data, site.model, ids[1], promote=True)
    assert current_model_id(site.model) == ids[objection is None]


def test_the_accepted_rows_and_the_costs_are_those_of_the_rows_by_their_weights(site, tmp_path):
    names = [*CLASSES, "newcomer"]
    costs = pd.DataFrame(3 * (1 - np.eye(4)), names, names).assign(review=1.0)
    costs.to_csv(tmp_path / "costs.csv")
    roles = {"label": "label", "label_type": "string", "id": None, "id_type": None}
    weak = load_model(site.model, site.weak)
    save_model(replace(weak, roles=roles | {"signatures": [], "weight": "w"}), site.model)
    rows = site.rows.assign(w=np.arange(300) % 4)
    rows.to_csv(site.data, index=False)
    strong = promising(site, site.strong, 0.5, 0.7)
    found = jobs.compare(site.data, site.model, strong, costs=tmp_path / "costs.csv")

    model = PreorderClassifier.load(site.model, strong)
    answers, actions = model.predict_frame(rows), model.predict_action(rows, costs)["action"]
    taken = rows.w * ((answers.probability >= 0.7) & (answers.reason != "epistemic"))
    paid = [costs.loc[label, action] for label, action in zip(rows.label, actions, strict=True)]
    assert found["n_rows"] == 225 and found["current_operation"]["accepted_share"] is None
    assert found["candidate_operation"] == {
        "promise": 0.5,
        "accepted_share": pytest.approx(taken.sum() / rows.w.sum()),
        "accepted_accuracy": pytest.approx(np.average(answers.prediction == rows.label, 0, taken)),
        "promise_broken": False,
        "mean_cost": pytest.approx(np.average(paid, weights=rows.w)),
    }
    assert found["current_operation"]["mean_cost"] > found["candidate_operation"]["mean_cost"]


@pytest.mark.parametrize("on", ["tag", "row_id"])
def test_late_labels_compare_as_the_rows_own_do(site, tmp_path, on):
    nights = tmp_path / "nights"
    nights.mkdir()
    site.rows[:100].assign(label=["wrong"] * 50 + list(site.rows.label[50:100])).to_csv(
        nights / "a.csv", index=False
    )
    site.rows[100:].drop(columns="label").to_parquet(nights / "b.parquet")
    late = site.rows.assign(row_id=range(300))[[on, "label"]].drop(index=range(50, 100))
    late[::-1].to_csv(tmp_path / "late.csv", index=False)
    found = jobs.compare(nights, site.model, site.strong, labels=tmp_path / "late.csv", on=on)
    direct = jobs.compare(site.data, site.model, site.strong)
    assert found.pop("by_class") == [pytest.approx(own) for own in direct.pop("by_class")]
    for side in ("current_operation", "candidate_operation"):
        assert found.pop(side) == direct.pop(side)
    assert found == pytest.approx(direct)


def test_a_model_scores_0_on_rows_that_only_the_other_can_read(site):
    rows = site.rows.astype({"width": object, LENGTH: object})
    rows.loc[:249, "width"], rows.loc[:9, LENGTH], rows.loc[290:, "label"] = "wide", "long", None
    rows.to_csv(site.data, index=False)
    output = run("compare", site.data, "--model", site.model, "--candidate", site.strong, status=3)
    for fact in (
        "280 with a label",
        "candidate cannot read 240 rows",
        "Left out 10 rows",
        "'long'",
    ):
        assert fact in output


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.drop(columns="label"), {}, "no column 'label'.*--labels and --on"),
        (lambda rows: rows.drop(columns="width"), {}, "rows.csv has no column 'width'"),
        (lambda rows: rows.assign(label=None), {}, "no row with a label"),
        (lambda rows: rows.assign(age="old"), {}, "No labelled row.*'old' is not a number"),
        (lambda rows: rows, {"label": "site"}, "a class of either model"),
        (lambda rows: rows, {"on": "tag"}, "go together"),
        (lambda rows: rows, {"candidate": "best"}, "There is no model 'best'"),
    ],
)
def test_bad_input_promotes_nothing(site, change, options, message):
    change(site.rows).to_csv(site.data, index=False)
    with pytest.raises(InputError, match=message):
        jobs.compare(site.data, site.model, **{"candidate": site.strong, "promote": True} | options)
    assert current_model_id(site.model) == site.weak

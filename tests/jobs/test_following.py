"""Nights that learn from the late labels of earlier ones."""

import json
import shutil
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.columns.encoding import encode_frame
from cautious.errors import CautiousWarning, GateError, InputError
from cautious.io.locations import Location
from cautious.jobs import scoring_run
from cautious.storage.finished import FinishedResult
from tests.support.changing import Operation, day_of, make_rows, measures_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
PROMISES = {"id": "id", "accept_accuracy": 0.85, "conformal": 0.9, "no_held_out": True}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("following")
    make_rows(3000, seed=0).to_parquet(folder / "rows.parquet")
    jobs.train(folder / "rows.parquet", "label", folder / "model", **PROMISES)
    return folder / "model"


@pytest.fixture
def site(tmp_path, model):
    return Operation(tmp_path, model)


def taught(site, nights=(0,), **change):
    for night in nights:
        site.score(night, make_rows(600, 10 + night, changed=True, **change))
        site.label(night, "row_id >= 0")
    return site


def followed(out):
    return json.loads((out / "_manifest.json").read_text()).get("followed")


def days_followed(out):
    return [night["day"] for night in (followed(out) or {"nights": []})["nights"]]


def figures(answers):
    is_right = answers.prediction == answers.label
    covered = [
        label in held for label, held in zip(answers.label, answers.conformal_set, strict=True)
    ]
    return {
        "accepted": answers.accept.mean(),
        "accepted_accuracy": is_right[answers.accept].mean(),
        "accuracy": is_right.mean(),
        "predicted": answers.probability.mean(),
        "coverage": np.mean(covered),
    }


def test_the_promises_hold_over_a_run_of_nights_that_breaks_them_when_frozen(site, tmp_path):
    nights, frozen = [], []
    for night in range(14):
        nights.append(site.score(night, make_rows(600, 10 + night, changed=night > 1)))
        if night:
            site.label(night - 1)
        if night % 4 == 3:
            frozen.append(site.score(night, out=tmp_path / f"{night}/frozen", no_follow=True))
    found, unmoved = figures(pd.concat(nights)), figures(pd.concat(frozen))
    assert unmoved["accepted_accuracy"] < 0.78 and unmoved["coverage"] < 0.85
    assert found["accepted_accuracy"] >= 0.835 and found["accepted"] > 0.35
    assert 0.885 <= found["coverage"] < 0.93
    late = figures(pd.concat(nights[6:]))
    assert late["accuracy"] > unmoved["accuracy"] + 0.02
    assert abs(late["predicted"] - late["accuracy"]) < 0.03


def test_the_audit_is_a_tenth_and_does_not_depend_on_the_files(site, tmp_path, client):
    rows = make_rows(2000, seed=1)
    whole = site.score(0, rows)
    assert whole.columns[-1] == "audit" and 160 < whole.audit.sum() < 240
    (tmp_path / "parts").mkdir()
    for part in range(4):
        rows[500 * part :][:500].to_csv(tmp_path / f"parts/{part}.csv", index=False)
    jobs.score(tmp_path / "parts", site.model, tmp_path / "split", day=day_of(0), client=client)
    assert (pd.read_parquet(tmp_path / "split/predictions").audit == whole.audit).all()
    assert site.score(0, audit=0.5, overwrite=True).audit.mean() == pytest.approx(0.5, abs=0.04)


def test_score_takes_another_level_with_no_new_training(site):
    usual = site.score(0, make_rows(3000, seed=1))
    strict = site.score(0, accept_accuracy=0.92, overwrite=True)
    assert 0 < strict.accept.sum() < usual.accept.sum() and usual.accept[strict.accept].all()
    assert figures(strict)["accepted_accuracy"] >= 0.92
    assert measures_of(site.out(0))["promised_accuracy"] == 0.92
    assert FinishedResult(site.out(0)).model.promise == 0.92


def test_min_accuracy_takes_the_estimate_and_not_the_reviewed_rows(site):
    answers = site.score(0, make_rows(2000, seed=1), min_accuracy=0.7)
    is_right = answers.prediction == answers.label
    assert is_right[~answers.accept].mean() < 0.7 < is_right.mean()
    assert site.label(0, "~accept")
    assert not {"estimated_accuracy", "promise_broken"} & measures_of(site.out(0)).keys()
    assert site.label(0, "audit")
    found = measures_of(site.out(0))
    assert found["estimated_accuracy_low"] < is_right.mean() < found["estimated_accuracy_high"]
    assert found["promise_broken"] == 0
    assert not site.label(0, "audit", min_accuracy=0.95)


def test_a_broken_promise_fails_the_night_and_the_next_one_that_does_not_follow(site):
    site.score(0, make_rows(600, seed=1, changed=True))
    assert not site.label(0, "row_id >= 0")
    assert measures_of(site.out(0))["promise_broken"] == 1
    with pytest.raises(GateError, match="promise is broken.*over 1 recent night"):
        site.score(1, make_rows(600, seed=2, changed=True), no_follow=True)
    site.score(1, overwrite=True)
    assert site.label(0, "audit", no_gate="promise")


def test_nights_with_few_labels_are_pooled(site):
    passed = []
    for night in range(6):
        rows = make_rows(130, 20 + night)
        answers = site.score(night, rows, no_follow=True)
        is_checked = answers.accept & answers.audit
        rows["label"] = answers.prediction.mask(
            is_checked & (is_checked.cumsum() % 5 % 3 == 0), "yew"
        )
        rows.to_parquet(site.folder / f"truth-{night}.parquet")
        passed.append(site.label(night, "audit"))
        if not passed[-1]:
            break
    assert passed[0] and not all(passed)
    assert measures_of(site.out(passed.index(False)))["n_checked_nights"] > 1


@pytest.mark.parametrize(
    "layout", ["results/%Y/%m/%d", "day=%Y-%m-%d/triage", "results/%d-%m", "r/night-%Y%m%d"]
)
def test_only_earlier_days_count_in_any_layout(site, layout):
    site.layout = layout
    taught(site, nights=(5, 6, 9))
    site.score(8, make_rows(50, seed=1))
    assert days_followed(site.out(8)) == ["2026-03-31", "2026-03-30"]
    site.score(6, out=site.folder / "again", follow=site.folder)
    assert days_followed(site.folder / "again") == ["2026-03-30"]


def test_follow_needs_a_day_and_takes_a_folder_that_is_absent(site, tmp_path):
    site.score(0, make_rows(50, seed=1), follow=tmp_path / "absent")
    assert followed(site.out(0)) is None
    with pytest.raises(InputError, match="--follow needs --day"):
        jobs.score(tmp_path / "night-0.parquet", site.model, tmp_path / "o", follow=tmp_path)


def test_more_labels_change_neither_a_rerun_nor_a_resumed_run(site, tmp_path, monkeypatch):
    taught(site)
    site.score(1, make_rows(600, seed=2, changed=True))
    rows = make_rows(200, seed=3, changed=True)
    first = site.score(2, rows)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(scoring_run, "score_pieces", Mock(side_effect=OSError))
        site.score(2, out=site.out(2).with_name("resumed"))
    site.label(1, "row_id >= 0")
    pd.testing.assert_frame_equal(site.score(2), first)
    pd.testing.assert_frame_equal(site.score(2, out=site.out(2).with_name("resumed")), first)
    assert (site.score(2, out=site.out(2).with_name("new")).probability != first.probability).all()
    model = FinishedResult(site.out(2)).model  # as `explain` and `review` get it
    again = model.probabilities(encode_frame(model.schema, rows))
    np.testing.assert_allclose(again.max(axis=1), first.probability)


def test_an_unrelated_model_teaches_nothing_and_a_new_version_takes_the_debt(site, tmp_path):
    site.model = shutil.copytree(site.model, tmp_path / "model")
    site.score(0, make_rows(1500, seed=1, changed=True))
    site.label(0, "row_id >= 0")
    make_rows(3000, seed=5).to_parquet(tmp_path / "more.parquet")
    jobs.train(tmp_path / "more.parquet", "label", tmp_path / "other", **PROMISES)
    unrelated = site.score(1, make_rows(600, seed=2), model=tmp_path / "other")
    assert followed(site.out(1)) is None
    new = jobs.train(tmp_path / "more.parquet", "label", site.model, no_promote=True, **PROMISES)
    promoted = site.score(1, out=site.out(1).with_name("new"), model_id=new["model_id"])
    assert (promoted.probability == unrelated.probability).all()
    assert 0 < promoted.accept.sum() < unrelated.accept.sum()


@pytest.mark.parametrize(
    "name",
    [
        "_manifest.json",
        "labelled/_sample.npz",
        "labelled/rows/part-000000.parquet",
        "gates.parquet",
    ],
)
def test_a_damaged_night_is_named_and_passed_over(site, name):
    taught(site, nights=(0, 1))
    (site.out(1) / name).write_bytes(b"torn")
    with pytest.warns(CautiousWarning, match=f"2026-03-26 is passed over.*{name}"):
        site.score(2, make_rows(50, seed=1))
    assert days_followed(site.out(2)) == ["2026-03-25"]


def test_years_of_nights_are_not_opened(site, monkeypatch):
    taught(site)
    manifest = (site.out(0) / "_manifest.json").read_text()
    for night in range(-1, -400, -1):
        site.out(night).mkdir()
        (site.out(night) / "_manifest.json").write_text(
            manifest.replace("2026-03-25", str(day_of(night)))
        )
        for entry in site.out(0).iterdir():
            if entry.name != "_manifest.json":
                (site.out(night) / entry.name).symlink_to(entry)
    opened, info = set(), Location.info
    monkeypatch.setattr(Location, "info", lambda at: opened.add(at.parent.name) or info(at))
    site.score(1, make_rows(50, seed=1))
    assert len(days_followed(site.out(1))) == 30
    assert len([name for name in opened if name.startswith("202")]) <= 33


def test_new_classes_are_named_with_their_share(site):
    site.score(0, make_rows(2000, seed=1, newcomers=0.15))
    with pytest.warns(CautiousWarning, match=r"does not know: 'yew' \(1\d\.\d% .*train it again"):
        site.label(0)
    with pytest.warns(CautiousWarning, match="Recent nights had labels.*'yew'"):
        answers = site.score(1, make_rows(2000, seed=2, newcomers=0.15))
    found = figures(answers)
    assert abs(found["predicted"] - found["accuracy"]) < 0.04
    assert not answers.accept[answers.prediction == "elm"].any() and answers.accept.any()
    assert answers.conformal_set.map(len).mean() < 2.5

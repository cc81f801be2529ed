"""A table of classes through training, scoring, late labels, following and compare."""

import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import GateError
from cautious.storage.finished import FinishedResult
from cautious.storage.models import load_model

CENTRES = {"cifs": (0, 0), "nfs": (0, 5), "wifi": (9, 0), "wlan": (9, 1)}


def rows(n_rows, seed, **renames):
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(CENTRES), n_rows)
    points = np.array([CENTRES[label] for label in labels]) + rng.normal(size=(n_rows, 2))
    frame = pd.DataFrame(points, columns=["x", "y"]).assign(id=range(n_rows), label=labels)
    return frame.replace({"label": renames})


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def model(saved, tmp_path, client):
    options = {"id": "id", "accept_accuracy": 0.9, "preset": "paper", "no_held_out": True}
    jobs.train(saved("past.csv", rows(1500, 0)), "label", tmp_path / "m", **options, client=client)
    return tmp_path / "m"


def measures(folder):
    return pd.read_parquet(folder / "measures.parquet").set_index("measure")["value"]


def test_a_rename_is_suggested_and_then_mends_the_night_and_those_after(
    model, saved, tmp_path, client
):
    night, first, second = rows(400, 1, cifs="smb"), tmp_path / "n/1", tmp_path / "n/2"
    data = saved("night.csv", night.drop(columns="label"))
    jobs.score(data, model, first, day="2026-03-01", client=client)
    with pytest.warns(UserWarning, match="line 'cifs,smb'"), pytest.raises(GateError):
        jobs.report(first, labels=saved("labels.csv", night), on="id")
    classes = saved("classes.csv", "class,same_as\ncifs,smb\n")

    jobs.score(data, model, second, day="2026-03-02", classes=classes, client=client)
    followed, answers = (
        FinishedResult(second).manifest.followed,
        pd.read_parquet(second / "predictions"),
    )
    assert followed is None or not followed.new_classes
    is_smb = night["label"] == "smb"
    assert (answers["prediction"][is_smb] == "smb").mean() > 0.9
    assert answers["accept"][is_smb].mean() > 0.5

    assert jobs.report(first, classes=classes)["n_unknown_labels"] == 0
    assert (first / "_PASSED").exists()
    # The night keeps the newer table.
    assert jobs.report(first, labels=tmp_path / "labels.csv", on="id")["n_unknown_labels"] == 0


def test_a_merge_after_training_gives_one_class_both_probabilities(model, saved, tmp_path, client):
    data, apart, out = saved("night.csv", rows(400, 1)), tmp_path / "apart", tmp_path / "out"
    classes = saved("classes.csv", "class,same_as\nwlan,wifi\n")
    costs = saved("costs.csv", "class,go,stop\ncifs,0,1\nnfs,0,1\nwifi,1,0\n")
    assert jobs.score(data, model, apart, client=client)["accuracy"] < 0.9
    assert jobs.score(data, model, out, classes=classes, costs=costs, client=client)["u65"] > 0.95
    answers = pd.read_parquet(out / "predictions")
    assert "wlan" not in set(answers["prediction_set"].explode()) | set(answers["label"])
    assert jobs.report(apart, classes=classes)["u65"] > 0.95


def test_a_newer_table_brings_groups_with_their_own_promise(model, saved, tmp_path, client):
    classes = saved("classes.csv", "class,group\ncifs,files\nnfs,files\nwifi,net\nwlan,net\n")
    out = tmp_path / "out"
    jobs.score(saved("night.csv", rows(400, 1)), model, out, classes=classes, client=client)
    answers = pd.read_parquet(out / "predictions")
    assert list(answers)[-3:] == ["group", "group_probability", "accept_group"]
    assert not (answers["accept"] & answers["accept_group"]).any()
    is_right = (answers["group"] == "net") == answers["label"].str.startswith("w")
    found = measures(out)
    assert found["accepted_group_share"] == answers["accept_group"].mean() > 0.1
    assert found["accepted_group_accuracy"] == is_right[answers["accept_group"]].mean() > 0.9


def test_training_joins_both_names_and_compare_is_fair_to_the_older_model(model, saved, client):
    both = pd.concat([rows(700, 2), rows(800, 3, cifs="smb")])
    data = saved("more.csv", both.assign(id=range(1500)))
    classes = saved("classes.csv", "class,same_as\ncifs,smb\n")
    options = {"no_promote": True, "no_held_out": True, "client": client}
    first = jobs.train(data, model=model, like="current", classes=classes, **options)["model_id"]
    again = jobs.train(data, model=model, like=first, **options)["model_id"]
    assert load_model(model, again).classes.tolist() == ["nfs", "smb", "wifi", "wlan"]
    with pytest.raises(GateError, match="not better beyond chance"):
        jobs.compare(saved("new.csv", rows(400, 4, cifs="smb")), model, candidate=first)

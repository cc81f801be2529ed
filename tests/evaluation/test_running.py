import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from cautious.errors import InputError
from cautious.evaluation.plan import named_sources
from cautious.jobs import evaluate

from .conftest import labelled

QUICK = {"preset": "paper", "folds": 2, "repeats": 1}
COMMAND = [str(Path(sys.executable).with_name("cautious")), "evaluate"]


def test_a_killed_command_resumes_to_the_tables_of_a_clean_run(files, client, tmp_path):
    out, clean = tmp_path / "out", tmp_path / "clean"
    data = [files["iris"], files["wine"]]
    evaluate(data, "label", clean, preset="paper", repeats=2, client=client)
    command = [*COMMAND, *data, "--label", "label", "--preset", "paper", "--repeats", "2"]
    command += ["--out", out, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as driver:
        while driver.poll() is None and len(list(out.glob("_*/*/notes/folds/*.json"))) < 2:
            time.sleep(0.01)
        driver.kill()
    assert driver.returncode == -signal.SIGKILL
    assert not (out / "_SUCCESS").exists()

    rerun = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Reusing" in rerun.stderr
    assert "±" in rerun.stdout
    assert "Nemenyi: preorder, vote" in rerun.stdout
    for table in ("results.parquet", "folds.parquet", "tests.parquet", "predictions"):
        pd.testing.assert_frame_equal(pd.read_parquet(out / table), pd.read_parquet(clean / table))


def test_a_finished_run_is_reused_and_never_replaced_unasked(files, client, tmp_path):
    def run(n_trees, **more):
        rivals = [ExtraTreesClassifier(n_trees)]
        return evaluate(files["iris"], "label", tmp_path, rivals=rivals, **QUICK, **more)

    first = run(3, client=client)
    written = (tmp_path / "results.parquet").stat().st_mtime_ns
    assert run(3, client=client) == first
    with pytest.raises(InputError, match="--overwrite"):
        run(1, client=client)
    assert (tmp_path / "results.parquet").stat().st_mtime_ns == written
    assert run(1, client=client, overwrite=True) != first
    assert run(3, client=client, overwrite=True) == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "--folds takes a whole number from 2"),
        ({"repeats": 0}, "--repeats takes a whole number from 1"),
        ({"folds": 151}, "iris.parquet: 151 folds need .* Give --folds 150 or fewer"),
        ({"preset": "best"}, "--preset takes auto or paper"),
        ({"label": "labell"}, "labell"),
        ({"data": []}, "no data set"),
        ({"rivals": [LinearSVC()]}, "lacks fit or predict_proba"),
        ({"rivals": "forest"}, "--rivals takes true or false"),
        ({"rivals": {"vote": LogisticRegression()}}, "cannot be called 'vote'"),
        ({"rivals": {"odd": LogisticRegression(C=-1)}}, "iris, .* The rival 'odd' failed"),
    ],
)
def test_bad_options_are_refused_and_publish_nothing(options, message, files, client, tmp_path):
    arguments = {"data": files["iris"], "label": "label", "out": tmp_path, **QUICK}
    with pytest.raises(InputError, match=message):
        evaluate(**arguments | options, client=client)
    assert [name for name in os.listdir(tmp_path) if name != "_cautious_work"] == []


def test_bad_data_is_refused_by_name(files, client, tmp_path):
    def refused(data, message, out=tmp_path / "out", **options):
        with pytest.raises(InputError, match=message):
            evaluate(data, "label", out, client=client, **options)

    labelled(load_iris)[:50].to_parquet(tmp_path / "one.parquet")
    labelled(load_iris).assign(site=[1, 2] * 75).to_parquet(tmp_path / "sites.parquet")
    refused([files["iris"], tmp_path / "one.parquet"], "one.parquet.*one class|one class.*one.p")
    refused(tmp_path / "sites.parquet", "groups in column 'site', and it has 2", group="site")
    refused([files["iris"]] * 2, "is given 2 times")
    refused(files["iris"].parent, "give each as an argument of its own")
    refused(tmp_path, "would be part of the input")


def test_data_sets_that_share_a_stem_get_longer_names():
    addresses = ["/a/x/train.csv", "/a/y/train.csv", "/a/t.csv.gz", "/a/t.parquet", "/b/days/*.csv"]
    assert list(named_sources(addresses)) == ["x/train", "y/train", "t.csv.gz", "t.parquet", "days"]

"""The command line, as real processes."""

import inspect
import json
import re
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import typer
from cautious.flows.cli import make_app
from cautious.flows.console import ConsoleSupervisor
from typer.testing import CliRunner

from cautious import PreorderClassifier, jobs
from cautious.storage.models import current_model_id
from tests.support.job_nights import make_rows, read


def invoke(*arguments):
    return CliRunner().invoke(make_app(), [str(argument) for argument in arguments])


def defaults(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def flags(name):
    command = typer.main.get_command(make_app()).commands[name]
    return {option.name: option.opts[0] for option in command.params}


REQUIRED = inspect.Parameter.empty
FILES = {"no_header": False, **dict.fromkeys(["skip_rows", "delimiter", "decimal", "encoding"])}
CLUSTER = dict.fromkeys(["workers", "scheduler", "client"])
# Where the default is now None or empty, it stands for the released one, or for that of --like.
TRAINING = dict.fromkeys(
    ["id", "drop", "group", "preset", "utility", "caution", "conformal", "seed"]
)
TRAINING["per_class"] = False
FIRST_RELEASE = {
    "train": {"data": REQUIRED, "label": "", "model": ""} | TRAINING | {"no_promote": False},
    "evaluate": dict.fromkeys(["data", "label", "out"], REQUIRED)
    | {"folds": None, "repeats": None, "rivals": False, "overwrite": False}
    | TRAINING,
    "score": dict.fromkeys(["data", "model", "out"], REQUIRED)
    | {"model_id": None, "keep": None, "detail": "preorder", "prove_optimal": False, "csv": False}
    | {"max_rejected": None, "overwrite": False, "day": None, "wait_for": None}
    | {"wait_minutes": 120, "min_rows": None, "min_single_share": None, "fail_on_drift": False},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_job_command_and_flow_have_the_released_options_and_the_same_new_ones(name):
    keywords, released = defaults(getattr(jobs, name)), FIRST_RELEASE[name] | FILES | CLUSTER
    assert released.items() <= keywords.items()
    assert list(keywords)[:3] == list(released)[:3]
    del keywords["client"]
    assert list(flags(name)) == list(keywords)
    for keyword in released.keys() - {"data", "client"}:
        assert flags(name)[keyword] == "--" + keyword.replace("_", "-")
    flow = getattr(import_module(f"cautious.flows.{name}"), name)
    assert list(flow.parameters.properties) == [
        keyword.replace("wait_for", "wait_for_file") for keyword in keywords
    ]


def test_schedule_has_all_the_flags_of_score():
    assert flags("score").items() < flags("schedule").items()


@pytest.mark.parametrize("name", ["train", "score"])
def test_the_manual_names_every_flag(name):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    options = [flag for flag in flags(name).values() if flag.startswith("--")]
    assert [flag for flag in options if not re.search(rf"{flag}[ `]", manual)] == []


@pytest.mark.parametrize(
    ("arguments", "goes_on"),
    [
        (["train", "--label", "label", "--model"], False),
        (["score", "--model", "model", "--out"], True),
    ],
)
@pytest.mark.slow
def test_an_interrupted_command_says_truly_what_a_rerun_does(
    tmp_path, monkeypatch, arguments, goes_on
):
    def interrupt(self, name, work):
        raise KeyboardInterrupt

    monkeypatch.setattr(ConsoleSupervisor, "step", interrupt)
    result = invoke(*arguments, tmp_path / "out", tmp_path / "rows.parquet")
    assert result.exit_code == 1 and "Interrupted" in result.stderr
    assert ("go on" in result.stderr, "start again" in result.stderr) == (goes_on, not goes_on)


def test_help_imports_nothing_heavy(processes):
    output = processes.run("cautious", "score", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "typer" in imported and "--min-single-share" in output
    assert not imported & {"numpy", "pandas", "pyarrow", "numba", "dask", "prefect", "sklearn"}


def test_the_demo(processes, tmp_path):
    output = processes.run("cautious", "demo", "--out", tmp_path)
    (summary,) = read(tmp_path / "result", "summary.parquet").to_pylist()
    assert summary["u65"] > 0.9
    assert f"u65 {summary['u65']:.3f}" in output
    assert " or " in output.partition("Some doubtful rows")[2]
    assert "Warning" not in output and "\x1b" not in output


def test_a_script_needs_neither_a_main_guard_nor_prefect(processes, site, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from cautious.flows.launch import launch\n"
        "launch('score', dict(data=sys.argv[1], model=sys.argv[2], out='out', workers=1))\n"
        "assert 'prefect' not in sys.modules\n"
    )
    processes.run(sys.executable, script, site.labelled, site.model, cwd=tmp_path)
    assert read(tmp_path / "out", "predictions").num_rows == 300


@pytest.mark.parametrize(
    ("data", "label", "message"),
    [
        ("absent.parquet", "label", "absent.parquet"),
        ("rows.parquet", "lable", "lable"),
        ("one.parquet", "label", "one class"),
    ],
)
def test_bad_training_input_gives_status_2_and_one_message(tmp_path, data, label, message):
    rows = make_rows(50, seed=9).drop_columns("tag").to_pandas()
    rows.to_parquet(tmp_path / "rows.parquet")
    rows.assign(label="ash").to_parquet(tmp_path / "one.parquet")
    result = invoke("train", tmp_path / data, "--label", label, "--model", tmp_path / "model")
    assert result.exit_code == 2
    assert result.stderr.count("Error:") == 1 and message in result.stderr.partition("Error:")[2]
    assert not (tmp_path / "model").exists()


def test_a_missing_feature_gives_status_2_and_no_traceback(processes, site, tmp_path):
    pq.write_table(make_rows(5, seed=9).drop_columns("x1"), tmp_path / "rows.parquet")
    arguments = (tmp_path / "rows.parquet", "--model", site.model, "--out", tmp_path / "out")
    (line,) = processes.run("cautious", "score", *arguments, "--workers", 1, status=2).splitlines()
    assert "rows.parquet" in line and "x1" in line


def test_a_failed_gate_gives_status_3_after_the_summary(site, tmp_path):
    out = shutil.copytree(site.clean, tmp_path / "out")
    result = invoke(*site.score(out, "--min-single-share", 1)[1:])
    assert result.exit_code == 3
    assert "19,998 scored, 2 rejected" in result.stdout and "single class" in result.stderr
    assert (site.clean / "_PASSED").exists() and not (out / "_PASSED").exists()


def test_models_lists_versions_and_goes_back(site, client, tmp_path):
    old, new = (
        jobs.train(site.labelled, "label", tmp_path, id="tag", preset="paper", **more)["model_id"]
        for more in ({"client": client}, {"client": client, "caution": 2})
    )

    def marked(result):
        rows = [line.split() for line in result.stdout.splitlines()]
        return [row[1] for row in rows if row[:1] == ["*"]]

    assert marked(invoke("models", tmp_path)) == [new]
    assert marked(invoke("models", tmp_path, "--use", old)) == [old]
    assert invoke("models", tmp_path, "--use", "0" * 16).exit_code == 2
    (tmp_path / "versions" / new / "arrays.npz").write_bytes(b"damaged")
    assert invoke("models", tmp_path, "--use", new).exit_code == 2
    assert current_model_id(tmp_path) == old
    assert json.loads((tmp_path / "current.json").read_text())["model_id"] == old


def test_a_name_is_neither_markup_nor_an_escape_code(tmp_path):
    result = invoke("models", tmp_path / "[bold]x[/bold]\x1b[2J")
    assert r"[bold]x[/bold]\x1b[2J" in result.stderr


def test_a_log_that_takes_only_ascii(processes, tmp_path):
    rows = make_rows(50, seed=9).to_pandas()
    PreorderClassifier.paper().fit(rows[["x0"]], rows["label"]).save(tmp_path / "café")
    output = processes.run(
        "cautious", "models", tmp_path / "café", env={"PYTHONIOENCODING": "ascii"}
    )
    assert r"caf\xe9" in output


def test_a_flow_called_from_python_reports_no_use_and_its_server_wants_a_login(processes, tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, httpx, pytest\n"
        "del os.environ['DO_NOT_TRACK'], os.environ['CI']\n"
        "from cautious.flows.history import history\n"
        "from prefect._internal.analytics.enabled import is_telemetry_enabled\n"
        "assert not is_telemetry_enabled()\n"
        "from cautious.errors import InputError\n"
        "from cautious.flows.server import _temporary_server\n"
        "pytest.raises(InputError, history, 'absent', 'out')\n"
        "url, login = _temporary_server()\n"
        "count = lambda auth: httpx.post(url + '/flow_runs/count', auth=auth, trust_env=False)\n"
        "assert count(None).status_code == 401 and count(tuple(login.split(':'))).json() == 1\n"
    )
    env = {"PREFECT_HOME": str(tmp_path / "home"), "CI": ""}
    processes.run("python", "script.py", cwd=tmp_path, env=env)

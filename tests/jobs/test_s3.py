"""The jobs against a real S3 server."""

import gzip
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyarrow import fs

from cautious import PreorderClassifier
from cautious.columns.schema import Column, Schema
from cautious.errors import InputError
from cautious.io.files import find_files
from cautious.io.locations import Location
from cautious.nights.input.pieces import read_piece
from cautious.nights.input.plan import plan_pieces
from cautious.nights.input.request import Request
from cautious.nights.input.survey import PieceSize, survey_files
from tests.support.files import read_rows, write
from tests.support.job_nights import LATE_PIECE, assert_same_result, read, snapshot
from tests.support.s3 import ACCESS_KEY, SECRET_KEY
from tests.support.s3_relay import relay_to

pytestmark = pytest.mark.slow

# What differs between two copies of one input.
OF_THE_PLACE = ("source_file", "run_id")


def score(model, out, *options):
    nightly = ("--day", "2026-12-01", "--wait-for", "_SUCCESS", "--workers", 2)
    return (
        "cautious",
        "score",
        "s3://nights/in/{day}",
        "--model",
        model,
        "--out",
        out,
        *nightly,
        *options,
    )


def content_type(file):
    with file.open() as source:
        return source.metadata()["Content-Type"]


def test_train_score_and_overwrite_on_s3(s3, processes, site):
    labelled, model, out = (
        Location.parse("s3://nights") / name for name in ("l.parquet", "m", "o")
    )
    labelled.write_bytes(site.labelled.read_bytes())
    options = ("--label", "label", "--id", "tag", "--preset", "paper", "--workers", 1)
    output = processes.run("cautious", "train", labelled, "--model", model, *options)
    assert len(PreorderClassifier.load(str(model)).classes_) == 6

    output += processes.run(*score(model, out, "--detail", "sets", "--csv"))
    assert (out / "predictions.csv").read_bytes().count(b"\n") == read(
        out, "predictions"
    ).num_rows + 1
    (out / "notes.txt").write_bytes(b"mine")
    output += processes.run(*score(model, out, "--overwrite"))
    assert_same_result(out, site.clean, ignoring=(*OF_THE_PLACE, "day", "model_id"))
    names = {file.path.removeprefix(f"{out.path}/") for file in out.files(recursive=True)}
    assert names == {*snapshot(site.clean), "notes.txt"}
    assert content_type(out / "report.html") == b"text/html; charset=utf-8"
    assert "nothing to do" in processes.run(*score(model, out))

    written = [file.read_bytes() for place in (model, out) for file in place.files(recursive=True)]
    for content in [output.encode(), *written]:
        assert SECRET_KEY.encode() not in content and ACCESS_KEY.encode() not in content


def test_a_wrong_key_is_bad_input_and_is_not_printed(s3, processes, site):
    wrong = {"AWS_SECRET_ACCESS_KEY": "another-secret"}
    output = processes.run(*score(site.model, "s3://nights/denied"), env=wrong, status=2)
    assert "nights" in output and "another-secret" not in output and "Traceback" not in output


@pytest.fixture
def relay(s3, monkeypatch):
    with relay_to(s3.env["AWS_ENDPOINT_URL"]) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.endpoint)
        yield relay


@pytest.mark.parametrize("form", ["one group", "small groups", "gzipped CSV"])
def test_a_night_is_fetched_in_few_requests_and_at_most_twice(relay, form):
    rng, n_rows, piece_rows = np.random.default_rng(0), 120_000, 15_000
    used = {f"x{number}": rng.normal(size=n_rows) for number in range(8)}
    used["x0"] = rng.integers(5, size=n_rows)
    data, staging = (Location.parse(f"s3://nights/{form}") / name for name in ("in", "work"))
    if form == "gzipped CSV":
        pa.csv.write_csv(pa.table(used), text := pa.BufferOutputStream())
        data.write_bytes(gzip.compress(text.getvalue(), 1))
        n_used = data.info().size
    else:
        group = n_rows if form == "one group" else 4000
        unused = {f"z{number}": rng.normal(size=n_rows) for number in range(8)}
        data.write_table(pa.table(used | unused), row_group_size=group)
        pq.write_table(pa.table(used), alone := pa.BufferOutputStream(), row_group_size=group)
        n_used = alone.tell()

    relay.seen.clear()
    request = Request(Schema(tuple(map(Column, used))), pa.array(["a", "b"]))
    surveys = survey_files(find_files(data), request, staging, PieceSize(lambda n: piece_rows))
    pieces = plan_pieces(surveys, request, piece_rows).pieces
    values = np.concatenate([read_piece(piece, request).rows.values for piece in pieces])

    assert np.array_equal(values, np.column_stack(list(used.values()))) and len(pieces) >= 8
    fetched = [seen for seen in relay.seen if seen.method == "GET" and "?" not in seen.path]
    assert sum(seen.n_bytes for seen in fetched) <= 2 * n_used
    assert len(fetched) <= (60 if form == "small groups" else 20)


def test_each_bucket_is_reached_in_its_own_region(relay):
    relay.regions |= {"nights": "eu-north-1", "elsewhere": "ap-south-1"}
    assert Location.parse("s3://nights/ready").read_bytes() == b"ready"
    assert not Location.parse("s3://elsewhere/ready").exists()
    signed = {(re.split("[/?]", s.path)[1], s.region) for s in relay.seen if s.region}
    assert signed == set(relay.regions.items())


def test_a_profile_gives_the_region_and_the_endpoint(relay, tmp_path, monkeypatch):
    profile = f"[profile lake]\nregion = eu-west-3\nendpoint_url = {relay.endpoint}\n"
    (tmp_path / "config").write_text(profile)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "lake")
    # Should the profile be ignored, the request still stays on this machine.
    monkeypatch.setenv("https_proxy", relay.endpoint)
    monkeypatch.setattr(fs, "resolve_s3_region", None)
    for name in ("AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)
    assert Location.parse("s3://nights/ready").read_bytes() == b"ready"
    assert {seen.region for seen in relay.seen} == {None, "eu-west-3"}

    monkeypatch.setenv("AWS_PROFILE", "pond")
    with pytest.raises(InputError, match="pond.*AWS_PROFILE"):
        Location.parse("s3://nights/ready").exists()


def test_a_profile_gives_the_keys_for_a_delta_table(s3, tmp_path, monkeypatch):
    options = s3.env | {"AWS_ALLOW_HTTP": "true"}
    write_deltalake("s3://nights/lake", pa.table({"x": [2]}), storage_options=options)
    keys = f"[lake]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(write(tmp_path / "keys", keys)))
    monkeypatch.setenv("AWS_PROFILE", "lake")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert read_rows("s3://nights/lake") == [{"x": 2}]


def test_a_rerun_after_s3_was_away(s3, processes, faults, site):
    out = Location.parse("s3://nights/interrupted")
    faults.arm("hold", LATE_PIECE)
    driver = processes.start(*score(site.model, out))
    faults.await_held(driver)
    s3.server.kill()
    faults.clear()
    assert "Traceback" not in driver.ends_with(1)
    s3.start()
    assert not (out / "_SUCCESS").exists()
    assert "Reusing" in processes.run(*score(site.model, out))
    assert_same_result(out, site.clean, ignoring=(*OF_THE_PLACE, "day"))

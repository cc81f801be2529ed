"""The jobs against a real S3 server."""

import json
from contextlib import suppress

import pytest
from pyarrow import fs

from cautious import PreorderClassifier
from cautious.io.locations import Location
from tests.support.job_nights import LATE_PIECE, assert_same_result, read, snapshot, write_night
from tests.support.processes import Processes, find_tool, free_ports, wait_until

ACCESS_KEY, SECRET_KEY = "dummy-access-key", "dummy-secret-key"
PORT_OPTIONS = [
    f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
]
SERVER = """server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0
    -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=50 -volume.preStopSeconds=0
    -volume.minFreeSpace=0"""
# What differs between two copies of one input.
OF_THE_PLACE = ("source_file", "run_id")


class SeaweedFS:
    def __init__(self, processes):
        self._processes = processes
        self._ports = dict(zip(PORT_OPTIONS, free_ports(len(PORT_OPTIONS)), strict=True))
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['-s3.port']}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
        }
        keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
        user = {
            "name": "tests",
            "credentials": [keys],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (processes.folder / "s3.json").write_text(json.dumps({"identities": [user]}))

    def start(self):
        self.server = self._processes.start(
            find_tool("weed"),
            *SERVER.split(),
            *(f"{option}={port}" for option, port in self._ports.items()),
        )
        wait_until(self._takes_writes, "SeaweedFS take a write", self.server)

    def _takes_writes(self):
        admin = fs.S3FileSystem(
            endpoint_override=self.env["AWS_ENDPOINT_URL"],
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region="us-east-1",
            allow_bucket_creation=True,
            retry_strategy=fs.AwsStandardS3RetryStrategy(1),
        )
        with suppress(OSError):
            admin.create_dir("nights")
            with admin.open_output_stream("nights/ready") as sink:
                sink.write(b"ready")
            return True
        return False


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with (
        Processes(tmp_path_factory.mktemp("s3")) as processes,
        pytest.MonkeyPatch.context() as patch,
    ):
        store = SeaweedFS(processes)
        store.start()
        for name, value in store.env.items():
            patch.setenv(name, value)
        write_night("s3://nights/in/2026-12-01")
        Location.parse("s3://nights/in/2026-12-01/_SUCCESS").write_bytes(b"")
        yield store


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
    assert "nothing to do" in processes.run(*score(model, out))

    written = [file.read_bytes() for place in (model, out) for file in place.files(recursive=True)]
    for content in [output.encode(), *written]:
        assert SECRET_KEY.encode() not in content and ACCESS_KEY.encode() not in content


def test_a_wrong_key_is_bad_input_and_is_not_printed(s3, processes, site):
    wrong = {"AWS_SECRET_ACCESS_KEY": "another-secret"}
    output = processes.run(*score(site.model, "s3://nights/denied"), env=wrong, status=2)
    assert "nights" in output and "another-secret" not in output and "Traceback" not in output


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

"""One real S3 server for all the tests that need one."""

import json
from contextlib import suppress

import pytest
from pyarrow import fs

from cautious.io.locations import Location
from tests.support.job_nights import write_night
from tests.support.processes import Processes, find_tool, free_ports, wait_until

ACCESS_KEY, SECRET_KEY = "dummy-access-key", "dummy-secret-key"
PORT_OPTIONS = [
    f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
]
SERVER = """server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0
    -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=50 -volume.preStopSeconds=0
    -volume.minFreeSpace=0"""


class SeaweedFS:
    def __init__(self, processes):
        self._processes = processes
        self._ports = dict(zip(PORT_OPTIONS, free_ports(len(PORT_OPTIONS)), strict=True))
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['-s3.port']}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            # deltalake ignores the line above.
            "AWS_METADATA_ENDPOINT": f"http://127.0.0.1:{self._ports['-s3.port']}",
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


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("s3")) as processes:
        store = SeaweedFS(processes)
        store.start()
        yield store


@pytest.fixture(scope="module")
def s3(seaweed):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in seaweed.env.items():
            patch.setenv(name, value)
        if not (marker := Location.parse("s3://nights/in/2026-12-01/_SUCCESS")).exists():
            write_night("s3://nights/in/2026-12-01")
            marker.write_bytes(b"")
        yield seaweed

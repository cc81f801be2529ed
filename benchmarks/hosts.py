"""Several hosts on one Linux machine, each with a network stack and a disk of its own. Needs root.

Run it in an empty network namespace, where nothing leads out. This process is then the head: it has
the S3 server and the Dask scheduler. Dask and S3 get separate networks, so their bytes count apart.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from pyarrow import fs

NETWORKS = {"dask": "10.0.0", "s3": "10.0.1"}
SCHEDULER, S3, BUCKET = "tls://10.0.0.1:8786", "10.0.1.1", "nights"
_DASK = str(Path(sys.executable).with_name("dask"))
_NO_PAGES = "--no-dashboard --dashboard-address 127.0.0.1:0"
_MAX_STARTS = 5


def run(command: str) -> str:
    return subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout


def wait_until(condition: Callable[[], object], what: str, seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Never saw {what}.")
        time.sleep(0.2)


def end(process: subprocess.Popen[bytes]) -> None:
    """With all that it started."""
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Site:
    """The head's services and the hosts, for a `with` block. Their logs go to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.disk = folder, folder / "disk"
        self.hosts: list[Host] = []
        self._started: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        if [link["ifname"] for link in json.loads(run("ip -j link")) if "UP" in link["flags"]]:
            raise RuntimeError("This needs an empty network namespace: unshare --net")
        self.disk.mkdir()
        run("ip link set lo up")
        for name, prefix in NETWORKS.items():
            run(f"ip link add {name} type bridge")
            run(f"ip address add {prefix}.1/24 dev {name}")
            run(f"ip link set {name} up")
        key = self.folder / "dask.pem"
        run(f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=dask -keyout {key} -out {key}")
        for name in ("CA_FILE", "SCHEDULER__CERT", "WORKER__CERT", "CLIENT__CERT"):
            os.environ[f"DASK_DISTRIBUTED__COMM__TLS__{name}"] = str(key)
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(
            AWS_ENDPOINT_URL=f"http://{S3}:8333",
            AWS_ACCESS_KEY_ID="dummy",
            AWS_SECRET_ACCESS_KEY="dummy",
            AWS_REGION="us-east-1",
            AWS_EC2_METADATA_DISABLED="true",
            DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP="12s",  # less than half the usual, to save time
            OMP_NUM_THREADS="1",
        )
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._started):
            end(process)

    def start(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                arguments, stdout=log, stderr=log, cwd=self.folder, start_new_session=True
            )
        self._started.append(process)
        return process

    def start_s3(self) -> None:
        command = (
            f"weed server -dir={self.disk} -ip={S3} -s3 -master.telemetry=false "
            "-master.volumeSizeLimitMB=256 -volume.max=50 -volume.minFreeSpace=0"
        )
        self.start("s3", *command.split())
        wait_until(_takes_writes, "the S3 server take a write")

    def start_scheduler(self) -> None:
        command = f"{_DASK} scheduler --protocol tls --host 10.0.0.1 --port 8786 {_NO_PAGES}"
        self.scheduler = self.start("scheduler", *command.split())

    def add_host(self, n_workers: int) -> None:
        self.hosts.append(Host(self, len(self.hosts) + 2, n_workers))


class Host:
    """It shares only the installed code with the head. Its workers restart, as services do."""

    def __init__(self, site: Site, number: int, n_workers: int) -> None:
        self._number = number
        worker = f"{_DASK} worker {SCHEDULER} --nthreads 1 --memory-limit 0 --no-nanny {_NO_PAGES}"
        script = f"""
            mount -t tmpfs none {site.disk} && cd {site.disk} && export TMPDIR=$PWD || exit
            for try in $(seq 600); do ip address | grep -q 10.0.1.{number} && break; sleep 0.1; done
            for each in $(seq {n_workers}); do
                for start in $(seq {_MAX_STARTS}); do {worker} --host 10.0.0.{number}; done &
            done
            wait
        """
        self._shell = site.start(f"host{number}", "unshare", "--net", "--mount", "sh", "-c", script)
        own, its = (f"/proc/{pid}/ns/net" for pid in (os.getpid(), self._shell.pid))
        wait_until(lambda: os.readlink(own) != os.readlink(its), "the host's namespace")
        inside = f"nsenter --net={its} ip"
        run(f"{inside} link set lo up")
        for name, prefix in NETWORKS.items():
            run(f"ip link add {name}{number} type veth peer name {name} netns {self._shell.pid}")
            run(f"ip link set {name}{number} master {name} up")
            run(f"{inside} link set {name} up")
            run(f"{inside} address add {prefix}.{number}/24 dev {name}")

    def plug(self, is_in: bool) -> None:
        """Unplugged from the switch, the host is silent, and gets no error either."""
        for name in NETWORKS:
            run(f"ip link set {name}{self._number} " + (f"master {name}" if is_in else "nomaster"))

    def kill(self) -> None:
        self.plug(False)
        end(self._shell)

    @property
    def dask_bytes_received(self) -> int:
        (link,) = json.loads(run(f"ip -j -s link show dask{self._number}"))
        return link["stats64"]["tx"]["bytes"]


def _takes_writes() -> bool:
    store = fs.S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"],
        allow_bucket_creation=True,
        retry_strategy=fs.AwsStandardS3RetryStrategy(1),
    )
    with suppress(OSError):
        store.create_dir(BUCKET)
        with store.open_output_stream(f"{BUCKET}/ready") as sink:
            sink.write(b"ready")
        return True
    return False

"""Many workers on several hosts: what each piece costs the driver, and a night full of faults.

    unshare --net python -m benchmarks.many_workers [--hosts N] [--workers N] [--pieces N]...

It needs root, iproute2 and SeaweedFS's `weed`. The data and the results are on S3, and the hosts
share no disk. One machine cannot show a speed-up, so it measures what would limit one: the CPU time
and the memory of the driver and the scheduler, and the bytes that Dask sends to workers. Pieces are
made tiny, since those costs hardly depend on their rows. The first night is then scored again while
hosts and the scheduler fail, and must give the same tables.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from cautious.cluster.faults import is_transient
from cautious.io.locations import Location
from cautious.jobs import planning, score
from cautious.jobs.piece_scoring import OUTCOMES
from cautious.progress import Advance, Result, Supervisor, supervised_by

from .common import print_header, print_row
from .hosts import BUCKET, SCHEDULER, Site, end, wait_until

PIECE_ROWS, FILE_PIECES, COLUMNS, CLASSES = 100, 50, 20, 5
SECONDS_CUT_OFF = 16  # longer than Dask waits here for a silent worker
MAX_TRIES = 4
ROOT = f"s3://{BUCKET}"


class Driver(Supervisor):
    """Repeats a step as a flow does, times it, and sets off each fault at its share of the rows."""

    def __init__(self, faults: dict[float, Callable[[], None]] | None = None) -> None:
        self.faults, self.cpu_seconds, self.n_retries = dict(faults or {}), Counter[str](), 0

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        started = time.process_time()
        try:
            return work()
        except OSError as error:
            if not is_transient(error) or self.n_retries == MAX_TRIES:
                raise
            self.n_retries += 1
            print(f"Trying {name} again after: {error}", file=sys.stderr)
        finally:
            self.cpu_seconds[name] += time.process_time() - started  # type: ignore[assignment]
        return self.step(name, work)

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:
        done = 0

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            if title == "Scoring rows" and self.faults and done >= min(self.faults) * total:
                self.faults.pop(min(self.faults))()

        yield advance

    def score(self, n_pieces: int, name: str) -> None:
        tiny = planning.PieceRows(PIECE_ROWS, PIECE_ROWS)
        with supervised_by(self), patch.object(planning.PieceRows, "of", return_value=tiny):
            data, out = f"{ROOT}/in/{n_pieces}", f"{ROOT}/{name}"
            score(data, f"{ROOT}/model", out, detail="sets", scheduler=SCHEDULER)


def make_rows(n_rows: int, seed: int) -> pa.Table:
    centres = np.random.default_rng(0).normal(0, 0.5, (CLASSES, COLUMNS))
    random = np.random.default_rng(seed)
    labels = random.integers(CLASSES, size=n_rows)
    values = (centres[labels] + random.normal(size=(n_rows, COLUMNS))).astype(np.float32)
    return pa.table({**{f"x{at}": values[:, at] for at in range(COLUMNS)}, "label": labels})


def write_night(n_pieces: int) -> None:
    for first in range(0, n_pieces, FILE_PIECES):
        rows = make_rows(PIECE_ROWS * min(FILE_PIECES, n_pieces - first), seed=first + 2)
        file = Location.parse(f"{ROOT}/in/{n_pieces}/{first:06}.parquet")
        file.write_table(rows, row_group_size=PIECE_ROWS)


def read(name: str, table: str) -> pa.Table:
    place = Location.parse(f"{ROOT}/{name}/{table}")
    return pq.read_table(place.path, filesystem=place.filesystem, partitioning=None)


def measure(site: Site, n_pieces: int, n_workers: int) -> None:
    driver, scheduler = Driver(), psutil.Process(site.scheduler.pid)

    def totals() -> np.ndarray:
        sent = sum(host.dask_bytes_received for host in site.hosts)
        return np.array([sum(scheduler.cpu_times()[:2]), sent])

    before = totals()
    driver.score(n_pieces, f"clean-{n_pieces}")
    scheduler_seconds, sent = totals() - before
    feeding = driver.cpu_seconds["compute"]
    seconds = feeding, driver.cpu_seconds.total() - feeding, scheduler_seconds
    print_row(
        f"{n_pieces:,}",
        *(f"{1000 * each / n_pieces:.1f}" for each in seconds),
        *(f"{_peak_bytes(process) / 1e6:.0f}" for process in (psutil.Process(), scheduler)),
        f"{sent / n_workers / 1e6:.2f}",
    )


def _peak_bytes(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def survive_faults(site: Site, n_pieces: int, workers_per_host: int) -> None:
    healing = threading.Timer(SECONDS_CUT_OFF, site.hosts[1].plug, [True])

    def cut_off() -> None:
        site.hosts[1].plug(False)
        healing.start()

    def restart_scheduler() -> None:
        healing.join()
        end(site.scheduler)
        work = Location.parse(f"{ROOT}/faulty").files(recursive=True)
        if not 0 < sum(file.parent.name == OUTCOMES for file in work) < n_pieces:
            raise SystemExit("The scheduler was not lost in mid-night. Give it more pieces.")
        site.start_scheduler()

    # The driver hands out no piece during a fault, so the last one strikes with many still to do.
    driver = Driver(
        {
            0.1: site.hosts[0].kill,
            0.2: cut_off,
            0.3: lambda: site.add_host(workers_per_host),
            0.6: restart_scheduler,
        }
    )
    driver.score(n_pieces, "faulty")
    if driver.faults:
        raise SystemExit("The night ended before every fault had struck. Give it more pieces.")
    row_ids = read("faulty", "predictions")["row_id"].to_numpy()
    if not np.array_equal(row_ids, np.arange(n_pieces * PIECE_ROWS)):
        raise SystemExit("A row is lost or doubled.")
    for table in ("predictions", "summary.parquet", "by_class.parquet"):
        if not read("faulty", table).equals(read(f"clean-{n_pieces}", table)):
            raise SystemExit(f"{table} differs from the clean run's.")
    print(
        "\nA host was killed, one cut off and healed, one added, and the scheduler restarted. "
        f"All {len(row_ids):,} rows came out once, as in the clean run."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--workers", type=int, default=4, help="on each host")
    parser.add_argument("--pieces", type=int, action="append", help="by default 1,000 and 10,000")
    parser.add_argument("--preset", default="auto")
    options = parser.parse_args()
    sizes, n_workers = options.pieces or [1000, 10_000], options.hosts * options.workers
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        site.start_s3()
        site.start_scheduler()
        Location.parse(f"{ROOT}/past.parquet").write_table(make_rows(600, seed=1))
        train = f"train {ROOT}/past.parquet --label label --model {ROOT}/model --no-held-out"
        command = [Path(sys.executable).with_name("cautious"), *train.split()]
        subprocess.run([*command, "--preset", options.preset], check=True, stdout=sys.stderr)
        for _ in range(options.hosts):
            site.add_host(options.workers)
        log = site.folder / "scheduler.log"
        wait_until(lambda: log.read_text().count("Register worker") >= n_workers, "all workers")
        print_header(
            "pieces",
            "driver, feeding (ms a piece)",
            "driver, all else (ms a piece)",
            "scheduler (ms a piece)",
            "driver's peak (MB)",
            "scheduler's peak (MB)",
            "sent to a worker (MB)",
        )
        for n_pieces in sizes:
            write_night(n_pieces)
            measure(site, n_pieces, n_workers)
        survive_faults(site, sizes[0], options.workers)


if __name__ == "__main__":
    main()

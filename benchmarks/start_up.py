"""A small night by the clock, start of Python included, against a script that does the least.

    python -m benchmarks.start_up [--command PATH] [--repeats N]

The night has 1,000 of the tutorial's tickets. The script reads them with pandas, loads a fitted
scikit-learn pipeline, predicts and writes Parquet. After a warm-up that fills every cache, the
commands take turns, and each one's best time counts. `--command` times another installation.
"""

import argparse
import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from cautious.jobs.demo_tickets import DAYS, past_tickets, tickets_of

from .common import print_header, print_row

SCRIPT = """
import pickle, pandas
rows = pandas.read_csv("night.csv")
model = pickle.load(open("plain.pickle", "rb"))
texts = rows.map(str).agg(" ".join, axis=1)
rows.assign(prediction=model.predict(texts)).to_parquet("plain.parquet")
"""
COMMANDS = (
    "score night.csv --model model --out results/{turn}",
    "report results/0",
    "explain results/0 --row 3",
    "history results --out history",
)


def seconds(folder: Path, *command: object) -> tuple[float, float]:
    """By the clock, and of CPU time."""
    # An installed package has its bytecode, so the warm-up may write it.
    environment = {**os.environ, "PREFECT_API_URL": "", "PYTHONDONTWRITEBYTECODE": ""}

    def now() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = now()
    arguments = list(map(str, command))
    subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
    after = now()
    return after[0] - before[0], after[1] - before[1]


def prepare(folder: Path, cautious: Path) -> None:
    nights = pd.DataFrame(tickets_of(DAYS[0]) + tickets_of(DAYS[1])).drop(columns="queue")
    nights.head(1000).to_csv(folder / "night.csv", index=False)
    pd.DataFrame(past_tickets()).tail(1000).to_csv(folder / "past.csv", index=False)
    past = pd.read_csv(folder / "past.csv")
    labels, texts = past.pop("queue"), past.map(str).agg(" ".join, axis=1)
    plain = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)
    (folder / "plain.pickle").write_bytes(pickle.dumps(plain))
    options = ("--label", "queue", "--id", "ticket", "--model", "model")
    seconds(folder, cautious, "train", folder / "past.csv", *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--command", type=Path, default=Path(sys.executable).with_name("cautious"))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    cautious, times = options.command.absolute(), dict[str, list[tuple[float, float]]]()
    with tempfile.TemporaryDirectory() as name:
        prepare(folder := Path(name), cautious)
        for turn in range(options.repeats + 1):
            times.setdefault("the script", []).append(seconds(folder, sys.executable, "-c", SCRIPT))
            for command in (line.format(turn=turn).split() for line in COMMANDS):
                times.setdefault(command[0], []).append(seconds(folder, cautious, *command))
    best = {work: [min(each) for each in zip(*own[1:], strict=True)] for work, own in times.items()}
    print_header("work", "seconds", "against the script", "CPU seconds")
    for work, (clock, cpu) in best.items():
        print_row(work, f"{clock:.2f}", f"{clock / best['the script'][0]:.2f}", f"{cpu:.2f}")


if __name__ == "__main__":
    main()

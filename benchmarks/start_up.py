"""A small night by the clock, start of Python included, against a script that does the least.

    python -m benchmarks.start_up [--baseline PATH] [--repeats N]

The night has 1,000 of the tutorial's tickets. The script reads them with pandas, loads a fitted
scikit-learn pipeline, predicts and writes Parquet. After a warm-up that fills every cache, the
commands take turns, and each one's best time counts. `--baseline` is the `cautious` command of
another installation, which then takes its turns too.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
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


def seconds(folder: Path, *command: object) -> float:
    # An installed package has its bytecode, so the warm-up may write it.
    environment = {**os.environ, "PREFECT_API_URL": "", "PYTHONDONTWRITEBYTECODE": ""}
    started, arguments = time.perf_counter(), list(map(str, command))
    subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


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
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    sides = [Path(sys.executable).with_name("cautious")]
    sides += [options.baseline.absolute()] if options.baseline else []
    times = defaultdict[str, list[list[float]]](list)
    with ExitStack() as stack:
        folders = {one: Path(stack.enter_context(tempfile.TemporaryDirectory())) for one in sides}
        for cautious, folder in folders.items():
            prepare(folder, cautious)
        for turn in range(options.repeats + 1):
            times["the script"].append([seconds(folders[sides[0]], sys.executable, "-c", SCRIPT)])
            for command in (line.format(turn=turn).split() for line in COMMANDS):
                times[command[0]].append([seconds(folders[one], one, *command) for one in sides])
    best = {work: np.min(own[1:], axis=0) for work, own in times.items()}
    print_header("work", "seconds", "against the script", "against the baseline")
    for work, (own, *others) in best.items():
        against = "".join(f"{own / other:.2f} ({other:.2f} s)" for other in others)
        print_row(work, f"{own:.2f}", f"{own / best['the script'][0]:.2f}", against)


if __name__ == "__main__":
    main()

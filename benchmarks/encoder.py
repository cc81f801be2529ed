"""Texts a second with a sentence encoder, against another installation in the same run.

    python -m benchmarks.encoder FOLDER --baseline PYTHON [--encoder NAME]

Each side fits on a few of banking77's texts, and then scores others. The sides take turns, each
turn on texts that neither has met. Times are CPU time on one thread.
"""

import argparse
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from .common import print_header, print_row

TURNS, TEXTS = 4, 1_000
# It prints the seconds that it takes for each range of rows that it reads.
_TIMING = """
import sys, time, pandas, cautious
table = pandas.read_parquet(sys.argv[1]).sample(frac=1, random_state=0)
labels = table.pop("label")
model = cautious.PreorderClassifier(text_encoder=sys.argv[2]).fit(table[-600:], labels[-600:])
model.predict_frame(table[-10:])
for line in sys.stdin:
    started = time.process_time()
    model.predict_frame(table[slice(*map(int, line.split()))])
    print(time.process_time() - started, flush=True)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds banking77.parquet")
    parser.add_argument("--baseline", type=Path, required=True, help="the other one's Python")
    parser.add_argument("--encoder", default="Xenova/all-MiniLM-L6-v2")
    options = parser.parse_args()
    arguments = "-I", "-W", "ignore", "-c", _TIMING, options.folder / "banking77.parquet"
    seconds = [0.0, 0.0]
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        sides = [
            stack.enter_context(subprocess.Popen([python, *arguments, options.encoder], **pipes))
            for python in (sys.executable, options.baseline)
        ]
        for start in range(0, TURNS * TEXTS, TEXTS):
            for place, side in enumerate(sides):
                print(start, start + TEXTS, file=side.stdin, flush=True)
                seconds[place] += float(side.stdout.readline())
    print_header("texts a second", "the baseline's", "ratio")
    rates = (f"{TURNS * TEXTS / own:.0f}" for own in seconds)
    print_row(*rates, f"{seconds[1] / seconds[0]:.2f}")


if __name__ == "__main__":
    main()

"""The promises on later nights, through the real `train`, `score` and `report`.

    python -m benchmarks.replay FOLDER [--tables NAME=PROMISE ...] [--parts following retraining]

FOLDER holds tables that are sorted by their column `time`, with the class in `label`. The last
15,000 rows of the first 40% train. The next 24,000 are 30 nights. A night's labels come one night
late, for the rows that were not accepted and for an audit of a tenth.
"""

import argparse
import datetime
import shutil
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from cautious import jobs
from cautious.errors import CautiousWarning, GateError
from cautious.metrics import known_codes, row_utility

from .common import print_header, print_row
from .peer import Peer

PROMISES = {
    "austin_outcomes": 0.8,
    "kernel_patches": 0.6,
    "longbeach_outcomes": 0.6,
    "movie_ratings": 0.5,
    "portal_rodents": 0.8,
}
TRAINING_ROWS, NIGHT_ROWS, N_NIGHTS, RETRAIN_EVERY = 15_000, 24_000, 30, 5
COVERAGE, AUDIT = 0.9, 0.1


class Replay:
    def __init__(self, table: pd.DataFrame, promise: float, folder: Path) -> None:
        self.table, self.promise, self.folder = table.assign(row=range(len(table))), promise, folder
        cut = int(0.4 * len(table))
        self.nights = np.array_split(np.arange(cut, min(cut + NIGHT_ROWS, len(table))), N_NIGHTS)
        self._models: dict[int, str] = {}

    def known_before(self, night: int) -> pd.DataFrame:
        return self.table[: self.nights[night][0]][-TRAINING_ROWS:]

    def model(self, night: int = 0) -> str:
        if night not in self._models:
            self.known_before(night).to_parquet(file := self.folder / "training.parquet")
            promises = {"accept_accuracy": self.promise, "conformal": COVERAGE}
            options = {"id": "row", "time": "time", "no_held_out": True, "no_promote": True}
            trained = jobs.train(file, "label", self.folder / "model", **options, **promises)
            self._models[night] = trained["model_id"]
        return self._models[night]

    def run(
        self, model: Callable[[int], str] | None = None, audit: float = AUDIT, **options: object
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """All predictions beside their labels, and each night's measures once it has labels."""
        results, answers, measures = self.folder / "results", [], []
        outs = [results / str(_day(night)) for night in range(N_NIGHTS)]
        for night in range(N_NIGHTS + 1):
            if night < N_NIGHTS:
                rows, data = self.table.iloc[self.nights[night]], self.folder / "night.parquet"
                rows.drop(columns="label").to_parquet(data, index=False)
                chosen = {"model_id": model(night) if model else self.model(), "day": _day(night)}
                with suppress(GateError):
                    more = {"detail": "sets", "audit": audit, **chosen, **options}
                    jobs.score(data, self.folder / "model", outs[night], **more)
                found = pd.read_parquet(outs[night] / "predictions")
                passed = (outs[night] / "_PASSED").exists()
                answers.append(
                    found.assign(label=rows["label"].to_numpy(), night=night, passed=passed)
                )
            if night:
                measures.append(self._join(outs[night - 1], answers[night - 1]))
        classes = pd.read_parquet(outs[0] / "by_class.parquet")["label"]
        shutil.rmtree(results)
        every = pd.concat(answers, ignore_index=True)
        sizes, truth = every["set_size"], every["label"]
        every["right"], every["known"] = every["prediction"] == truth, truth.isin(classes)
        every["u65"] = _holds(every["prediction_set"], truth) * (160 / sizes - 60 / sizes**2)
        every["covered"] = _holds(every["conformal_set"], truth)
        return every, pd.DataFrame(measures)

    def _join(self, out: Path, answers: pd.DataFrame) -> dict[str, float]:
        labels = self.folder / "labels.parquet"
        answers.query("~accept or audit")[["row", "label"]].to_parquet(labels)
        with suppress(GateError):
            jobs.report(out, labels=labels, on="row")
        found = pd.read_parquet(out / "labelled/measures.parquet").set_index("measure")["value"]
        return found.to_dict() | {"passed": (out / "_PASSED").exists()}

    def peer_u65(self, retrain_every: int) -> float:
        scores = []
        for first in range(0, N_NIGHTS, retrain_every):
            known = self.known_before(first).drop(columns="row")
            rows = self.table.iloc[np.concatenate(self.nights[first : first + retrain_every])]
            columns = ["summary"] if "summary" in known else known.columns.drop("label")
            peer = Peer().fit(known[columns], known["label"].to_numpy())
            codes = known_codes(rows["label"].to_numpy(), np.unique(known["label"]))
            scores.append(row_utility(codes, peer.predict_set(rows[columns]), "u65"))
        return 100 * float(np.concatenate(scores).mean())


def _day(night: int) -> datetime.date:
    return datetime.date(2026, 1, 1) + datetime.timedelta(night)


def _holds(lists: pd.Series, labels: pd.Series) -> np.ndarray:
    return np.array([label in held for held, label in zip(lists, labels, strict=True)])


def hindsight_share(answers: pd.DataFrame, level: float) -> float:
    """What the best fixed threshold on these probabilities would have accepted."""
    ranked = answers.query("reason != 'epistemic'").sort_values("probability", ascending=False)
    kept = np.flatnonzero(ranked["right"].expanding().mean() >= level)
    return (kept[-1] + 1) / len(answers) if len(kept) else 0.0


def interval_hits(answers: pd.DataFrame, measures: pd.DataFrame) -> list[bool]:
    """For each estimate of each night, whether its interval holds the truth."""
    truths = {
        "estimated_accuracy": answers.groupby("night")["right"].mean(),
        "estimated_accepted_accuracy": answers.query("accept").groupby("night")["right"].mean(),
    }
    return [
        bool(measures[f"{name}_low"][night] <= truth <= measures[f"{name}_high"][night])
        for name, by_night in truths.items()
        for night, truth in by_night.items()
        if name in measures and pd.notna(measures[name][night])
    ]


def following(name: str, replay: Replay, shuffled: Replay) -> None:
    frozen, _ = replay.run(no_follow=True)
    for change in (0, -0.1, 0.1):
        level = round(replay.promise + change, 2)
        answers, measures = replay.run(accept_accuracy=level)
        counted = answers if answers["known"].mean() >= 0.95 else answers.query("known")
        shares = (
            answers.query("accept")["right"].mean(),
            answers["accept"].mean(),
            hindsight_share(frozen, level),
            hindsight_share(answers, level),
            counted["covered"].mean(),
            answers["probability"].mean(),
            answers["right"].mean(),
            np.mean(interval_hits(answers, measures)),
        )
        failed = (~answers.groupby("night")["passed"].all() | ~measures["passed"]).sum()
        scores = (f"{table['u65'].mean():.1f}" for table in (frozen, answers))
        print_row(name, level, *(f"{share:.3f}" for share in shares), failed, *scores)
    still, moved = (shuffled.run(no_follow=is_frozen)[0] for is_frozen in (True, False))
    scores = (f"{table['u65'].mean():.2f}" for table in (still, moved))
    right = moved.query("accept")["right"].mean()
    print_row(f"{name}, shuffled", replay.promise, f"{right:.3f}", *[""] * 8, *scores)
    right = frozen.query("accept")["right"].mean()
    print_row(f"{name}, frozen", replay.promise, f"{right:.3f}", f"{frozen['accept'].mean():.3f}")


def retraining(name: str, replay: Replay) -> None:
    answers, _ = replay.run(lambda night: replay.model(night - night % RETRAIN_EVERY), audit=1)
    scores = answers["u65"].mean(), replay.peer_u65(RETRAIN_EVERY), replay.peer_u65(N_NIGHTS)
    shares = answers.query("accept")["right"].mean(), answers["accept"].mean()
    print_row(name, *(f"{score:.1f}" for score in scores), *(f"{share:.3f}" for share in shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=list(PROMISES))
    parser.add_argument("--parts", nargs="+", default=["following", "retraining"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", CautiousWarning)
    with tempfile.TemporaryDirectory() as scratch:
        replays = {}
        for name, _, level in (given.partition("=") for given in arguments.tables):
            table = pd.read_parquet(arguments.folder / f"{name}.parquet")
            mixed = table.sample(frac=1, random_state=0).assign(time=table["time"].to_numpy())
            promise = float(level or PROMISES[name])
            folders = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
            replays[name] = list(map(Replay, (table, mixed), (promise, promise), folders))
        if "following" in arguments.parts:
            print_header(
                *("table", "promised", "accepted right", "accepted", "best fixed, frozen"),
                *("best fixed, followed", "coverage", "predicted", "accuracy", "intervals hold"),
                *("failed nights", "u65 frozen", "u65 followed"),
            )
            for name, pair in replays.items():
                following(name, *pair)
        if "retraining" in arguments.parts:
            print_header("table", "u65", "LightGBM", "LightGBM, frozen", "right", "accepted")
            for name, (replay, _) in replays.items():
                retraining(name, replay)


if __name__ == "__main__":
    main()

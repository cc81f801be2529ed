"""A made-up stream of rows whose classes change, and nights of it through the real jobs."""

import datetime
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cautious import jobs
from cautious.errors import GateError

FIRST_DAY = datetime.date(2026, 3, 25)
CENTRES = {"ash": (0, 0), "birch": (2.4, 0), "cedar": (0, 2.4), "elm": (2.4, 2.4)}


def make_rows(n_rows, seed, changed=False, newcomers=0.0):
    """After the change, most rows that look like ash are birch. The features stay as they were."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(CENTRES), n_rows).astype(object)
    values = np.array([CENTRES[label] for label in labels]) + rng.normal(size=(n_rows, 2))
    if changed:
        labels[(labels == "ash") & (rng.random(n_rows) < 0.7)] = "birch"
    labels[(labels == "elm") & (rng.random(n_rows) < 4 * newcomers)] = "yew"
    ids = [f"{seed}-{row}" for row in range(n_rows)]
    return pd.DataFrame({"id": ids, "x": values[:, 0], "y": values[:, 1], "label": labels})


def day_of(night):
    return FIRST_DAY + datetime.timedelta(night)


def measures_of(out):
    folder = out / "labelled" if (out / "labelled").exists() else out
    return pd.read_parquet(folder / "measures.parquet").set_index("measure")["value"].to_dict()


@dataclass
class Operation:
    folder: Path
    model: Path
    layout: str = "results/%Y-%m-%d"

    def out(self, night):
        return self.folder / day_of(night).strftime(self.layout)

    def rows(self, night):
        return pd.read_parquet(self.folder / f"truth-{night}.parquet")

    def score(self, night, rows=None, **options):
        """The predictions, beside the true labels."""
        data = self.folder / f"night-{night}.parquet"
        if rows is not None:
            rows.to_parquet(self.folder / f"truth-{night}.parquet")
            rows.drop(columns="label").to_parquet(data)
        options = {"model": self.model, "out": self.out(night), "detail": "sets"} | options
        jobs.score(data, day=day_of(night), **options)
        answers = pd.read_parquet(options["out"] / "predictions")
        return answers.assign(label=self.rows(night)["label"])

    def label(self, night, which="~accept or audit", **options):
        """Whether the night still passes."""
        answers = pd.read_parquet(self.out(night) / "predictions")
        file = self.folder / f"labels-{night}.parquet"
        self.rows(night)[answers.eval(which)][["id", "label"]].to_parquet(file)
        with suppress(GateError):
            jobs.report(self.out(night), labels=file, on="id", **options)
        return (self.out(night) / "_PASSED").exists()

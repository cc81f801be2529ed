import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from cautious import jobs

from .browser import open_page  # noqa: F401
from .report_nights import LENGTH, make_rows

REJECTED_ROW = 5


@dataclass(frozen=True)
class Scored:
    """A model, and a night of two files scored with it. No test changes these."""

    training: Path
    model: Path
    night: Path
    out: Path
    rows: pd.DataFrame  # the night with its labels


@pytest.fixture(scope="session")
def scored(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("scored")
    training, model, night, out = (folder / name for name in ("train.csv", "model", "night", "out"))
    make_rows(150, seed=1).to_csv(training, index=False)
    jobs.train(training, "kind", model, id="tag", preset="paper", client=client)

    rows = make_rows(400, seed=2).assign(note=[f"<script>{row}</script>" for row in range(400)])
    rows.loc[[50, 250], [LENGTH, "width", "refund"]] = [[11, 1, 30_000], [11, 1, -30_000]]
    night.mkdir()
    unlabelled = rows.drop(columns="kind")
    first = unlabelled[:200].astype({"width": object})
    first.loc[REJECTED_ROW, "width"] = "<img src=y onerror=alert(2)>"
    first.to_csv(night / "a.csv", index=False)
    unlabelled[200:].to_parquet(night / "b.parquet", index=False)
    jobs.score(night, model, out, client=client)
    return Scored(training, model, night, out, rows)


@pytest.fixture
def out(scored, tmp_path):
    """A copy of the result that a test may change."""
    return shutil.copytree(scored.out, tmp_path / "out")


@pytest.fixture
def own(scored, tmp_path, client):
    """Score copies of the model and the night, which the test may then remove or change."""

    def score(**options):
        model = shutil.copytree(scored.model, tmp_path / "model")
        night = shutil.copytree(scored.night, tmp_path / "night")
        jobs.score(night, model, tmp_path / "own", client=client, **options)
        return Scored(scored.training, model, night, tmp_path / "own", scored.rows)

    return score

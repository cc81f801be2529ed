"""Write the stored models and result of the current format, which later versions must open.

    python -m tests.storage.make_format_fixtures

Once a format is released, its folder is never written again: raise `MODEL_FORMAT` instead.
"""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from cautious import PreorderClassifier, jobs
from cautious.cluster.connection import Cluster
from cautious.sources import blend, source
from cautious.sources.network import descent
from cautious.sources.network import source as network
from cautious.sources.trees import boosting, forests
from cautious.storage.models import MODEL_FORMAT

# A result records where its input and model were. Under this name, that tells of no machine.
NEUTRAL_FOLDER = Path("/tmp/cautious-fixtures")
MODELS = {
    "paper": {"preset": "paper", "drop": "soil"},
    "tuned": {"conformal": 0.8, "accept_accuracy": 0.7},
}


def make_rows(n_rows, seed):
    """Thresholds, a curve and a text, so that the blend has a use for several sources."""
    rng = np.random.default_rng(seed)
    height, width = rng.uniform(-2, 2, size=(2, n_rows)).round(2)
    soil = rng.choice(["clay", "loam", "sand"], size=n_rows)
    kind = np.where(height**2 + width**2 < 2, "fern", np.where(soil == "sand", "pine", "reed"))
    width[rng.random(n_rows) < 0.05] = np.nan
    looks = np.where(rng.random(n_rows) < 0.7, kind, "dry")
    return pd.DataFrame(
        {
            "height": height,
            "width": width,
            "soil": soil,
            "note": [f"it looks {look} on plot {plot}" for plot, look in enumerate(looks)],
            "seen": pd.Timestamp("2026-03-01")
            + pd.to_timedelta(rng.integers(500, size=n_rows), "h"),
            "bed": [f"{look}-{rng.integers(5)}" for look in looks],
            "kind": kind,
        }
    )


def answers(model, rows):
    return {
        "classes": model.classes_.tolist(),
        "sets": model.predict_set(rows).tolist(),
        "quadruples": model.predict_quadruples(rows).round(5).tolist(),
        "probabilities": model.predict_proba(rows).round(7).tolist(),
    }


def write_every_source(folder, night):
    """Small models that between them hold nearly every source. The encoder is too large."""
    rows = make_rows(200, seed=2)
    rows = pd.concat([rows, rows[:5]])
    tables = {"every_source": rows.drop(columns="kind"), "categories": rows[["soil"]]}
    tables["network"] = rows[["height", "width", "soil"]]
    found = {}
    with (
        patch.multiple(boosting, MIN_ROWS=100, MAX_ROUNDS=4),
        patch.object(forests, "TREES", 10),
        patch.multiple(descent, HIDDEN=(16, 16), BATCH_ROWS=32),
        patch.multiple(blend, MIN_GAIN=-np.inf, MIN_SHARE_GAINED=-np.inf, WEIGHT_PENALTY=100.0),
    ):
        for name, table in tables.items():
            large = 100 if name == "network" else source.LARGE
            with patch.object(source, "LARGE", large), patch.object(network, "LARGE", large):
                model = PreorderClassifier().fit(table, rows["kind"])
            model.save(folder / name)
            found[name] = answers(model, night)
    return found


def write_fixtures(folder):
    make_rows(120, seed=0).to_parquet(folder / "train.parquet")
    night = make_rows(12, seed=1)
    night.to_parquet(folder / "night.parquet")
    expected = write_every_source(folder, night)
    with Cluster(workers=1) as cluster:
        client = cluster.client()
        for name, options in MODELS.items():
            jobs.train(folder / "train.parquet", "kind", folder / name, client=client, **options)
            expected[name] = answers(PreorderClassifier.load(folder / name), night)
        inputs = (folder / "night.parquet", folder / "tuned", folder / "result")
        jobs.score(*inputs, day="2026-12-01", client=client)
    (folder / "train.parquet").unlink()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def main():
    target = Path(__file__).with_name(f"format_{MODEL_FORMAT}")
    NEUTRAL_FOLDER.mkdir()
    try:
        write_fixtures(NEUTRAL_FOLDER)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(NEUTRAL_FOLDER, target)
    finally:
        shutil.rmtree(NEUTRAL_FOLDER)


if __name__ == "__main__":
    main()

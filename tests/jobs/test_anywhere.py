"""A night's whole life, on a disk and in each cloud."""

import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import CautiousWarning, GateError
from cautious.storage.models import load_model, save_model
from tests.support.job_nights import CLASSES, make_rows, read


def test_costs_gates_and_replaced_labels(anywhere, site):
    root, rows = anywhere, make_rows(60, seed=4)
    (root / "rows.parquet").write_table(rows.drop_columns("label"))
    (root / "labels.parquet").write_table(rows.select(["tag", "label"]))
    costs = pd.DataFrame(1 - np.eye(len(CLASSES)), CLASSES, CLASSES)
    (root / "costs.csv").write_bytes(costs.to_csv().encode())
    out, model = root / "out", root / "model"
    save_model(load_model(site.model), model)

    def score(**options):
        return jobs.score(str(root / "rows.parquet"), str(model), str(out), workers=1, **options)

    first = score(costs=str(root / "costs.csv"))
    assert (out / "_PASSED").exists()
    with pytest.raises(GateError):
        jobs.report(str(out), labels=str(root / "labels.parquet"), on="tag", min_accuracy=1)
    assert not (out / "_PASSED").exists()
    measures = read(out, "labelled/measures.parquet").to_pandas().set_index("measure")["value"]
    actions = read(out, "predictions")["action"].to_numpy()
    assert measures["total_realised_cost"] == (actions != rows["label"].to_numpy()).sum()

    with pytest.warns(CautiousWarning, match="late labels"):
        score(overwrite=True)
    assert (out / "_PASSED").exists() and not (out / "_costs.parquet").exists()
    assert not (out / "labelled").files(recursive=True)
    assert len(read(out, f"replaced_labels/{first['run_id']}-1/rows")) == 60

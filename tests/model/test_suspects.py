import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.errors import InputError
from cautious.io.options import TextOptions
from cautious.labels.labelled_input import join_to_input
from cautious.training.reading import read_training
from tests.support.business import TEAMS, clouds


@pytest.mark.slow
@pytest.mark.parametrize("id", ["tag", None])
def test_flipped_labels_come_first_and_their_corrections_go_straight_back(tmp_path, id):
    X, truth = clouds(np.random.default_rng(0), 200, apart=5)
    labels, flipped = truth.copy(), [7, 50, 123]
    labels[flipped] = TEAMS[(np.searchsorted(TEAMS, truth[flipped]) + 1) % 3]
    rows = pd.concat([X.assign(team=labels), X.assign(team=labels)[7:8]], ignore_index=True)
    rows = rows.assign(tag=[f"t{row}" for row in range(201)]) if id else rows
    rows.to_csv(data := tmp_path / "rows.csv", index=False)
    file, key = tmp_path / "suspects.csv", id or "row_id"
    options = {"id": id, "suspects": file, "preset": "paper", "no_held_out": True}
    jobs.train(data, "team", tmp_path / "model", **options)

    found = pd.read_csv(file, encoding="utf-8-sig")
    assert list(found) == [key, "label", "suggested", "score"] and len(found) < 8
    assert set(found[key][:4]) == {f"t{row}" if id else row for row in [*flipped, 200]}
    assert found["score"].is_monotonic_decreasing
    found[:4].assign(label=found["suggested"]).to_csv(file, index=False)
    mended = read_training(
        data, "team", id, late_labels=join_to_input(data, "team", TextOptions(), file, key)
    )
    assert mended.classes[mended.codes].tolist() == [*truth, truth[7]]
    with pytest.raises(InputError, match="may hold somebody's corrections"):
        jobs.train(data, "team", tmp_path / "model", **options)

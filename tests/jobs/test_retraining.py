import pyarrow as pa
import pytest

from cautious.errors import InputError
from cautious.io.locations import Location
from cautious.jobs.retraining import retrain
from cautious.jobs.training import train
from cautious.storage.models import current_model_id, list_model_ids, load_model
from tests.support.job_nights import FEATURES, make_rows


@pytest.fixture
def weekly(tmp_path, client):
    """Add files, and retrain. The dated folder above the data must not count."""
    data = tmp_path / "2030-01-01"

    def weekly(files, **options):
        for name, table in files.items():
            (Location.parse(data) / name).write_table(table)
        options = {"id": "tag", "preset": "paper", "client": client, **options}
        return retrain(data, "label", tmp_path / "model", **options)

    return weekly


@pytest.mark.filterwarnings("error:.*was trained on")
def test_the_first_week_a_better_one_and_one_that_is_no_better(weekly, tmp_path):
    model = tmp_path / "model"

    def n_rows(outcome):
        return load_model(model, outcome["candidate_id"]).profile.n_rows

    first = weekly({"old.parquet": make_rows(24, 1), "2026-12-01/a.parquet": make_rows(300, 2)})
    assert first["promoted"] and current_model_id(model) == first["candidate_id"]
    assert n_rows(first) == 24

    week = {"2026-12-02.parquet": make_rows(300, 3), "2026-12-08.parquet": make_rows(300, 4)}
    trial = weekly(week, no_promote=True)
    assert not trial["promoted"] and current_model_id(model) == first["candidate_id"]
    second = weekly({})
    assert second["promoted"] and current_model_id(model) == second["candidate_id"]
    assert n_rows(second) == 324

    third = weekly({}, seed=1)
    assert not third["promoted"] and current_model_id(model) == second["candidate_id"]
    assert third["candidate_id"] != second["candidate_id"]


def test_rows_without_a_day_need_a_table_to_compare_on(weekly, tmp_path):
    weekly({"old.parquet": make_rows(24, 1)})
    with pytest.raises(InputError, match="No file .* has a date.*compare_data"):
        weekly({"more.parquet": make_rows(300, 2)})
    with pytest.raises(InputError, match="none is left to train on"):
        weekly({}, compare_data=tmp_path / "2030-01-01")
    assert len(list_model_ids(Location.parse(tmp_path / "model"))) == 1

    audit = tmp_path / "2030-01-01/audit.parquet"
    outcome = weekly({audit.name: make_rows(500, 3)}, compare_data=audit)
    assert outcome["promoted"]
    assert load_model(tmp_path / "model").profile.n_rows == 324


def test_late_labels_serve_training_and_comparing(weekly, tmp_path):
    nights = {"2026-12-01.parquet": make_rows(300, 2), "2026-12-08.parquet": make_rows(500, 3)}
    weekly({"old.parquet": make_rows(24, 1)})
    labels = Location.parse(tmp_path / "labels.parquet")
    labels.write_table(pa.concat_tables(nights.values()).select(["tag", "label"]))
    unlabelled = {name: rows.drop_columns("label") for name, rows in nights.items()}
    assert weekly(unlabelled, labels=str(labels), on="tag")["promoted"]
    assert load_model(tmp_path / "model").profile.n_rows == 324


def test_the_weekly_run_trains_as_the_current_model_was_trained(tmp_path, client):
    def with_leak(rows):
        return rows.append_column("outcome", rows["label"])

    data, model = Location.parse(tmp_path / "data"), tmp_path / "model"
    (data / "2026-11-01.parquet").write_table(with_leak(make_rows(60, 1)))
    options = {"id": "tag", "drop": "outcome", "accept_accuracy": 0.5, "preset": "paper"}
    train(str(data), "label", model, **options, client=client)
    for seed, day in enumerate(["2026-12-01", "2026-12-08"], 2):
        (data / f"{day}.parquet").write_table(with_leak(make_rows(600, seed)))
    assert retrain(str(data), model=model, client=client)["promoted"]
    new = load_model(model)
    assert new.schema.inputs == FEATURES and new.roles["id"] == "tag" and new.promise == 0.5

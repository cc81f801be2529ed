import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cautious import PreorderClassifier, jobs
from cautious.cluster.progress import Supervisor, supervised_by
from cautious.errors import InputError
from cautious.storage.models import current_model_id, load_model, use_model
from tests.support.job_nights import FEATURES, make_rows, read, snapshot


class Audience(Supervisor):
    def __init__(self):
        self.shown = []

    def show(self, table):
        self.shown.append(table.text())


def test_the_cluster_fits_what_the_library_fits(site):
    rows, new = pd.read_parquet(site.labelled), make_rows(50, seed=7).to_pandas()
    here = PreorderClassifier.paper().fit(rows[FEATURES], rows["label"])
    there = PreorderClassifier.load(site.model)
    assert np.array_equal(there.predict_quadruples(new), here.predict_quadruples(new))


def test_versions_are_added_and_never_changed(site, client, tmp_path):
    def train(**options):
        options |= {"id": "tag", "preset": "paper", "client": client}
        return jobs.train(site.labelled, "label", tmp_path, **options)["model_id"]

    first = train()
    assert first == current_model_id(site.model)
    before = snapshot(tmp_path / "versions")
    second = train(caution=2, no_promote=True)
    assert current_model_id(tmp_path) == first != second
    use_model(tmp_path, second)
    assert load_model(tmp_path).settings.caution == 2
    assert train() == first == current_model_id(tmp_path)
    assert before.items() < snapshot(tmp_path / "versions").items()


def test_tuning_with_groups_and_conformal_sets_is_shown_stored_and_scored(client, tmp_path):
    rows = make_rows(240, seed=8).drop_columns("tag")
    rows = rows.set_column(3, "label", pa.array(rows["x0"].to_numpy() > 0))
    data, model = tmp_path / "rows.parquet", tmp_path / "model"
    pq.write_table(rows.append_column("batch", pa.array(np.arange(240) // 4)), data)
    audience = Audience()
    with supervised_by(audience):
        trained = jobs.train(data, "label", model, group="batch", conformal=0.9, client=client)
    stored, shown = load_model(model), "\n".join(audience.shown)
    assert [column.name for column in stored.schema.columns] == FEATURES
    assert stored.choice["description"] in shown
    assert stored.held_out == trained["held_out"] and len(stored.held_out) > 1
    assert all(f"{figures['u65']:.3f}" in shown for figures in stored.held_out)

    pq.write_table(rows.slice(0, 30), tmp_path / "new.parquet")
    jobs.score(tmp_path / "new.parquet", model, tmp_path / "out", client=client)
    predictions = read(tmp_path / "out", "predictions")
    assert predictions["prediction"].type == read(tmp_path / "out", "relations")["first"].type
    assert predictions["prediction"].type == pa.bool_()
    assert all(predictions["conformal_set"].to_pylist())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"per_class": True}, "--conformal"), ({"conformal": 95}, "0.95"), ({"preset": "x"}, "paper")],
)
def test_bad_options_are_refused_before_any_reading(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        jobs.train(tmp_path / "absent.parquet", "label", tmp_path / "model", **options)

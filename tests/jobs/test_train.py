import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cautious import PreorderClassifier, jobs
from cautious.errors import CautiousWarning, InputError
from cautious.progress import Supervisor, supervised_by
from cautious.storage.models import current_model_id, load_model, use_model
from tests.support.job_nights import FEATURES, make_rows, read, snapshot


class Audience(Supervisor):
    def __init__(self):
        self.shown, self.said = [], []

    def say(self, message):
        self.said.append(message)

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


def orders(n_rows):
    """The zip code decides the class, and a rival model's scores know it too."""
    rng = np.random.default_rng(0)
    zips = rng.integers(12, size=n_rows)
    late = (zips % 2 == 0) ^ (rng.random(n_rows) < 0.05)
    rival = np.where(zips % 2 == 0, 0.9, 0.1) + rng.uniform(-0.05, 0.05, n_rows)
    return pd.DataFrame(
        {
            "order": [f"o{row}" for row in range(n_rows)],
            "at": pd.date_range("2026-01-01", periods=n_rows, freq="h"),
            "zip": zips,
            "noise": rng.normal(size=n_rows),
            "p_late": rival,
            "p_prompt": 1 - rival,
            "label": np.where(late, "late", "prompt"),
        }
    )


def test_kinds_times_and_late_labels_reach_the_model_and_its_tables(client, tmp_path):
    rows = orders(600).drop(columns=["p_late", "p_prompt"])
    rows.drop(columns="label").to_parquet(tmp_path / "rows.parquet")
    rows[["order", "label"]][:500].to_csv(tmp_path / "late.csv", index=False)
    options = {"labels": tmp_path / "late.csv", "on": "order", "id": "order", "time": "at"}
    audience = Audience()
    with supervised_by(audience):
        arguments = tmp_path / "rows.parquet", "label", tmp_path / "model"
        jobs.train(*arguments, column_kinds=["zip=category"], **options, client=client)
    model = load_model(tmp_path / "model")
    assert model.profile.n_rows == 500 and model.roles["repeated_id_share"] == 0
    bars = [line for line in audience.said if "%)" in line]
    assert all(line.startswith("Training: ") for line in bars) and "100 of 100" in bars[-1]
    _, columns, baselines, _, trade = (table.splitlines() for table in audience.shown)
    assert columns[2].split()[:2] == ["zip", "category"]
    names = [line.split("  ")[0] for line in baselines[2:]]
    assert names == ["this model", "plain boosted trees", "the commonest class"]
    ours, _, commonest = (float(line.split("  ")[1]) for line in baselines[2:])
    assert ours > 0.85 and commonest < 0.65
    shares = [float(line.split("  ")[1].rstrip("%")) for line in trade[2:]]
    assert shares[0] > 90 and shares[-1] == 0  # one label in twenty is noise


def test_a_promise_out_of_reach_names_the_level_that_is_not(client, tmp_path):
    orders(600).to_parquet(tmp_path / "rows.parquet")
    options = {"drop": ["order", "at", "zip"], "scores": "p_", "no_held_out": True}
    with pytest.warns(CautiousWarning, match=r"0\.99 cannot be promised.* is 0\.[89]"):
        arguments = tmp_path / "rows.parquet", "label", tmp_path / "model"
        trained = jobs.train(*arguments, accept_accuracy=0.99, **options, client=client)
    assert trained["held_out"] == [] and load_model(tmp_path / "model").settings.scores == "p_"


def test_changed_late_labels_make_another_evaluation(client, tmp_path):
    rows = orders(80)
    rows[["order", "zip", "at"]].to_parquet(tmp_path / "rows.parquet")

    def evaluate(n_labels):
        rows[["order", "label"]][:n_labels].to_csv(tmp_path / "late.csv", index=False)
        options = {"labels": tmp_path / "late.csv", "on": "order", "id": "order", "time": "at"}
        options["accept_accuracy"] = 0.5
        arguments = tmp_path / "rows.parquet", "label", tmp_path / "out"
        return jobs.evaluate(*arguments, preset="paper", folds=2, **options, client=client)

    audience = Audience()
    with supervised_by(audience):
        assert evaluate(60)[0]["n_rows"] == 30  # the later half
    assert audience.shown[1].startswith("Rows accepted at an accuracy of 0.5")
    assert "later half by 'at'" in audience.shown[2]
    with pytest.raises(InputError, match="--overwrite"):
        evaluate(80)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_class": True}, "--conformal"),
        ({"conformal": 95}, "0.95"),
        ({"preset": "x"}, "paper"),
        ({"accept_accuracy": 1}, "--accept-accuracy takes a level"),
        ({"column_kinds": "zip"}, "--as takes COL=KIND"),
        ({"column_kinds": {"zip": "code"}}, "--as takes COL=KIND"),
        ({"column_kinds": ["zip=text", "zip=number"]}, "both text and number"),
        ({"labels": "late.csv"}, "--labels and --on"),
        ({"promote": True, "no_promote": True}, "not both"),
        ({"like": "current"}, "There is no model"),
    ],
)
def test_bad_options_are_refused_before_any_reading(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        jobs.train(tmp_path / "absent.parquet", "label", tmp_path / "model", **options)

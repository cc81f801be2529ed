"""`--by` and `--cost-scale`, against the same figures from pandas."""

import numpy as np
import pandas as pd
import pytest

from cautious import PreorderClassifier, jobs
from cautious.errors import CautiousWarning, InputError
from tests.support.job_nights import CLASSES, make_rows

COSTS = pd.DataFrame(1 - np.eye(6), index=CLASSES, columns=CLASSES).assign(review=5.0)


@pytest.fixture
def night():
    """The labels of the site "isle" have nothing to do with its rows."""
    rows, rng = make_rows(3000, seed=5).to_pandas(), np.random.default_rng(0)
    rows["Site"] = rng.choice(["north", "south", "isle", None], 3000, p=[0.5, 0.3, 0.1, 0.1])
    rows["amount"] = rng.lognormal(2, 2, 3000).round(2)
    isle = rows.Site == "isle"
    rows.loc[isle, "label"] = rng.choice(CLASSES, isle.sum())
    return rows


def test_segments_have_their_own_figures_and_a_bad_one_is_named(score, night, out, tmp_path):
    night.to_csv(tmp_path / "night.csv", index=False)
    with pytest.warns(CautiousWarning, match="1 segment is less accurate.*'isle' in column 'site'"):
        score(tmp_path / "night.csv", by=["site", "tag"])
    rows, found = (pd.read_parquet(out / name) for name in ("predictions", "segments.parquet"))
    sites = found[found.column == "site"].fillna({"value": "none"}).set_index("value")
    expected = (
        (rows.prediction == rows.label).groupby(night.Site.fillna("none")).agg(["size", "mean"])
    )
    assert sites.n_rows.to_dict() == expected["size"].to_dict()
    assert sites.accuracy.to_dict() == pytest.approx(expected["mean"].to_dict())
    assert found.value[found.falls_short].tolist() == ["isle"]
    assert found.n_rows[found.column == "tag"].tolist() == [1] * 100 + [2900]

    own = PreorderClassifier.load(pd.read_json(out / "_manifest.json", typ="series")["model"])
    frame = own.segments(night, night.label, by="Site")
    assert frame.accuracy.tolist() == pytest.approx(sites.accuracy.tolist())


def test_late_labels_of_the_audit_show_where_the_promise_fails(
    score, default_model, night, out, tmp_path
):
    night.drop(columns="label").to_parquet(tmp_path / "night.parquet")
    score(tmp_path / "night.parquet", default_model, by="Site", audit=0.3)
    assert pd.read_parquet(out / "segments.parquet").falls_short.isna().all()
    rows = pd.read_parquet(out / "predictions")
    night[rows.audit | ~rows.accept].to_parquet(tmp_path / "labels.parquet")
    with pytest.warns(CautiousWarning, match="under the promise: 'isle'"):
        jobs.report(out, labels=tmp_path / "labels.parquet", on="tag", no_gate="promise")
    found = pd.read_parquet(out / "labelled/segments.parquet").set_index("value")
    assert found.index[found.falls_short].tolist() == ["isle"]
    true = (rows.prediction == night.label)[rows.accept & (night.Site == "north")].mean()
    north = found.loc["north"]
    assert north.estimated_accepted_accuracy_low < true < north.estimated_accepted_accuracy_high


def test_amounts_scale_all_costs_but_a_fixed_price(score, site, night, out, tmp_path):
    COSTS.to_csv(tmp_path / "costs.csv")
    written = night.assign(amount=night.amount.map("${:,.2f}".format)).drop(columns="label")
    written.loc[:2, "amount"] = [None, "-3", "lots"]
    written.to_csv(tmp_path / "night.csv", index=False)
    options = {"costs": tmp_path / "costs.csv", "cost_scale": "amount", "probabilities": True}
    score(tmp_path / "night.csv", **options)
    errors = pd.read_parquet(out / "rejected").error
    assert len(errors) == 3 and errors.str.contains("cannot scale the costs").all()
    rows, night = pd.read_parquet(out / "predictions"), night[3:].reset_index(drop=True)
    risks = (1 - rows.filter(like="probability_")).mul(night.amount, axis=0)
    expected = risks.set_axis(CLASSES, axis=1).assign(review=5.0)
    assert rows.action.tolist() == expected.idxmin(axis=1).tolist()
    assert rows.expected_cost.tolist() == pytest.approx(expected.min(axis=1).tolist(), abs=1e-6)
    assert 0.05 < (rows.action == "review").mean() < 0.95

    night.to_parquet(tmp_path / "labels.parquet")
    jobs.report(out, labels=tmp_path / "labels.parquet", on="tag")
    paid = np.where(rows.action == "review", 5, night.amount * (rows.action != night.label)).sum()
    measures = pd.read_parquet(out / "labelled/measures.parquet").set_index("measure").value
    assert measures["total_realised_cost"] == pytest.approx(paid)

    own = PreorderClassifier.load(site.model)
    for given in ("amount", night.amount.tolist()):
        assert own.predict_action(night, COSTS, given).action.tolist() == rows.action.tolist()
    with pytest.raises(InputError, match="Row 0 .*cannot scale"):
        own.predict_action(night, COSTS, -night.amount)


def test_an_option_that_cannot_work_is_refused(score):
    with pytest.raises(InputError, match="needs --costs"):
        score(cost_scale="x0")
    with pytest.raises(InputError, match="'region'.*--by"):
        score(by="region")

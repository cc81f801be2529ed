"""The gate `columns`: damage that costs accuracy fails a night, and other change does not."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.columns.encoding import encode_frame, learn_frame
from cautious.drift.faults import concerned_rows
from cautious.drift.night import Night
from cautious.engines.settings import Settings
from cautious.errors import GateError
from cautious.model.fitting import fit_model
from cautious.storage.models import load_model
from cautious.training.training_set import TrainingSet
from tests.storage import make_format_fixtures
from tests.support.report_nights import tally
from tests.support.texts import tickets

pytestmark = pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")


def parcels(n_rows, seed):
    """The length decides the size, and the carrier whether a parcel is sent by hand."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "length": rng.uniform(10, 100, n_rows).round(1),
            "weight": rng.lognormal(0, 0.5, n_rows).round(2),
            "carrier": rng.choice(["road", "rail", "bike"], n_rows),
            "desk": rng.choice(["a", "b", "c"], n_rows),
        }
    )
    size = np.array(["small", "medium", "large"])[np.digitize(rows.length, [40, 70])]
    return rows.assign(label=np.where(rows.carrier == "bike", "by hand", size))


def messages(n_rows, seed):
    texts, codes = tickets(n_rows, seed)
    age = np.random.default_rng(seed).integers(18, 80, n_rows)
    return pd.DataFrame({"message": texts, "age": age, "label": codes})


def claims(n_rows, seed):
    """`settled` gives the label away, and is filled in only after the decision."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=n_rows)
    settled = np.where(rng.random(n_rows) < 0.95, codes, rng.integers(3, size=n_rows))
    amount = rng.normal(100 + 5 * codes, 20).round(2)
    return pd.DataFrame(
        {"amount": amount, "settled": [f"desk {s}" for s in settled], "label": codes}
    )


def fitted(table, preset="auto"):
    schema, rows = learn_frame(table.drop(columns="label"))
    classes, codes = np.unique(table.label, return_inverse=True)
    training = TrainingSet(schema, rows, classes, codes, np.arange(len(codes)))
    return fit_model(training, Settings(preset), validate=preset == "paper")


@cache
def parcel_model():
    return fitted(parcels(400, 0))


def judged(model, night):
    found = tally(model, night, detail="sets")
    return Night.of(model, found, n_labelled=0, n_unknown_labels=0, source="", warnings=[])


def accuracy(model, night):
    answers = model.predictions(encode_frame(model.schema, night))
    return np.mean(model.classes[answers] == night.label)


@pytest.mark.parametrize(
    ("make", "spoil", "cause"),
    [
        (parcels, lambda n: n.eval("length = length / 2.54"), "'length' seems to be in another"),
        (messages, lambda n: n.drop(columns="message"), "'message' is absent or empty"),
        (claims, lambda n: n.assign(settled=None), "'settled' is absent or empty"),
    ],
)
def test_a_spoilt_night_fails_and_accepts_no_row(make, spoil, cause, client, tmp_path):
    nights = {"training": make(400, 0), "sound": make(200, 1), "spoilt": spoil(make(200, 1))}
    for name, rows in nights.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    model, out = tmp_path / "model", tmp_path / "out"
    options = {"accept_accuracy": 0.8, "column_kinds": ["message=text"] if make is messages else []}
    jobs.train(tmp_path / "training.csv", "label", model, client=client, **options)
    jobs.score(tmp_path / "sound.csv", model, out, client=client)
    assert (out / "_PASSED").exists() and pd.read_parquet(out / "predictions").accept.mean() > 0.5
    with pytest.raises(GateError, match=cause):
        jobs.score(tmp_path / "spoilt.csv", model, out, overwrite=True, client=client)
    assert not (out / "_PASSED").exists() and not pd.read_parquet(out / "predictions").accept.any()


DAMAGES = {
    "in another unit": lambda n: n.eval("length = length / 2.54"),
    "swapped with": lambda n: n.assign(length=n.weight, weight=n.length),
    "absent or empty": lambda n: n.assign(length=np.nan),
    "is 0": lambda n: n.assign(length=0),
    "far outside": lambda n: n.eval("length = length + 273"),
    "never saw": lambda n: n.assign(carrier="by " + n.carrier),
}


@pytest.mark.parametrize("n_rows", [30, 600])
@pytest.mark.parametrize("cause", DAMAGES)
def test_each_kind_of_damage_is_named_with_about_its_true_cost(cause, n_rows):
    model, night = parcel_model(), parcels(n_rows, 1)
    [fault] = judged(model, DAMAGES[cause](night)).column_faults
    assert cause in fault.text
    loss = accuracy(model, night) - accuracy(model, DAMAGES[cause](night))
    assert fault.harm == pytest.approx(loss, abs=0.1 if n_rows > 100 else 0.2)


@pytest.mark.parametrize(
    "change",
    [
        lambda n: n.eval("weight = weight * 1000"),
        lambda n: n.assign(desk=None),
        lambda n: n.assign(desk="new"),
        lambda n: n[n.label == "small"],
        lambda n: n[n.carrier == "rail"],
    ],
)
def test_an_idle_column_or_another_mix_of_rows_is_drift_and_no_fault(change):
    night = judged(parcel_model(), change(parcels(600, 1)))
    assert night.drift.drifted and not night.column_faults


def test_small_ordinary_nights_pass():
    nights = (parcels(n_rows, seed) for n_rows in (1, 3, 10, 30) for seed in range(1, 6))
    assert not any(judged(parcel_model(), night).column_faults for night in nights)


@pytest.mark.parametrize(
    ("column", "value"), [("length", np.nan), ("length", 1e4), ("carrier", "x")]
)
def test_only_the_damaged_rows_are_concerned(column, value):
    model, night = parcel_model(), parcels(600, 1)
    damaged = np.arange(600) % 5 < 2
    night.loc[damaged, column] = value
    faults = judged(model, night).column_faults
    assert (concerned_rows(model, faults, encode_frame(model.schema, night)) == damaged).all()


def test_drift_is_ranked_by_harm_and_not_by_size():
    night = parcels(600, 1).eval("weight = weight * 1000")
    night.loc[::5, "length"] = np.nan
    drift = judged(parcel_model(), night).drift
    assert drift.columns == ["length", "weight"] and "may spoil about" in drift.findings[0]


def test_customers_who_come_and_go_are_no_fault_but_a_sorted_table_excuses_nothing():
    def orders(customers):
        amounts = np.random.default_rng(0).random(len(customers))
        names = [f"customer {c}" for c in customers]
        return pd.DataFrame({"customer": names, "amount": amounts, "label": customers % 2})

    arrivals = np.arange(800) // 15 + np.random.default_rng(0).integers(2, size=800)
    night = orders(arrivals[600:] + 1)
    for customers, fails in ((arrivals[:600], False), (np.sort(arrivals[:600]), True)):
        model = fitted(orders(customers), preset="paper")
        assert bool(judged(model, night).column_faults) == fails


def test_dates_that_lost_their_time_of_day_fail():
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(10**5, size=600), "min")
    rows = pd.DataFrame({"opened": times.astype(str), "label": times.hour < 12})
    night = rows[400:].assign(opened=rows.opened.str[:10])
    [fault] = judged(fitted(rows[:400]), night).column_faults
    assert "'opened' lacks a part" in fault.text


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("1/tuned", "height", 9), ("2/tuned", "note", None)],
)
def test_models_of_earlier_formats_have_the_gate(name, column, value):
    model = load_model(Path(make_format_fixtures.__file__).parent / f"format_{name}")
    night = make_format_fixtures.make_rows(300, seed=7).rename(columns={"kind": "label"})
    assert not judged(model, night).column_faults
    spoilt = night.assign(**{column: value})
    assert accuracy(model, spoilt) < accuracy(model, night) - 0.1
    assert [fault.column for fault in judged(model, spoilt).column_faults] == [column]


def test_small_animals_are_not_large_ones_in_another_unit():
    def animals(kinds, seed):
        rng = np.random.default_rng(seed)
        weight = rng.lognormal(0, 0.8, len(kinds)) * np.where(kinds == 0, 0.3, 1)
        return pd.DataFrame(
            {"weight": weight, "pen": np.where(kinds, "a", "b"), "label": weight > 1}
        )

    model = fitted(animals(np.arange(600) % 10, 0), "paper")
    assert not judged(model, animals(np.zeros(300), 1)).column_faults
    assert judged(model, animals(np.ones(300), 1).eval("weight = weight * 0.3")).column_faults

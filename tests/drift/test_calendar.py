import numpy as np
import pandas as pd
import pytest

from .test_business_columns import remembering, verdict


def days(offsets):
    dates = pd.Timestamp("2025-01-01") + pd.to_timedelta(offsets, "D")
    parts = {"on": dates.day_name(), "name": dates.month_name(), "orderMonth": dates.month}
    amounts = np.random.default_rng(len(dates)).normal(size=len(dates))
    return pd.DataFrame(
        {**parts, "day_of_week": dates.day_of_week, "year": dates.year, "x": amounts}
    )


@pytest.mark.parametrize("n_days", [100, 365])
def test_one_day_is_no_drift_though_training_lacks_its_month(n_days):
    model = remembering(days(np.random.default_rng(0).integers(n_days, size=1200)))
    assert not verdict(model, days(np.full(400, 560))).drifted


@pytest.mark.parametrize("change", [{"orderMonth": 202607}, {"on": "Montag"}, {"on": None}])
def test_values_that_no_calendar_brings_are_drift(change):
    model = remembering(days(np.arange(1200) % 365))
    assert verdict(model, days(np.full(400, 560)).assign(**change)).columns == list(change)


def test_an_amount_per_month_is_no_calendar():
    training, night = (
        days(offsets).rename(columns={"orderMonth": "visits_per_month"})
        for offsets in (np.arange(1200) % 365, np.full(400, 560))
    )
    assert verdict(remembering(training), night).columns == ["visits_per_month"]

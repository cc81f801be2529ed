"""A training input of which only a sample is held, and the options that order or label its rows."""

import numpy as np
import pandas as pd
import pytest

from cautious.errors import InputError
from cautious.training import gathering, sampling
from cautious.training.reading import read_training

N = 6000
FRAME = pd.DataFrame(
    {
        "x": np.arange(N) + 0.5,
        "shop": np.arange(N) % 600,
        "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(N) // 10, "D"),
        "label": np.where(np.arange(N) == 17, "rare", np.where(np.arange(N) < N / 2, "a", "b")),
    }
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MIN_HELD_ROWS", 500)
    monkeypatch.setattr(sampling, "MAX_HELD_ROWS", 500)
    FRAME[:2000].to_csv(tmp_path / "a.csv", index=False)
    FRAME[2000:].to_parquet(tmp_path / "b.parquet", row_group_size=700)
    return tmp_path


def held_and_rest(data):
    shards = [batch for shard in range(3) for batch in data.remainder.read(shard, 3)]
    rest = np.concatenate([batch.values[:, 0] for batch in shards]).astype(int)
    codes = np.concatenate([batch.codes for batch in shards])
    assert data.classes[codes].tolist() == FRAME["label"][rest].tolist()
    assert len(set(rest)) == len(rest)
    return data.row_ids, rest


@pytest.mark.parametrize("options", [{}, {"group": "shop"}, {"time": "day"}], ids=str)
def test_every_row_is_held_or_in_one_shard(folder, options):
    data = read_training(folder, "label", hold_all=False, **options)
    held, rest = held_and_rest(data)
    assert 450 < len(held) < 650 and data.classes.tolist() == ["a", "b", "rare"]
    assert {*held, *rest} == set(range(N)) and len(held) + data.remainder.n_rows == N
    # But for the first few rows of each class, which are always held
    only_held = np.setdiff1d(held, rest)
    if "group" in options:
        assert not set(FRAME["shop"][only_held]) & set(FRAME["shop"][rest])
    elif "time" in options:
        assert FRAME["day"][rest].max() < FRAME["day"][only_held].min()
    else:
        assert abs(only_held.mean() - N / 2) < 250


def test_a_few_huge_groups_are_thinned_and_leave_no_remainder(folder):
    data = read_training(folder, "label", group="day", drop=["shop"], hold_all=False)
    assert data.remainder is not None
    FRAME.assign(shop=FRAME["shop"] % 4).to_parquet(folder / "c.pq")
    data = read_training(folder / "c.pq", "label", group="shop", hold_all=False)
    assert data.remainder is None and len(data.codes) < 650 and len(set(data.groups)) == 4
    assert f"Left out {N - len(data.codes):,} rows: the groups" in " ".join(data.warnings)


def test_no_row_of_a_few_huge_days_is_lost(folder):
    FRAME.assign(day=np.arange(N) // 300).to_parquet(folder / "c.pq")
    data = read_training(folder / "c.pq", "label", time="day", hold_all=False)
    held, rest = held_and_rest(data)
    assert {*held, *rest} == set(range(N)) and len(held) + data.remainder.n_rows == N
    batch = next(data.remainder.read(0, 1))
    np.testing.assert_array_equal(batch.times, batch.values[:, 0] // 300)


def test_the_order_of_day_and_month_is_learnt_once_for_all_files(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "held_rows", lambda width: 400)
    days = pd.date_range("2026-01-01", "2026-03-09").repeat(10)
    rows = pd.DataFrame({"x": np.arange(680) + 0.5, "day": days.strftime("%d/%m/%Y")})
    rows["label"] = np.arange(680) % 2
    # Neither the first file nor the last shows the order, and each is a batch of its own.
    rows[:90].to_parquet(tmp_path / "a.parquet")
    rows[90:590].to_csv(tmp_path / "b.csv", index=False)
    rows[590:].to_parquet(tmp_path / "c.parquet")
    data = read_training(tmp_path, "label", time="day", hold_all=False)
    assert set(range(300, 680)) <= set(data.row_ids)
    np.testing.assert_array_equal(data.times, days[data.row_ids].as_unit("s").astype("int64"))


@pytest.mark.parametrize(
    ("arrange", "time"),
    [
        (lambda rows: rows, "day"),
        (lambda rows: rows[::-1], "day"),
        (lambda rows: rows.sample(frac=1, random_state=0), None),
        (lambda rows: rows.drop(columns="day"), None),  # A number that rises is no date.
    ],
)
def test_a_date_that_the_rows_are_in_order_of_is_their_time(tmp_path, arrange, time):
    arrange(FRAME[::10]).to_csv(tmp_path / "rows.csv", index=False)
    data = read_training(tmp_path / "rows.csv", "label", texts=True)
    assert data.time == time and (data.times is None) == (time is None)
    assert any("serves as --time" in note for note in data.warnings) == (time is not None)


def test_a_count_of_time_is_no_feature_and_nonsense_is_refused(folder):
    data = read_training(folder, "label", time="x", texts=True)
    assert [column.name for column in data.schema.columns] == ["shop", "day"]
    np.testing.assert_array_equal(data.times, FRAME["x"])
    FRAME.assign(when="soon").to_parquet(folder / "c.pq")
    with pytest.raises(InputError, match="'when' cannot put the rows in order"):
        read_training(folder / "c.pq", "label", time="when")

"""A scheduled night with no marker named starts only on input that looks finished."""

from types import SimpleNamespace

import pytest

from cautious.errors import InputError
from cautious.jobs import waiting
from cautious.jobs.options.score import ScoreOptions

DAY = "2026-12-02"


@pytest.fixture
def wait(tmp_path, monkeypatch):
    """Wait by a made-up clock, on which `files` appear at their seconds. Gives the time taken."""

    def wait(data, files):
        now = 0.0

        def sleep(seconds):
            nonlocal now
            now += seconds
            for name in [name for name, due in files.items() if due <= now]:
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text("x\n1\n")
                del files[name]

        sleep(0)
        monkeypatch.setattr(waiting, "time", SimpleNamespace(monotonic=lambda: now, sleep=sleep))
        given = {"data": tmp_path / data, "model": "m", "out": "o", "day": DAY, "wait_minutes": 20}
        waiting.await_delivery(ScoreOptions.parse(given))
        return now

    return wait


def test_it_waits_for_the_input_to_come_and_to_stop_changing(wait):
    parts = {f"{DAY}/{part}.csv": 300 + 40 * part for part in range(5)}
    assert 460 + waiting.QUIET_SECONDS <= wait("{day}", parts) < 490 + waiting.QUIET_SECONDS


def test_it_waits_for_a_marker_if_an_earlier_day_had_one(wait):
    files = {"2026-11-30/_SUCCESS": 0, f"{DAY}/a.csv": 0, f"{DAY}/_SUCCESS": 900}
    assert 900 <= wait("{day}", files) <= 910


def test_a_marker_that_all_days_share_says_nothing(wait):
    files = {"in/_SUCCESS": 0, "in/2026-12-01.csv": 0, f"in/{DAY}.csv": 0}
    assert wait("in/{day}.csv", files) >= waiting.QUIET_SECONDS


def test_input_that_never_comes_fails(wait):
    with pytest.raises(InputError, match="did not appear"):
        wait("{day}", {})

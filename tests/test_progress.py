from contextlib import contextmanager
from itertools import accumulate

from cautious import progress as reports
from cautious.progress import Supervisor, in_turn, one_bar, part, progress, supervised_by


class Bars(Supervisor):
    def __init__(self):
        self.bars = []

    @contextmanager
    def progress(self, title, total):
        self.bars.append((title, total, amounts := []))
        yield amounts.append


def work(n_tasks):
    with progress("some tasks", n_tasks) as advance:
        for _ in range(n_tasks):
            advance(1)


def test_parts_share_one_bar_and_an_idle_one_gives_up_its_share():
    with supervised_by(seen := Bars()), one_bar("Training"):
        for n_tasks in in_turn([0, 1, 1], share=0.4):
            work(n_tasks)
        with part(1, n_stretches=1):
            work(3)
    ((title, total, amounts),) = seen.bars
    assert (title, total) == ("Training", 100)
    assert sorted(set(accumulate(amounts))) == [10, 20, 30, 40, 60, 80, 100]


def test_a_log_line_gives_the_time_left(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(reports.time, "monotonic", lambda: now[0])
    with caplog.at_level("INFO", "cautious"), progress("Training", 100) as advance:
        now[0] = 30.0
        advance(25)
    assert caplog.messages == ["Training: 25 of 100 (25%), about 0:01:30 left"]

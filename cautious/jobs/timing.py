"""The times that a scoring run records in its manifest."""

import datetime
import time
from collections.abc import Callable

from ..progress import Arguments, Result, step
from ..storage.manifest import Timings


class TimedSteps:
    def __init__(self) -> None:
        self._began = datetime.datetime.now(datetime.UTC)
        self._seconds: dict[str, float] = {}

    def run(
        self,
        name: str,
        function: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        started = time.monotonic()
        result = step(name, function, *args, **kwargs)
        self._seconds[name] = time.monotonic() - started
        return result

    def timings(self, n_computed: int) -> Timings:
        """`n_computed` rows were scored in the step "compute", and not by an earlier run."""
        total = datetime.datetime.now(datetime.UTC) - self._began
        return Timings(
            began=self._began.isoformat(timespec="seconds"),
            total_seconds=round(total.total_seconds(), 3),
            step_seconds={name: round(value, 3) for name, value in self._seconds.items()},
            rows_per_second=round(n_computed / self._seconds["compute"], 1),
        )

"""The nights of a backtest, through the real `train`, `score` and `report`."""

import datetime
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..cluster.connection import Cluster
from ..columns.labels import class_codes, has_label
from ..columns.numbers import decimal_mark
from ..evaluation.policies import FROZEN, RETRAINED, ReplayedNight
from ..evaluation.timeline import KEY, PAST, Period, Timeline
from ..io.locations import Location
from ..nights.measures import NightMeasures
from ..nights.summaries import summary_row
from ..nights.totals import Totals, strata_of
from ..storage.finished import FinishedResult
from ..storage.labelled import has_late_labels
from ..storage.workspace import Workspace
from .labelling import report
from .options.backtest import BacktestOptions
from .options.base import Keywords
from .quiet import quietly
from .scoring import score
from .training import train

# A table may have many nights to a day, or no dates at all, so the nights get days of their own.
_DAY_BEFORE = datetime.date(2000, 1, 1)


@dataclass(frozen=True)
class Replay:
    """Call `night` in order. Each step leaves a note, so a second replay repeats none of them."""

    options: BacktestOptions
    timeline: Timeline
    periods: list[Period]
    work: Workspace
    cluster: Cluster

    def model(self, night: int) -> str:
        """The id of the version that is trained before this night, on the labels come by then."""
        return self.work.once(f"model-{night}", str, lambda: self._train(night))

    def night(self, night: int, policy: str) -> ReplayedNight:
        note = f"figures/{policy}-{night}.json"
        return self.work.once(note, ReplayedNight, lambda: self._score(night, policy))

    def _train(self, night: int) -> str:
        training, data = self.options.training, self.timeline.rows(PAST)
        dropped = [*training.drop, *filter(None, [training.id])]
        keywords = dict(training) | {"id": KEY, "drop": dropped, "no_held_out": True}
        if night > 1:
            if not any(has_late_labels(self._out(n, RETRAINED)) for n in range(1, night)):
                return self.model(1)
            data = self.timeline.all_rows
            keywords |= {"labels": str(self.work.note(RETRAINED)), "on": KEY}
        with quietly(tell_warnings=night == 1):
            arguments = str(data), self.options.label, str(self.work.note("model"))
            return train(*arguments, no_promote=True, **keywords, **self._workers())["model_id"]

    def _score(self, night: int, policy: str) -> ReplayedNight:
        since = (night - 1) % self.options.retrain_every
        arrived = night - 1 - self.options.label_delay
        n_labels = self._join(arrived, policy) if arrived > PAST and policy != FROZEN else 0
        model_id = self.model(night - since if policy == RETRAINED else 1)
        out = self._out(night, policy)
        with quietly():
            score(
                str(self.timeline.rows(night)),
                str(self.work.note("model")),
                str(out),
                model_id=model_id,
                day=_DAY_BEFORE + datetime.timedelta(night),
                detail="sets",
                audit=self.options.audit,
                no_follow=policy == FROZEN,
                no_gate=["max_rejected"],
                **self._workers(),
            )
        result = FinishedResult(out)
        predictions = pa.concat_tables(result.read("predictions"))
        truth = self.timeline.labels(night)
        codes = [_codes(table, result) for table in truth]
        keys = pa.chunked_array([chunk for table in truth for chunk in table[KEY].chunks])
        at = pc.index_in(predictions[KEY], keys).to_numpy()
        totals = Totals.of(predictions, np.concatenate(codes)[at], result.classes, None)
        summary, measures = summary_row(totals.counts, 0), NightMeasures.of(totals, None)
        return ReplayedNight.model_validate(
            summary
            | measures.model_dump()
            | {
                "night": night,
                "policy": policy,
                "n_labels_used": n_labels,
                "n_for_people": len(self._for_people(predictions)),
                "first_time": self.periods[night - 1].first,
                "last_time": self.periods[night - 1].last,
                "model_id": model_id,
            }
        )

    def _join(self, night: int, policy: str) -> int:
        """Give a night the labels that people would have given it. Returns their number."""
        out = self._out(night, policy)
        result, folder = FinishedResult(out), self.work.note(f"given/{policy}-{night}")
        seen = self._for_people(pa.concat_tables(result.read("predictions")))
        n_labels, knows_any = 0, False
        for number, table in enumerate(self.timeline.labels(night)):
            given = table.filter(pc.is_in(table[KEY], seen).to_numpy() & has_label(table[1]))
            (folder / f"{number}.parquet").write_table(given)
            n_labels += len(given)
            knows_any |= bool((_codes(given, result) >= 0).any())
        # `report` takes labels that are all unknown for misspelt ones.
        if knows_any and not has_late_labels(out):
            with quietly():
                report(str(out), labels=str(folder), on=KEY)
        return n_labels

    def _for_people(self, predictions: pa.Table) -> pa.ChunkedArray:
        """The keys of the rows that get a label. With no promise and no audit, all do."""
        if self.options.audit is None and self.options.training.accept_accuracy is None:
            return predictions[KEY]
        through, audit = strata_of(predictions)
        return predictions[KEY].filter(~through | audit)

    def _out(self, night: int, policy: str) -> Location:
        return self.work.note(f"{policy}/{_DAY_BEFORE + datetime.timedelta(night)}")

    def _workers(self) -> Keywords:
        """With no cluster asked for, each job starts its own only if that pays."""
        is_asked = any(choice is not None for choice in dict(self.options.cluster).values())
        return {"client": self.cluster.client()} if is_asked else {}


def _codes(labels: pa.Table, result: FinishedResult) -> np.ndarray:
    mark, class_table = decimal_mark(labels.field(1)), result.night.facts.class_table
    return class_codes(labels[1], result.classes, mark, class_table)

"""The nights before a given one, with the labels that they have by now."""

import datetime
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from heapq import merge
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.labels import class_codes
from ..decisions.audit import THROUGH, Checked
from ..decisions.following import N_NIGHTS, N_RECENT
from ..decisions.past_nights import PastNight
from ..errors import InputError
from ..io.locations import Location
from ..metrics import UNKNOWN
from ..nights.measures import NightMeasures
from ..nights.record import NightRecord, in_order
from ..nights.totals import Totals
from ..progress import warn
from ..storage.finished import FinishedResult
from ..storage.formats import damaged
from ..storage.history import read_record
from ..storage.labelled import LABELLED, LABELLED_ROWS
from ..storage.manifest import (
    Followed,
    ScoringChoices,
    ScoringManifest,
    peek_scoring_manifest,
)
from ..storage.past_nights import SAMPLE_FILE, read_sample
from ..storage.result_folders import day_in, result_folders
from ..storage.results import MANIFEST, SUCCESS
from ..storage.verdicts import read_verdict

MAX_DAYS_BACK = 180  # of those that have a result, since labels may take months
N_LOOKED_BACK = 13  # with tonight, two weeks
_DAYS_OFF = 7  # A path may hold the day of the run, and not that of the rows.


@dataclass(frozen=True)
class EarlierNight:
    folder: Location
    manifest: ScoringManifest
    sample: PastNight


@dataclass(frozen=True)
class EarlierNights:
    """Those of earlier days under `root`, or else beside `out`.

    Folders that have their day in their path are opened newest first and only as far as needed,
    so the years behind a night cost it nothing. A damaged one is named and passed over.
    """

    out: Location
    day: datetime.date | None  # With none, no night is earlier.
    root: Location | None
    class_table: ClassTable = NO_TABLE  # tonight's, by which their labels are matched again
    damaged: dict[str, str] = field(default_factory=dict)  # the cause, by folder

    @classmethod
    def before(
        cls, out: Location, choices: ScoringChoices, class_table: ClassTable = NO_TABLE
    ) -> Self:
        root = Location.parse(choices.follow) if choices.follow else None
        return cls(out, choices.day, root, class_table)

    def measure(
        self, totals: Totals, model_id: str, promise: float | None, followed: Followed | None
    ) -> NightMeasures:
        """The night's measures, with its promise checked on earlier nights too if need be.

        Those say nothing of a night with no labels of its own that has mended its threshold since.
        """
        has_moved = followed is not None and followed.lesson.threshold is not None
        pools = totals.strata.checked(THROUGH).n_labels or not has_moved
        return NightMeasures.of(totals, promise, self._checks(model_id, promise) if pools else ())

    def to_learn_from(self, model_id: str, versions: Collection[str]) -> list[EarlierNight]:
        """The latest nights of these versions, and further back those with labels."""
        nights: list[EarlierNight] = []
        n_labelled = 0
        for folder, manifest in self._scored_by(versions):
            if len(nights) >= N_RECENT and not _has_labels(folder, manifest):
                continue
            if sample := self._sample(folder, manifest):
                sample = replace(sample, is_own=manifest.model_id == model_id)
                nights.append(EarlierNight(folder, manifest, sample))
                if (n_labelled := n_labelled + bool(sample.n_labels)) == N_NIGHTS:
                    break
        return nights

    def _checks(self, model_id: str, promise: float | None) -> Iterator[Checked]:
        """The labels of the accepted rows, for each night with this version and promise."""
        for folder, manifest in self._scored_by([model_id]):
            sample = self._sample(folder, manifest) if _has_labels(folder, manifest) else None
            is_alike = sample is not None and sample.promise == promise
            yield sample.strata.checked(THROUGH) if sample and is_alike else Checked()

    def latest(self, model: str, model_id: str) -> list[NightRecord]:
        """The nights that a page looks back on, of this version or this model folder, in order."""

        def read(night: tuple[Location, ScoringManifest]) -> NightRecord | None:
            with suppress(InputError, PermissionError):  # `history` names those
                return read_record(*night) if (night[0] / SUCCESS).exists() else None
            return None

        own = (n for n in self._nights() if n[1].model == model or n[1].model_id == model_id)
        with ThreadPoolExecutor(N_LOOKED_BACK) as pool:  # each request to a store waits
            return in_order(list(filter(None, pool.map(read, islice(own, N_LOOKED_BACK)))))

    def _scored_by(self, versions: Collection[str]) -> Iterator[tuple[Location, ScoringManifest]]:
        return (night for night in self._nights() if night[1].model_id in versions)

    def _nights(self) -> Iterator[tuple[Location, ScoringManifest]]:
        if (tonight := self.day) is None:
            return iter(())
        root, depth = (self.root, 32) if self.root else self._beside_out(tonight)

        def shown_day(folder: Location) -> datetime.date | None:
            found = day_in(folder.path.removeprefix(root.path))
            return found and found[0]

        days: dict[datetime.date, list[Location]] = {}
        undated = []
        for folder in [] if root.is_file() else result_folders(root, depth, shown_day):
            if day := shown_day(folder):
                days.setdefault(day, []).append(folder)
            else:
                undated += self._opened(folder)
        newest = max(tonight, shown_day(self.out) or tonight)
        dated = (
            night
            for day in islice(sorted((d for d in days if d <= newest), reverse=True), MAX_DAYS_BACK)
            for top in days[day]
            for folder in result_folders(top, depth - top.path[len(root.path) :].count("/"))
            for night in self._opened(folder)
        )
        undated.sort(key=_day_of, reverse=True)
        return merge(dated, undated, key=_day_of, reverse=True)

    def _beside_out(self, day: datetime.date) -> tuple[Location, int]:
        """The folder above the day in the path, or else above `out`, and how deep `out` lies."""
        path, found = self.out.path, day_in(self.out.path)
        if not found or abs((found[0] - day).days) > _DAYS_OFF:
            return self.out.parent, 1
        root = self.out.at(path[: path.rfind("/", 0, found[1])] or "/")
        return root, path[len(root.path) :].strip("/").count("/") + 1

    def _opened(self, folder: Location) -> list[tuple[Location, ScoringManifest]]:
        """The night, unless the folder holds none of an earlier day."""
        if folder == self.out or not (folder / MANIFEST).exists():
            return []
        try:
            if (manifest := peek_scoring_manifest(folder)) is None:
                return []
        except (InputError, PermissionError) as error:
            self._pass_over(folder, error)
            return []
        day = manifest.options.day
        return [(folder, manifest)] if day and self.day and day < self.day else []

    def _sample(self, folder: Location, manifest: ScoringManifest) -> PastNight | None:
        """None for a night that teaches nothing: one of an earlier release, or with bad columns."""
        if SAMPLE_FILE not in manifest.files:
            return None
        try:
            if not (folder / SUCCESS).exists():
                raise InputError(f"It has no {SUCCESS}.")
            if any(gate.gate == "columns" for gate in read_verdict(folder).failed):
                return None
            if not (folder / LABELLED).exists():
                return self._renamed(folder, read_sample(folder / SAMPLE_FILE))
            _check_labels(folder / LABELLED_ROWS)
            return self._renamed(folder, read_sample(folder / LABELLED / SAMPLE_FILE))
        except (InputError, PermissionError) as error:
            self._pass_over(folder, error)
            return None

    def _renamed(self, folder: Location, sample: PastNight) -> PastNight:
        """A rename is often noticed only after some nights' labels were joined."""
        if not self.class_table.has_renames:
            return sample
        result = FinishedResult(folder)
        unknown = sample.rows["row_id"][sample.rows["label"] == UNKNOWN]
        for rows in _labels_of(result) if len(unknown) else ():
            rows = rows.filter(pc.field("row_id").isin(unknown))
            codes = class_codes(rows.column(1), result.classes, None, self.class_table)
            sample = sample.labelled(rows["row_id"].to_numpy(), np.where(codes < 0, UNKNOWN, codes))
        return sample.merged(self.class_table.heirs(result.classes))

    def _pass_over(self, folder: Location, error: Exception) -> None:
        if str(folder) not in self.damaged:
            self.damaged[str(folder)] = f"The night in {folder} is passed over. {error}"
            warn(self.damaged[str(folder)])


def _labels_of(result: FinishedResult) -> Iterator[pa.Table]:
    """Row ids with labels: those that came with the night, and then the late ones, which win."""
    if own := result.label and result.column(result.label):
        yield from result.read("predictions", ["row_id", own])
    if (result.out / LABELLED_ROWS).exists():
        yield (result.out / LABELLED_ROWS).read_table(["row_id", "label"])


def _day_of(night: tuple[Location, ScoringManifest]) -> datetime.date:
    return night[1].options.day or datetime.date.min


def _has_labels(folder: Location, manifest: ScoringManifest) -> bool:
    return manifest.summary["n_labelled"] > 0 or (folder / LABELLED).exists()


def _check_labels(file: Location) -> None:
    """What a night learns from must be there to be looked up."""
    with suppress(FileNotFoundError, pa.ArrowInvalid), file.open() as source:
        pq.read_metadata(source)
        return
    raise damaged(file, "it is not the table that was written", "Join the labels again.")

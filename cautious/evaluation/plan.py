"""What an evaluation compares, on which data sets, and with which folds."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from glob import has_magic
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..engines.settings import Settings
from ..errors import InputError
from ..io.locations import Location
from ..model.fitting import Promises, check_class_count
from ..training.folds import assign_folds
from ..training.reading import TrainingData
from ..training.splitting import latest_first, units_of
from .rivals import standard_rivals

OWN_METHODS = ("preorder", "vote", "nondet")

_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst|lz4|zip)$", re.IGNORECASE)


@dataclass(frozen=True)
class Protocol:
    """What each fold of an evaluation fits, and how the folds are cut."""

    settings: Settings
    promises: Promises
    folds: int
    repeats: int
    rivals: dict[str, BaseEstimator]
    group: str | None

    def __post_init__(self) -> None:
        for option, value, least in (("--folds", self.folds, 2), ("--repeats", self.repeats, 1)):
            if not isinstance(value, int) or value < least:
                raise InputError(f"{option} takes a whole number from {least}, not {value!r}.")

    @property
    def methods(self) -> list[str]:
        return [*OWN_METHODS, *self.rivals]

    @property
    def stratified(self) -> bool:
        return not self.settings.traits.is_published

    def check(self, rows: TrainingData, source: Location) -> None:
        """Refuse a data set that cannot be cut into these folds."""
        try:
            check_class_count(rows.classes)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        n_units = len(np.unique(rows.groups))
        if not self.settings.traits.is_published:
            n_units = int(units_of(rows).max()) + 1
        n_units -= rows.times is not None  # The first fold needs a past.
        if n_units < self.folds:
            units = "labelled rows" if self.group is None else f"groups in column '{self.group}'"
            remedy = f"Give --folds {n_units} or fewer." if n_units > 1 else "Leave out --group."
            raise InputError(
                f"{source}: {self.folds} folds need at least as many {units}, and it has "
                f"{n_units}. {remedy}"
            )

    def split(self, rows: TrainingData, repeat: int, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the rows that one fold tests on, and of those that it trains on.

        With times, the later half of the rows is cut into folds, and each trains on its past.
        """
        # The paper's own folds part copies, and its published scores need that.
        units = rows.groups if self.settings.traits.is_published else units_of(rows)
        if rows.times is not None:
            ages = np.argsort(latest_first(units, rows.times))[units]
            folds = self.folds - 1 - ages * min(2 * self.folds, ages.max() + 1) // (ages.max() + 1)
            return folds == fold, folds < fold
        seed = int(
            np.random.SeedSequence([self.settings.random_state, repeat]).generate_state(1)[0]
        )
        strata = rows.codes if self.stratified else np.zeros_like(rows.codes)
        is_plain = self.group is None and units.max() + 1 == len(units)
        tested = assign_folds(strata, None if is_plain else units, self.folds, seed) == fold
        return tested, ~tested


def named_sources(data: Any) -> dict[str, Location]:
    """Each data set under its stem, or a longer name where several share that."""
    addresses = [data] if isinstance(data, (str, os.PathLike)) else list(data)
    sources = [Location.parse(address) for address in addresses]
    if not sources:
        raise InputError("There is no data set to evaluate. Give at least one.")
    source, count = Counter(sources).most_common(1)[0]
    if count > 1:
        raise InputError(f"{source} is given {count} times. Give each data set once.")
    choices = [_possible_names(source) for source in sources]
    uses = Counter(name for names in choices for name in set(names))
    return {
        next((name for name in names if uses[name] == 1), str(source)): source
        for names, source in zip(choices, sources, strict=True)
    }


def _possible_names(source: Location) -> list[str]:
    """From the shortest."""
    steps = source.path.strip("/").split("/")
    stem = os.path.splitext(_COMPRESSION.sub("", steps[-1]))[0]
    if has_magic(source.path) and not source.exists():
        stem = next((step for step in reversed(steps) if not has_magic(step)), stem)
    longer = ("/".join([*steps[-depth:-1], stem]) for depth in range(2, len(steps) + 1))
    return [stem, steps[-1], *longer]


def named_rivals(rivals: Any, seed: int) -> dict[str, BaseEstimator]:
    """Unfitted copies by name, from True, a classifier, a list of them, or a dict."""
    if rivals is None or isinstance(rivals, bool):
        return standard_rivals(seed) if rivals else {}
    if not isinstance(rivals, Mapping):
        is_one = hasattr(rivals, "fit") or isinstance(rivals, str)
        rivals = _by_class_name(rivals if isinstance(rivals, Iterable) and not is_one else [rivals])
    for name, rival in rivals.items():
        if not isinstance(name, str) or name in OWN_METHODS:
            raise InputError(f"A rival cannot be called {name!r}. Give it another name, as text.")
        if isinstance(rival, type) or not (
            hasattr(rival, "fit") and hasattr(rival, "predict_proba")
        ):
            raise InputError(
                f"The rival {rival!r} lacks fit or predict_proba. Give a classifier such as "
                "GaussianNB(), or wrap it in scikit-learn's CalibratedClassifierCV."
            )
    return {name: _seeded(clone(rival, safe=False), seed) for name, rival in rivals.items()}


def _by_class_name(rivals: Iterable[Any]) -> dict[str, BaseEstimator]:
    named, uses = {}, Counter[str]()
    for rival in rivals:
        name = type(rival.steps[-1][1] if hasattr(rival, "steps") else rival).__name__
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name}_{uses[name]}"] = rival
    return named


def _seeded(rival: Any, seed: int) -> Any:
    """Fill in any seed that was left open, so that a resumed run equals a clean one."""
    parameters = rival.get_params() if hasattr(rival, "get_params") else {}
    seeds = {
        name: seed
        for name, value in parameters.items()
        if name.split("__")[-1] == "random_state" and value is None
    }
    return rival.set_params(**seeds) if seeds else rival

"""What an evaluation compares, on which data sets, and with which folds."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from ..cluster import tokenize
from ..errors import InputError
from ..features.folds import assign_folds
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.training import TrainingData, read_training
from ..model.fitting import check_class_count
from ..model.settings import Settings
from .rivals import standard_rivals

OWN_METHODS = ("preorder", "vote", "nondet")

_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst|lz4|zip)$", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Protocol:
    """All that shapes an evaluation, besides its input."""

    label: str
    id: str | None
    drop: tuple[str, ...]
    group: str | None
    text: TextOptions
    settings: Settings
    conformal: float | None
    per_class: bool
    folds: int
    repeats: int
    rivals: dict[str, Any]

    def __post_init__(self) -> None:
        for option, value, least in (("--folds", self.folds, 2), ("--repeats", self.repeats, 1)):
            if not isinstance(value, int) or value < least:
                raise InputError(f"{option} takes a whole number from {least}, not {value!r}.")

    @property
    def methods(self) -> list[str]:
        return [*OWN_METHODS, *self.rivals]

    @property
    def stratified(self) -> bool:
        return self.settings.preset != "paper"

    def to_json(self) -> dict[str, Any]:
        """A rival appears as a hash, so that a changed one makes another run."""
        return vars(self) | {
            "drop": list(self.drop),
            "text": asdict(self.text),
            "settings": asdict(self.settings),
            "rivals": [[name, tokenize(rival)] for name, rival in self.rivals.items()],
            "stratified": self.stratified,
        }

    def read(self, source: Location) -> TrainingData:
        """One data set, if it can be cut into these folds."""
        rows = read_training(source, self.label, self.id, self.drop, self.group, self.text)
        try:
            check_class_count(rows.classes)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        n_units = len(rows.codes) if rows.groups is None else len(np.unique(rows.groups))
        if n_units < self.folds:
            units = "labelled rows" if rows.groups is None else f"groups in column '{self.group}'"
            remedy = f"Give --folds {n_units} or fewer." if n_units > 1 else "Leave out --group."
            raise InputError(
                f"{source}: {self.folds} folds need at least as many {units}, and it has "
                f"{n_units}. {remedy}"
            )
        return rows

    def test_rows(self, rows: TrainingData, repeat: int, fold: int) -> np.ndarray:
        """A mask of the rows that one fold tests on."""
        seed = int(
            np.random.SeedSequence([self.settings.random_state, repeat]).generate_state(1)[0]
        )
        strata = rows.codes if self.stratified else np.zeros_like(rows.codes)
        return assign_folds(strata, rows.groups, self.folds, seed) == fold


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
    if _WILDCARD.search(source.path) and not source.exists():
        stem = next((step for step in reversed(steps) if not _WILDCARD.search(step)), stem)
    longer = ("/".join([*steps[-depth:-1], stem]) for depth in range(2, len(steps) + 1))
    return [stem, steps[-1], *longer]


def named_rivals(rivals: Any, seed: int) -> dict[str, Any]:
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


def _by_class_name(rivals: Iterable[Any]) -> dict[str, Any]:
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

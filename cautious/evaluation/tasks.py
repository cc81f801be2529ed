"""What the workers do for `evaluate`. Each fold leaves its predictions and its sums as notes."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from ..decisions.decisions import class_lists
from ..errors import CautiousWarning, InputError
from ..io.locations import Location
from ..metrics import holds_truth
from ..storage.workspace import Workspace
from ..training.reading import TrainingData
from .methods import Answers, answer_fold
from .plan import Protocol

FOLD_NOTES = "folds"
_PREDICTIONS = pa.schema(
    {
        "dataset": pa.string(),
        "method": pa.string(),
        "repeat": pa.int64(),
        "fold": pa.int64(),
        "row_id": pa.int64(),
        "label": pa.string(),
        "prediction_set": pa.list_(pa.string()),
    }
)


class FoldKey(NamedTuple):
    dataset: int
    repeat: int
    fold: int

    def note(self, work: Workspace, suffix: str = "json") -> Location:
        return work.note(f"{FOLD_NOTES}/{self.dataset}-{self.repeat}-{self.fold}.{suffix}")


class FoldNote(BaseModel):
    """What one fold came to. Each list of floats is a `count_outcomes`."""

    methods: dict[str, list[float]]
    conformal: list[float] | None
    accepted: tuple[float, float] | None = None  # how many rows, and how many of them are right
    curve: dict[str, list[float]]  # by caution
    contrasts: dict[str, dict[str, int]]
    warnings: list[str]


@dataclass(frozen=True)
class Experiment:
    """What each worker gets once."""

    protocol: Protocol
    names: list[str]
    datasets: list[TrainingData]
    work: Workspace

    def keys(self, dataset: int) -> list[FoldKey]:
        repeats, folds = range(self.protocol.repeats), range(self.protocol.folds)
        return [FoldKey(dataset, repeat, fold) for repeat in repeats for fold in folds]

    def notes(self, dataset: int) -> dict[FoldKey, FoldNote]:
        return {
            key: FoldNote.model_validate_json(key.note(self.work).read_bytes())
            for key in self.keys(dataset)
        }


def run_fold(experiment: Experiment, key: FoldKey) -> None:
    """Fit and test every method on one fold. The JSON note comes last, and marks it as done."""
    rows, name = experiment.datasets[key.dataset], experiment.names[key.dataset]
    tested, trained = experiment.protocol.split(rows, key.repeat, key.fold)
    training, queries = rows.split(trained, tested)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CautiousWarning)
        try:
            found = answer_fold(training, queries, experiment.protocol, with_curve=key.repeat == 0)
        except InputError as error:
            raise InputError(f"{name}, repeat {key.repeat}, fold {key.fold}: {error}") from error
    labels, known = _as_text(rows.classes).take(rows.codes[tested]), _as_text(training.classes)
    tables = [
        _predictions(
            (name, method, key.repeat, key.fold),
            rows.row_ids[tested],
            labels,
            class_lists(answers.sets, answers.probabilities, known),
        )
        for method, answers in found.by_method.items()
    ]
    key.note(experiment.work, "parquet").write_table(pa.concat_tables(tables))
    note = FoldNote(
        methods={method: one.counts(queries) for method, one in found.by_method.items()},
        conformal=found.conformal.counts(queries) if found.conformal else None,
        accepted=found.accepted,
        curve=found.curve,
        contrasts=_contrasts(found.by_method, queries.codes),
        warnings=[str(w.message) for w in caught if issubclass(w.category, CautiousWarning)][:3],
    )
    key.note(experiment.work).write_bytes(note.model_dump_json().encode())


def gather_predictions(work: Workspace, item: tuple[str, list[FoldKey]]) -> None:
    """Join the predictions of these folds into one file of the result, a fold at a time."""
    name, keys = item
    with work.staged(name).writing() as sink, pq.ParquetWriter(sink, _PREDICTIONS) as writer:
        for key in keys:
            writer.write_table(key.note(work, "parquet").read_table().cast(_PREDICTIONS))


def _as_text(classes: np.ndarray) -> pa.Array:
    return pa.array([str(label) for label in classes.tolist()], pa.string())


def _predictions(stamp: tuple[Any, ...], row_ids: np.ndarray, *columns: pa.Array) -> pa.Table:
    repeated = [pa.repeat(value, len(row_ids)) for value in stamp]
    return pa.table([*repeated, row_ids, *columns], schema=_PREDICTIONS)


def _contrasts(answers: dict[str, Answers], truth: np.ndarray) -> dict[str, dict[str, int]]:
    """The sums behind the paper's scatter plots: over the rows where a method lists several."""
    sizes = {method: answers[method].sets.sum(axis=1) for method in ("preorder", "nondet")}
    either = (sizes["preorder"] > 1) | (sizes["nondet"] > 1)
    vote_right = holds_truth(truth, answers["vote"].sets)
    return {
        method: {
            "n_several": int((size > 1).sum()),
            "n_either": int(either.sum()),
            "n_covered": int(holds_truth(truth, answers[method].sets)[size > 1].sum()),
            "n_vote_right": int(vote_right[size > 1].sum()),
            "n_listed": int(size[size > 1].sum()),
        }
        for method, size in sizes.items()
    }

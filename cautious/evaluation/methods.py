"""Every method's answers on the test rows of one fold, having seen only its training rows."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..columns.rows import Rows
from ..decisions.decisions import most_probable_member
from ..engines.paper.scaling import Scaling
from ..errors import InputError
from ..estimators.baselines import nondet_sets, vote_strengths, vote_winners
from ..metrics import CONFIDENT, class_codes, count_outcomes, expected_utility_sets
from ..model.fitted import Model
from ..model.fitting import Promises, fit_model
from ..training.reading import TrainingData
from ..training.training_set import TrainingSet
from .plan import Protocol

_CAUTIONS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)
_MAX_CURVE_ROWS = 5_000


class Answers(NamedTuple):
    """Classes are positions in `Fold.classes`."""

    sets: np.ndarray  # bool (n, M)
    probabilities: np.ndarray  # (n, M)
    reason: np.ndarray | None = None

    def counts(self, truth: np.ndarray) -> list[float]:
        prediction = most_probable_member(self.sets, self.probabilities)
        return count_outcomes(truth, prediction, self.sets, self.reason).tolist()


@dataclass
class Fold:
    """The training rows have their own classes. The truth is UNKNOWN for any other."""

    training: TrainingSet
    queries: Rows
    truth: np.ndarray

    @property
    def classes(self) -> np.ndarray:
        return self.training.classes


@dataclass
class FoldAnswers:
    by_method: dict[str, Answers]
    conformal: Answers | None = None
    accepted: tuple[int, int] | None = None  # how many rows, and how many of them are right
    curve: dict[str, list[float]] = field(default_factory=dict)  # the counts for each caution


def cut_fold(rows: TrainingData, tested: np.ndarray, trained: np.ndarray | None = None) -> Fold:
    """By default, all the rows that are not tested train."""
    training, queries = rows.split(~tested if trained is None else trained, tested)
    return Fold(training, queries.rows, queries.codes)


def answer_fold(
    rows: TrainingData, fold: Fold, protocol: Protocol, with_curve: bool
) -> FoldAnswers:
    if len(fold.classes) == 1:
        return _only_class_answers(fold, protocol, with_curve)
    promises = Promises(protocol.conformal, protocol.per_class, protocol.accept_accuracy)
    model = fit_model(fold.training, protocol.settings, promises, validate=False)
    decisions = model.decide(fold.queries, "sets")
    probabilities = decisions.probabilities
    winners = vote_winners(
        model, vote_strengths(model, fold.training.rows, fold.training.codes), fold.queries
    )
    found = FoldAnswers(
        {
            "preorder": Answers(decisions.sets, probabilities, decisions.reason),
            "vote": Answers(winners[:, None] == np.arange(len(fold.classes)), probabilities),
            "nondet": Answers(nondet_sets(probabilities), probabilities),
            **_rival_answers(rows, fold, protocol),
        }
    )
    if decisions.conformal_sets is not None:
        found.conformal = Answers(decisions.conformal_sets, probabilities)
    if decisions.accept is not None:
        is_right = (decisions.prediction == fold.truth)[decisions.accept]
        found.accepted = len(is_right), int(is_right.sum())
    if with_curve:
        found.curve = _caution_curve(model, fold)
    return found


def _only_class_answers(fold: Fold, protocol: Protocol, with_curve: bool) -> FoldAnswers:
    sets = np.ones((len(fold.truth), 1), dtype=bool)
    answers = Answers(sets, sets.astype(float))
    found = FoldAnswers(dict.fromkeys(protocol.methods, answers))
    found.by_method["preorder"] = answers._replace(reason=np.full(len(sets), CONFIDENT))
    found.conformal = answers if protocol.conformal else None
    if with_curve:
        found.curve = dict.fromkeys(
            _cautions(protocol.settings.caution), answers.counts(fold.truth)
        )
    return found


def _cautions(own: float) -> list[str]:
    return [repr(caution) for caution in sorted({*_CAUTIONS, own})]


def _caution_curve(model: Model, fold: Fold) -> dict[str, list[float]]:
    random = np.random.default_rng(model.settings.random_state)
    sample = random.permutation(len(fold.truth))[:_MAX_CURVE_ROWS]
    cautions = _cautions(model.settings.caution)
    decisions = model.decide_by_caution(fold.queries[sample], list(map(float, cautions)))
    return {
        caution: Answers(found.sets, found.probabilities).counts(fold.truth[sample])
        for caution, found in zip(cautions, decisions, strict=True)
    }


def _rival_answers(rows: TrainingData, fold: Fold, protocol: Protocol) -> dict[str, Answers]:
    """Rivals get nulls filled and categories one-hot, and the numbers on their own scales."""
    if not protocol.rivals:
        return {}
    scaling = Scaling.min_max(fold.training.rows.values, rows.schema.category_counts)
    plain = replace(
        scaling, offsets=np.zeros_like(scaling.offsets), scales=np.ones_like(scaling.scales)
    )
    answers = {}
    for name, rival in protocol.rivals.items():
        # Each gets its own arrays, since a classifier may change them in place.
        values, queries = plain.apply(fold.training.rows.values), plain.apply(fold.queries.values)
        try:
            probabilities = _rival_probabilities(rival, values, fold, queries)
        except ValueError as error:
            raise InputError(f"The rival '{name}' failed: {error}") from error
        sets = expected_utility_sets(probabilities, protocol.settings.utility)
        answers[name] = Answers(sets, probabilities)
    return answers


def _rival_probabilities(rival: Any, values: np.ndarray, fold: Fold, queries: np.ndarray) -> Any:
    fitted = clone(rival, safe=False)
    fitted.fit(values, fold.classes[fold.training.codes])
    probabilities = np.zeros((len(queries), len(fold.classes)))
    columns = class_codes(getattr(fitted, "classes_", fold.classes), fold.classes)
    if (columns < 0).any():
        raise ValueError("its classes_ are not the labels that it was given.")
    probabilities[:, columns] = fitted.predict_proba(queries)
    if not np.isfinite(probabilities).all():
        raise ValueError("it gave probabilities that are no numbers.")
    return probabilities

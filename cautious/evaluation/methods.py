"""Every method's answers on the test rows of one fold, having seen only its training rows."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..decisions.decisions import most_probable_member
from ..engines.paper.scaling import Scaling
from ..errors import InputError
from ..estimators.baselines import nondet_sets, vote_strengths, vote_winners
from ..metrics import CONFIDENT, class_codes, count_outcomes, expected_utility_sets
from ..model.fitted import Model
from ..model.fitting import fit_model
from ..training.training_set import TrainingSet
from ..training.weights import repeated_by_weight
from .plan import Protocol

_CAUTIONS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)
_MAX_CURVE_ROWS = 5_000


class Answers(NamedTuple):
    """Classes are positions in the training rows' own classes."""

    sets: np.ndarray  # bool (n, M)
    probabilities: np.ndarray  # (n, M)
    reason: np.ndarray | None = None

    def counts(self, queries: TrainingSet) -> list[float]:
        prediction = most_probable_member(self.sets, self.probabilities)
        weights = queries.weights if queries.is_weighted else None
        return count_outcomes(queries.codes, prediction, self.sets, self.reason, weights).tolist()


@dataclass
class FoldAnswers:
    by_method: dict[str, Answers]
    conformal: Answers | None = None
    accepted: tuple[float, float] | None = None  # how many rows, and how many of them are right
    curve: dict[str, list[float]] = field(default_factory=dict)  # the counts for each caution


def answer_fold(
    training: TrainingSet, queries: TrainingSet, protocol: Protocol, with_curve: bool
) -> FoldAnswers:
    """The two tables are as `TrainingSet.split` gives them."""
    if training.n_classes == 1:
        return _only_class_answers(queries, protocol, with_curve)
    model = fit_model(training, protocol.settings, protocol.promises, validate=False)
    decisions = model.decide(queries.rows, "sets")
    probabilities = decisions.probabilities
    winners = vote_winners(
        model, vote_strengths(model, training.rows, training.codes), queries.rows
    )
    found = FoldAnswers(
        {
            "preorder": Answers(decisions.sets, probabilities, decisions.reason),
            "vote": Answers(winners[:, None] == np.arange(training.n_classes), probabilities),
            "nondet": Answers(nondet_sets(probabilities), probabilities),
            **_rival_answers(training, queries, protocol),
        }
    )
    if decisions.conformal_sets is not None:
        found.conformal = Answers(decisions.conformal_sets, probabilities)
    if decisions.accept is not None:
        taken = decisions.accept * queries.weights / queries.weights.mean()
        found.accepted = float(taken.sum()), float(taken @ (decisions.prediction == queries.codes))
    if with_curve:
        found.curve = _caution_curve(model, queries)
    return found


def _only_class_answers(queries: TrainingSet, protocol: Protocol, with_curve: bool) -> FoldAnswers:
    sets = np.ones((len(queries.codes), 1), dtype=bool)
    answers = Answers(sets, sets.astype(float))
    found = FoldAnswers(dict.fromkeys(protocol.methods, answers))
    found.by_method["preorder"] = answers._replace(reason=np.full(len(sets), CONFIDENT))
    found.conformal = answers if protocol.promises.conformal else None
    if with_curve:
        found.curve = dict.fromkeys(_cautions(protocol.settings.caution), answers.counts(queries))
    return found


def _cautions(own: float) -> list[str]:
    return [repr(caution) for caution in sorted({*_CAUTIONS, own})]


def _caution_curve(model: Model, queries: TrainingSet) -> dict[str, list[float]]:
    random = np.random.default_rng(model.settings.random_state)
    sample = queries.take(random.permutation(len(queries.codes))[:_MAX_CURVE_ROWS])
    cautions = _cautions(model.settings.caution)
    decisions = model.decide_by_caution(sample.rows, list(map(float, cautions)))
    return {
        caution: Answers(found.sets, found.probabilities).counts(sample)
        for caution, found in zip(cautions, decisions, strict=True)
    }


def _rival_answers(
    training: TrainingSet, tested: TrainingSet, protocol: Protocol
) -> dict[str, Answers]:
    """Rivals get nulls filled and categories one-hot, the numbers on their own scales, and each row
    as often as it weighs."""
    if not protocol.rivals:
        return {}
    training = repeated_by_weight(training)
    scaling = Scaling.min_max(training.values, training.schema.category_counts)
    plain = replace(
        scaling, offsets=np.zeros_like(scaling.offsets), scales=np.ones_like(scaling.scales)
    )
    answers = {}
    for name, rival in protocol.rivals.items():
        # Each gets its own arrays, since a classifier may change them in place.
        values, queries = plain.apply(training.values), plain.apply(tested.values)
        try:
            probabilities = _rival_probabilities(rival, values, training, queries)
        except ValueError as error:
            raise InputError(f"The rival '{name}' failed: {error}") from error
        sets = expected_utility_sets(probabilities, protocol.settings.utility)
        answers[name] = Answers(sets, probabilities)
    return answers


def _rival_probabilities(
    rival: Any, values: np.ndarray, training: TrainingSet, queries: np.ndarray
) -> np.ndarray:
    fitted = clone(rival, safe=False)
    fitted.fit(values, training.classes[training.codes])
    probabilities = np.zeros((len(queries), len(training.classes)))
    columns = class_codes(getattr(fitted, "classes_", training.classes), training.classes)
    if (columns < 0).any():
        raise ValueError("its classes_ are not the labels that it was given.")
    probabilities[:, columns] = fitted.predict_proba(queries)
    if not np.isfinite(probabilities).all():
        raise ValueError("it gave probabilities that are no numbers.")
    return probabilities

"""The scikit-learn estimator."""

import os
import warnings
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..columns import cells, passthrough
from ..columns.roles import Roles
from ..decisions.acceptance import CONFIDENCE, check_level
from ..decisions.costs import CostTable, read_scales
from ..errors import CautiousWarning, InputError
from ..model.attribution import attribute
from ..model.fitted import Model
from ..model.fitting import Promises
from ..model.held_out import Test, calibrated_by, quick_answers
from ..pairs.supports import quadruples_of
from ..storage.models import load_model, save_model
from ..training.training_set import TrainingSet
from .base import PairwiseEstimator
from .following import ShownNights
from .segments import segment_frame
from .validation import (
    checked_labels,
    group_codes,
    known_labels,
    partial_labels,
    row_times,
    row_values,
    with_weight,
    without_null_labels,
)

_NOT_CALIBRATED = "Call conformalize(X, y) first, on rows kept out of the fit."


class PreorderClassifier(PairwiseEstimator):
    """Gives each row one class or a short list, and says why it doubts.

    Each pair of classes has a logistic likelihood, which splits the doubt between the two into an
    epistemic part (too little data) and an aleatoric part (the classes overlap). The prediction is
    the undominated set of the most probable preorder (Nguyen et al., IJCAI 2018).

    X is an array, or a DataFrame whose columns match by name and may hold texts, dates, categories,
    booleans and missing values. Below, n is the number of rows, M of classes and P of pairs.

    Parameters
    ----------
    preset : "auto" or "paper"
        "auto" blends several kinds of model by validation.
    utility : "u65" or "u80"
        The score that the sets aim at.
    caution : float
        Multiplies both weights. More gives more short lists.
    tolerance : float
        The proven error of a support, down to 1e-6.
    support_solver : "auto" or "grid"
        "grid" is the paper's recipe, which is slow and has no proven error.
    prove_optimal : bool
        Lifts the search budget that applies above 12 classes.
    random_state : int, RandomState or None
    column_kinds : dict or None
        For some columns, "number", "category", "text" or "date", in place of the guess.
    text_encoder : str or None
        A sentence encoder, by its name on the Hugging Face hub or as a folder.
    scores : str or None
        The columns named by this prefix and a class hold another model's probabilities.
    estimator : a scikit-learn classifier or None
        One more source, fitted on X as it is. Such a model cannot be saved.
    time : str or None
        The column of X that puts the rows in order. Tuning then aims at later rows, and recent
        rows may count more.
    class_table : DataFrame or None
        A row for each label in the column `class`, with any of `same_as` (it was renamed or
        merged), `group` and `rank`.

    `caution`, `tolerance`, `support_solver` and `prove_optimal` can be changed without a refit.

    Attributes
    ----------
    classes_ : (M,), sorted
    pairs_ : int (P, 2), positions in `classes_`
    weights_ : the weights of the epistemic and the aleatoric degree, before `caution`
    choice_ : dict, the sources and the penalty in use
    """

    def __init__(
        self,
        *,
        preset: str = "auto",
        utility: str = "u65",
        caution: float = 1.0,
        tolerance: float = 1e-3,
        support_solver: str = "auto",
        prove_optimal: bool = False,
        random_state: Any = 0,
        column_kinds: dict[str, str] | None = None,
        text_encoder: str | None = None,
        scores: str | None = None,
        estimator: Any = None,
        time: str | None = None,
        class_table: pd.DataFrame | None = None,
    ) -> None:
        self.preset = preset
        self.utility = utility
        self.caution = caution
        self.tolerance = tolerance
        self.support_solver = support_solver
        self.prove_optimal = prove_optimal
        self.random_state = random_state
        self.column_kinds = column_kinds
        self.text_encoder = text_encoder
        self.scores = scores
        self.estimator = estimator
        self.time = time
        self.class_table = class_table

    def predict(self, X: Any) -> np.ndarray:
        """The most probable member of each row's set."""
        codes = self._current().predictions(self._values(X))
        return self.classes_[codes]

    def predict_set(self, X: Any) -> np.ndarray:
        """bool (n, M): the classes to which no class is strictly preferred."""
        return self._current().sets(self._values(X))

    def predict_preorder(self, X: Any) -> np.ndarray:
        """bool (n, M, M): `[r, i, j]` is true if i is preferred or indifferent to j."""
        return np.asarray(self._current().decide(self._values(X), "preorder").relation)

    def predict_supports(self, X: Any) -> np.ndarray:
        """float (n, P, 2): how plausible the first and the second class of each pair are."""
        return self._current().supports(self._values(X))

    def predict_quadruples(self, X: Any) -> np.ndarray:
        """float (n, P, 4): first preferred, second preferred, epistemic and aleatoric."""
        return quadruples_of(self.predict_supports(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """float (n, M). They are nearly even for a row far outside the training data."""
        return self._current().probabilities(self._values(X))

    def predict_frame(self, X: Any) -> pd.DataFrame:
        """The result columns from `prediction` to `optimality_gap`, and any `group` and
        `group_probability`, on X's index."""
        model = self._current()
        decisions = model.decide(self._values(X), "sets")
        columns = decisions.columns(pa.array(self.classes_))
        columns |= decisions.group_columns(model.groups.names) if model.groups else {}
        wanted = [n for n in columns if n not in ("conformal_set", "accept", "accept_group")]
        frame = pa.table(
            {name: columns[name] for name in wanted if name != "prediction_set"}
        ).to_pandas()
        # Far faster than Arrow's `to_pylist`, which makes a scalar of each member.
        sets = columns["prediction_set"]
        members = sets.values.to_pandas().tolist()
        bounds = pairwise(sets.offsets.to_numpy().tolist())
        lists = pd.Series([members[start:end] for start, end in bounds], dtype=object)
        frame.insert(wanted.index("prediction_set"), "prediction_set", lists)
        return _on_index_of(X, frame)

    def predict_action(self, X: Any, costs: pd.DataFrame, cost_scale: Any = None) -> pd.DataFrame:
        """The `action` of least `expected_cost` for each row. `costs` has a row for each true
        class, named in its index, and a column for each action. `cost_scale` names a column of X,
        or has an amount for each row, as for `score --cost-scale`."""
        model = self._current()
        table = CostTable.of(costs, model.classes, model.class_table)
        probabilities, scales = self.predict_proba(X), None
        if cost_scale is not None:
            amounts = row_values(X, cost_scale, len(probabilities), "cost_scale")
            scales, faults = read_scales(str(amounts.name), pa.array(amounts.astype("string")), ".")
            for row, cause in faults.items():
                raise InputError(f"Row {amounts.index[row]} of X cannot be used: {cause}.")
        chosen, expected = table.choose(probabilities, scales)
        actions = table.actions[chosen]
        return _on_index_of(X, pd.DataFrame({"action": actions, "expected_cost": expected}))

    def segments(
        self, X: Any, y: Any = None, *, by: Any, accuracy: float | None = None
    ) -> pd.DataFrame:
        """The table `segments` of `score --by`. `by` names columns of X, or has a value for each
        row. `y` may have gaps. With `accuracy`, rows are accepted as by `predict_accept`."""
        model, rows = self._current(), self._values(X)
        if accuracy is not None:
            model = self._accepting(accuracy, CONFIDENCE).with_promise(accuracy)
        truth = partial_labels(np.full(len(rows), None) if y is None else y, model, len(rows))
        are_names = isinstance(by, list) and all(name in getattr(X, "columns", ()) for name in by)
        columns = [row_values(X, one, len(rows), "by") for one in (by if are_names else [by])]
        return segment_frame(model, rows, truth, {str(own.name): own for own in columns})

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row and input column, how far the column moved the row toward its prediction, in
        log odds. A column that is no feature has 0."""
        model, rows = self._current(), self._values(X)
        effects = attribute(model, rows, model.predictions(rows))
        names = list(model.schema.frame_names or model.schema.inputs)
        return _on_index_of(X, pd.DataFrame(model.schema.by_input(effects, names), columns=names))

    def conformalize(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Calibrate on rows that were kept out of `fit`. Replaces any earlier calibration. The rows
        of one period of `time`, or else of one group, count as less than independent ones."""
        self._shown = ShownNights()
        model = self._current()
        sample_weight = without_null_labels(y, sample_weight, model.class_table)
        X, y, groups, weights = with_weight(X, y, groups, sample_weight)
        values = self._values(X)
        codes = known_labels(checked_labels(y, values), model)
        groups, times = group_codes(groups, values), row_times(X, self.time)
        rows = TrainingSet(model.schema, values, model.classes, codes, groups, times, weights)
        test = Test(np.arange(len(codes)), codes, quick_answers(model, values), {}, {})
        self._model = calibrated_by(model, rows, [test])
        return self

    def partial_conformalize(
        self, X: Any, y: Any, *, accepted: Any = None, audit: Any = None, conformal_sets: Any = None
    ) -> Self:
        """Follow the labels of one more night, as `cautious score` does. Give the nights in order.

        y is None or NaN for a row with no label. `accepted` and `conformal_sets` are what the night
        got from `predict_accept` and `predict_conformal_set`, and `audit` marks a random sample of
        rows that were labelled whatever their answer. `fit` and `conformalize` forget all nights.
        """
        model, rows = self._current(), self._values(X)
        self._shown = self._shown.add(model, rows, y, accepted, audit, conformal_sets)
        return self

    def predict_accept(self, X: Any, accuracy: float = 0.95, confidence: float = 0.9) -> np.ndarray:
        """bool (n,): the rows whose prediction can go through. With this confidence, at least the
        share `accuracy` of them is right, for rows drawn like the calibration rows."""
        model = self._accepting(accuracy, confidence)
        assert model.acceptance is not None
        if not model.threshold and (shortfall := model.acceptance.shortfall(accuracy, confidence)):
            warnings.warn(shortfall, CautiousWarning, stacklevel=2)
        return model.accepts(self._values(X), accuracy, confidence)

    def predict_accept_group(
        self, X: Any, accuracy: float = 0.95, confidence: float = 0.9
    ) -> np.ndarray:
        """bool (n,): the rows that `predict_accept` leaves, and whose `group` can go through under
        the same promise."""
        if self._current().groups is None:
            raise InputError("The classes have no groups. Give class_table a column group.")
        model = self._accepting(accuracy, confidence)
        if model.group_calibration is None:
            raise NotFittedError(_NOT_CALIBRATED)
        return model.accepts_groups(self._values(X), accuracy, confidence)

    def predict_conformal_set(
        self, X: Any, coverage: float = 0.95, per_class: bool = False
    ) -> np.ndarray:
        """bool (n, M): sets that hold the true class with a probability of at least `coverage`,
        overall or within each class, for rows drawn like the calibration rows."""
        check_level(coverage, "coverage")
        calibration = self._current().calibration
        if calibration is None:
            raise NotFittedError(_NOT_CALIBRATED)
        calibration.warn_if_short(self.classes_, coverage, per_class)
        level = self._shown.level(self._model, coverage, per_class)
        return self._current().conformal_sets(self._values(X), level, per_class)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        label: str | None = None,
        id: str | None = None,
        conformal: float | None = None,
        per_class: bool = False,
        accept_accuracy: float | None = None,
    ) -> str:
        """Add the model to a model folder as its current version, and return the version's id.

        The keywords are `train`'s options, and shape what `score` writes. `label` and `id` name a
        night's columns, and the first is by default the name of y. `conformal` and
        `accept_accuracy` need `conformalize` first.
        """
        model = self._current()
        for level, name, calibration in (
            (conformal, "coverage", model.calibration),
            (accept_accuracy, "accuracy", model.acceptance),
        ):
            if level is not None:
                check_level(level, name)
                if calibration is None:
                    raise NotFittedError(_NOT_CALIBRATED)
        if per_class and conformal is None:
            raise InputError("per_class needs a level, such as conformal=0.95.")
        model = Promises(conformal, per_class, accept_accuracy).made_by(model)
        label = label or self._label
        if label is not None or id is not None or self.time is not None:
            model = replace(model, roles=_roles(model, label, id, self.time))
        return save_model(model, folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], model_id: str | None = None) -> Self:
        """Open a version of a model folder, by default the current one."""
        model = load_model(folder, model_id)
        estimator = cls(
            **vars(model.settings),
            time=model.roles.get("time") if model.roles else None,
            class_table=model.class_table.to_arrow().to_pandas()
            if model.class_table.rows
            else None,
        )
        names = model.schema.frame_names or model.schema.inputs
        estimator.n_features_in_ = model.schema.sparse_width or len(names)
        if model.schema.named:
            estimator.feature_names_in_ = np.array(names, dtype=object)
        return estimator._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self.weights_, self.choice_ = model.weights, model.choice
        self._shown = ShownNights()
        return super()._adopt(model)

    def _accepting(self, accuracy: float, confidence: float) -> Model:
        """The calibrated model, with any threshold that the nights shown so far call for."""
        check_level(accuracy, "accuracy")
        check_level(confidence, "confidence")
        if (model := self._current()).acceptance is None:
            raise NotFittedError(_NOT_CALIBRATED)
        threshold = self._shown.threshold(model, accuracy)
        return replace(model, threshold=threshold) if threshold else model

    def _current(self) -> Model:
        """The model under the present values of the parameters that need no refit."""
        check_is_fitted(self, "classes_")
        model = self._model.with_settings(
            caution=self.caution,
            tolerance=self.tolerance,
            support_solver=self.support_solver,
            prove_optimal=self.prove_optimal,
        )
        return model.corrected(self._shown.correction) if self._shown.nights else model


def _on_index_of(X: Any, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame


def _roles(model: Model, label: str | None, id: str | None, time: str | None) -> Roles:
    """The ids are taken for whole numbers. A night whose ids are not writes them as text."""
    label_type = passthrough.type_to_text(cells.flat(pa.array(model.classes)).type)
    roles: Roles = model.roles or {
        "label": label or "label",
        "label_type": label_type,
        "id": None,
        "id_type": None,
        "signatures": [],
    }
    if id is not None and id != roles["id"]:
        roles = {**roles, "id": id, "id_type": passthrough.type_to_text(pa.int64())}
    if time is not None:
        roles = {**roles, "time": time}
    return {**roles, "label": label or roles["label"]}

"""The scikit-learn estimator."""

import os
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..metrics import class_codes
from ..model.conformal import Calibration, check_coverage
from ..model.fitted import Model
from ..pairs.supports import quadruples_of
from ..storage.models import load_model, save_model
from .base import PairwiseEstimator
from .validation import checked_labels


class PreorderClassifier(PairwiseEstimator):
    """Gives each row one class or a short list, and says why it doubts.

    Each pair of classes has a logistic likelihood, which splits the doubt between the two into an
    epistemic part (too little data) and an aleatoric part (the classes overlap). The prediction is
    the undominated set of the most probable preorder (Nguyen et al., IJCAI 2018).

    X is an array, or a DataFrame whose columns match by name and may hold categories, booleans and
    missing values. Below, n is the number of rows, M of classes and P of pairs.

    Parameters
    ----------
    preset : "auto" or "paper"
        "auto" chooses the features, the penalty and the weights by validation.
    utility : "u65" or "u80"
        The score that this choice aims at.
    caution : float
        Multiplies both weights. More gives more short lists.
    tolerance : float
        The proven error of a support, down to 1e-6.
    support_solver : "auto" or "grid"
        "grid" is the paper's recipe, which is slow and has no proven error.
    prove_optimal : bool
        Lifts the search budget that applies above 12 classes.
    random_state : int, RandomState or None

    `caution`, `tolerance`, `support_solver` and `prove_optimal` can be changed without a refit.

    Attributes
    ----------
    classes_ : (M,), sorted
    pairs_ : int (P, 2), positions in `classes_`
    weights_ : the weights of the epistemic and the aleatoric degree, before `caution`
    choice_ : dict, the features and the penalty in use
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
    ) -> None:
        self.preset = preset
        self.utility = utility
        self.caution = caution
        self.tolerance = tolerance
        self.support_solver = support_solver
        self.prove_optimal = prove_optimal
        self.random_state = random_state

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
        """float (n, M), by pairwise coupling."""
        return self._current().probabilities(self._values(X))

    def predict_frame(self, X: Any) -> pd.DataFrame:
        """The result columns from `prediction` to `optimality_gap`, on X's index."""
        decisions = self._current().decide(self._values(X), "sets")
        columns = decisions.columns(pa.array(self.classes_))
        columns.pop("conformal_set", None)
        frame = pa.table(columns).to_pandas()
        frame["prediction_set"] = pd.Series(columns["prediction_set"].to_pylist(), dtype=object)
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def conformalize(self, X: Any, y: Any) -> Self:
        """Calibrate on rows that were kept out of `fit`. Replaces any earlier calibration."""
        values = self._values(X)
        codes = class_codes(checked_labels(y, values), self.classes_)
        self._model.calibration = Calibration.of(self._model.probabilities(values), codes)
        return self

    def predict_conformal_set(
        self, X: Any, coverage: float = 0.95, per_class: bool = False
    ) -> np.ndarray:
        """bool (n, M): sets that hold the true class with a probability of at least `coverage`,
        overall or within each class, for rows drawn like the calibration rows."""
        check_coverage(coverage)
        calibration = self._current().calibration
        if calibration is None:
            raise NotFittedError("Call conformalize(X, y) first, on rows kept out of the fit.")
        calibration.warn_if_short(self.classes_, coverage, per_class)
        return calibration.sets(self.predict_proba(X), coverage, per_class)

    def save(self, folder: str | os.PathLike[str]) -> str:
        """Add the model to a model folder as its current version, and return the version's id."""
        return save_model(self._current(), folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], model_id: str | None = None) -> Self:
        """Open a version of a model folder, by default the current one."""
        model = load_model(folder, model_id)
        estimator = cls(**asdict(model.settings))
        names = [column.name for column in model.schema.columns]
        estimator.n_features_in_ = len(names)
        if model.schema.named:
            estimator.feature_names_in_ = np.array(names, dtype=object)
        return estimator._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self.weights_, self.choice_ = model.weights, model.choice
        return super()._adopt(model)

    def _current(self) -> Model:
        """The model under the present values of the parameters that need no refit."""
        check_is_fitted(self, "classes_")
        return self._model.with_settings(
            caution=self.caution,
            tolerance=self.tolerance,
            support_solver=self.support_solver,
            prove_optimal=self.prove_optimal,
        )

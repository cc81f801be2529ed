"""What the scikit-learn estimators share: one way to fit the pairwise models."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ..columns.rows import Rows
from ..engines.settings import Settings
from ..errors import CautiousWarning
from ..model.fitted import Model
from ..model.fitting import fit_model
from ..training.leakage import leak_warnings
from ..training.training_set import TrainingSet
from .validation import (
    checked_class_table,
    encode_features,
    group_codes,
    learn_features,
    learn_labels,
    row_times,
    with_weight,
    without_null_labels,
)


class PairwiseEstimator(ClassifierMixin, BaseEstimator):
    """A subclass's parameters are fields of `Settings`, and perhaps `time` and `class_table`."""

    random_state: Any
    _label: str | None = None  # the name of y

    @classmethod
    def paper(cls, **parameters: Any) -> Self:
        """The paper's settings: min-max scaled linear features, a penalty of 1 and no weights."""
        return cls(preset="paper", **parameters)

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit the model. Rows of one group stay in one validation fold. `sample_weight` says how
        much each row counts, and a row of weight 0 is as good as absent."""
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        parameters = self.get_params(deep=False) | {"random_state": seed}
        time = parameters.pop("time", None)
        class_table = checked_class_table(parameters.pop("class_table", None))
        settings = Settings(**parameters)
        sample_weight = without_null_labels(y, sample_weight, class_table)
        X, y, groups, weights = with_weight(X, y, groups, sample_weight)
        schema, values = learn_features(self, X, settings, time)
        classes, codes = learn_labels(self, y, values, class_table)
        groups, times = group_codes(groups, values), row_times(X, time)
        for message in leak_warnings(
            schema, values.values, codes, "drop it from X", settings.scores
        ):
            warnings.warn(message, CautiousWarning, stacklevel=2)
        training = TrainingSet(
            schema, values, classes, codes, groups, times, weights, class_table=class_table
        )
        self._adopt(fit_model(training, settings, validate=False))
        self._label = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
        self._learn_from(values, codes)
        return self

    def _learn_from(self, rows: Rows, codes: np.ndarray) -> None:
        """For a subclass that takes more than the model from the training rows."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _adopt(self, model: Model) -> Self:
        self._model, self.classes_, self.pairs_ = model, model.classes, model.pairs
        return self

    def _values(self, X: Any) -> Rows:
        check_is_fitted(self, "classes_")
        return encode_features(self, self._model.schema, X, self._model.settings)

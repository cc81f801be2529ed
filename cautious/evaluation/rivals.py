"""What a user would pick instead: ordinary classifiers, with the sets of best expected utility."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

_INNER_FOLDS = 3


def standard_rivals(random_state: int = 0) -> dict[str, Pipeline]:
    """An unfitted `forest`, `svm` and `logistic`, for numeric features with no missing values."""
    rivals = {
        "forest": RandomForestClassifier(300, random_state=random_state),
        "svm": _TunedSvm(random_state),
        "logistic": _TunedLogistic(),
    }
    return {name: make_pipeline(StandardScaler(), rival) for name, rival in rivals.items()}


class _Tuned(ClassifierMixin, BaseEstimator):
    """A classifier whose settings come from a grid search for accuracy."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class|The `probability` param")
            self.model_ = self._chosen(X, y).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)

    def _chosen(self, X: np.ndarray, y: np.ndarray) -> BaseEstimator:
        raise NotImplementedError


class _TunedLogistic(_Tuned):
    def _chosen(self, X: np.ndarray, y: np.ndarray) -> BaseEstimator:
        return _tuned(LogisticRegression(max_iter=2000), {"C": [0.1, 1, 10, 100]}, X, y)


class _TunedSvm(_Tuned):
    def _chosen(self, X: np.ndarray, y: np.ndarray) -> BaseEstimator:
        # Accuracy needs no probabilities, so only the final fit pays for them.
        gammas = [factor / X.shape[1] for factor in (0.25, 1, 4)]
        model = _tuned(
            SVC(random_state=self.random_state), {"C": [1, 10, 100], "gamma": gammas}, X, y
        )
        # LIBSVM's own pairwise probabilities are the usual ones, but scikit-learn 1.11 drops them.
        if "probability" in model.get_params():
            return model.set_params(probability=True)
        return CalibratedClassifierCV(model, method="temperature", ensemble=False)


def _tuned(
    model: BaseEstimator, grid: dict[str, list[float]], X: np.ndarray, y: np.ndarray
) -> BaseEstimator:
    counts = np.sort(np.unique(y, return_counts=True)[1])
    if counts[-1] < _INNER_FOLDS or counts[:-1].sum() < 2:
        return model  # Too few rows to validate on: the defaults must do.
    search = GridSearchCV(model, grid, cv=_INNER_FOLDS, refit=False).fit(X, y)
    return model.set_params(**search.best_params_)

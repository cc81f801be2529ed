"""The split of the business tables, and the model that a practised user would build for them.

The peer is LightGBM, with a linear SVM on TF-IDF for text. One temperature calibrates its scores,
and it answers with the sets of greatest expected utility.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from cautious.metrics import expected_utility_sets

TABLES = (
    "banking77",
    "clinc150",
    "clothing_reviews",
    "connect4",
    "covertype_50k",
    "diabetes130",
    "diamonds_cut",
    "leaves99",
    "midwest_survey",
    "shelter_outcomes",
)
MAX_TEST_ROWS = 5_000
MAX_TRAINING_ROWS = 100_000
MAX_VALIDATION_ROWS = 8_000
MIN_LEVEL_COUNT = 5
# With fewer rows than this for each class, trees lose to logistic regression.
MIN_TREE_ROWS = 20


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    train_labels: np.ndarray
    test: pd.DataFrame
    test_labels: np.ndarray


def load_split(folder: Path, name: str) -> Split:
    """The first fifth of the shuffled table is the test, and the following rows train."""
    table = pd.read_parquet(folder / f"{name}.parquet").sample(frac=1, random_state=0)
    table = table.reset_index(drop=True)
    labels = table.pop("label").to_numpy()
    n_test = min(len(table) // 5, MAX_TEST_ROWS)
    train = slice(n_test, n_test + MAX_TRAINING_ROWS)
    return Split(table[train], labels[train], table[:n_test], labels[:n_test])


class Peer:
    """After `fit`, `kind` is "LightGBM", "linear SVM" or "logistic"."""

    def fit(self, frame: pd.DataFrame, labels: np.ndarray) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.texts = [name for name in frame if _is_text(frame[name])]
        numeric = all(pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes)
        text_scores = self._fit_text(frame, codes) if self.texts else None
        if len(self.texts) == frame.shape[1]:
            self.kind, scores = "linear SVM", text_scores
        elif numeric and len(frame) < MIN_TREE_ROWS * len(self.classes_):
            self.kind, scores = "logistic", self._fit_logistic(frame, codes)
        else:
            self.kind, scores = "LightGBM", self._fit_trees(frame, codes, text_scores)
        self.temperature = _fit_temperature(scores, codes[-len(scores) :])
        return self

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        if self.kind == "logistic":
            scores = _by_class(self.logistic.decision_function(frame.to_numpy()))
        elif self.kind == "linear SVM":
            scores = self._text_scores(frame)
        else:
            scores = self.booster.predict(self.tree_columns(frame), raw_score=True, num_threads=1)
        return softmax(scores / self.temperature, axis=1)

    def tree_columns(self, frame: pd.DataFrame) -> np.ndarray:
        return self._tree_columns(frame, self._text_scores(frame) if self.texts else None)

    def predict_set(self, frame: pd.DataFrame) -> np.ndarray:
        return expected_utility_sets(self.predict_proba(frame))

    def _fit_text(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        kinds = {"word": (1, 2), "char_wb": (2, 4)}
        common = {"sublinear_tf": True, "min_df": 2}
        parts = [
            (f"{kind} {name}", TfidfVectorizer(analyzer=kind, ngram_range=sizes, **common), name)
            for name in self.texts
            for kind, sizes in kinds.items()
        ]
        self.tfidf = ColumnTransformer(parts, sparse_threshold=1)
        features = self.tfidf.fit_transform(frame[self.texts].fillna(""))
        svm = LinearSVC(C=0.5 if len(self.classes_) > 20 else 0.05, random_state=0)
        scores, folds = _fit_folds(svm, features, codes)
        # The mean of the folds' models, whose scores are like those that the trees learn from.
        self.weights = np.ascontiguousarray(np.mean([fold.coef_ for fold in folds], axis=0).T)
        self.intercepts = np.mean([fold.intercept_ for fold in folds], axis=0)
        return scores

    def _text_scores(self, frame: pd.DataFrame) -> np.ndarray:
        features = self.tfidf.transform(frame[self.texts].fillna(""))
        return _by_class(features @ self.weights + self.intercepts)

    def _fit_logistic(self, frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        model = make_pipeline(StandardScaler(), LogisticRegression(C=1000, max_iter=1000))
        self.logistic = model.fit(frame.to_numpy(), codes)
        return _fit_folds(model, frame.to_numpy(), codes)[0]

    def _fit_trees(
        self, frame: pd.DataFrame, codes: np.ndarray, text_scores: np.ndarray | None
    ) -> np.ndarray:
        """The scores of the last rows, on which boosting is stopped."""
        self.levels = {}
        for name in frame.select_dtypes(exclude=["number", "datetime"]):
            if name not in self.texts:
                counts = frame[name].value_counts()
                self.levels[name] = counts.index[counts >= MIN_LEVEL_COUNT].sort_values()
        columns = self._tree_columns(frame, text_scores)
        categories = [place for place, name in enumerate(self.names) if name in self.levels]
        end = len(frame) - min(len(frame) // 8, MAX_VALIDATION_ROWS)
        settings = {
            "objective": "multiclass",
            "num_class": len(self.classes_),
            "learning_rate": 0.07,
            "num_leaves": int(np.clip(len(frame) // 600, 7, 63)),
            "feature_fraction": 0.6,
            "lambda_l2": 2,
            "cat_smooth": 50,
            "cat_l2": 30,
            "max_cat_threshold": 16,
            "max_delta_step": 2 if len(self.classes_) > 21 else 0,
            "num_threads": 1,
            "verbosity": -1,
        }
        fitted_on = lightgbm.Dataset(columns[:end], codes[:end], categorical_feature=categories)
        self.booster = lightgbm.train(
            settings,
            fitted_on,
            num_boost_round=1200,
            valid_sets=[fitted_on.create_valid(columns[end:], codes[end:])],
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )
        return self.booster.predict(columns[end:], raw_score=True, num_threads=1)

    def _tree_columns(self, frame: pd.DataFrame, text_scores: np.ndarray | None) -> np.ndarray:
        columns = {}
        for name, column in frame.drop(columns=self.texts).items():
            if name in self.levels:
                places = self.levels[name].get_indexer(column)
                columns[name] = np.where(places < 0, np.nan, places)
            elif pd.api.types.is_datetime64_any_dtype(column):
                for part in ("month", "weekday", "hour"):
                    columns[f"{name} {part}"] = getattr(column.dt, part).to_numpy(dtype=float)
            else:
                columns[name] = column.to_numpy(dtype=float)
        self.names = list(columns)
        return np.column_stack([*columns.values(), *([] if text_scores is None else [text_scores])])


def _is_text(column: pd.Series) -> bool:
    if not pd.api.types.is_string_dtype(column):
        return False
    return column.nunique() > 1000 and column.str.count(" ").mean() >= 2


def _by_class(scores: np.ndarray) -> np.ndarray:
    """scikit-learn gives two classes one score."""
    scores = scores.reshape(len(scores), -1)
    return np.hstack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores


def _fit_folds(model: Any, features: Any, codes: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """The held-out scores from four folds, and the folds' models."""
    scores, folds = np.zeros((len(codes), codes.max() + 1)), []
    lone = np.flatnonzero(np.bincount(codes)[codes] == 1)  # Every fold needs every class.
    for others, tested in StratifiedKFold(4).split(features, codes):
        fitted_on = np.union1d(others, lone)
        folds.append(clone(model).fit(features[fitted_on], codes[fitted_on]))
        scores[tested] = _by_class(folds[-1].decision_function(features[tested]))
    return scores, folds


def _fit_temperature(scores: np.ndarray, codes: np.ndarray) -> float:
    def loss(log_temperature: float) -> float:
        logs = log_softmax(scores / np.exp(log_temperature), axis=1)
        return -logs[np.arange(len(codes)), codes].mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 3), method="bounded").x))

"""What the scikit-learn estimators accept as X, y, groups and weights."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array, issparse
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

from ..columns import cells, dates
from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.encoding import encode_frame, learn_frame
from ..columns.frames import frame_table
from ..columns.labels import class_codes, settle_labels
from ..columns.names import require
from ..columns.rows import Rows
from ..columns.schema import TOO_LARGE, Schema
from ..columns.sparse import MAX_DENSE_WIDTH, encode_sparse, learn_sparse
from ..engines.settings import Settings
from ..errors import CautiousWarning, InputError
from ..metrics import UNLABELLED, known_codes
from ..model.fitted import Model
from ..training.times import checked_times
from ..training.weights import RULE, first_bad_weight

_GIVE_TIME = "Give one of them as time."


def with_weight(
    X: Any, y: Any, groups: Any, sample_weight: Any
) -> tuple[Any, Any, Any, np.ndarray]:
    """The arguments of `fit` without the rows of weight 0. No weights give an empty array."""
    if sample_weight is None:
        return X, y, groups, np.empty(0)
    frame = _as_frame(X)
    X, y, groups = indexable(X if frame is None else frame, y, groups)
    weights = _checked_weights(sample_weight, len(X) if isinstance(X, list | tuple) else X.shape[0])
    if not weights.any():
        raise InputError("Every sample_weight is zero, so no row is left. Some must be above 0.")
    kept = np.flatnonzero(weights)
    if len(kept) < len(weights):
        X, y, groups = (
            None if one is None else _safe_indexing(one, kept) for one in (X, y, groups)
        )
    return X, y, groups, weights[kept]


def _checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = np.asarray(sample_weight)
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight must hold one value for each of the {n_rows:,} rows, "
            f"but has the shape {weights.shape}."
        )
    weights = pd.to_numeric(pd.Series(weights), errors="coerce").to_numpy(float, na_value=np.nan)
    if bad := first_bad_weight(weights):
        raise InputError(f"sample_weight is {bad[1]} in row {bad[0]}. {RULE}")
    return weights


def row_times(X: Any, time: str | None) -> np.ndarray | None:
    """(n,), from the column `time` of a table."""
    if time is None or (frame := _as_frame(X)) is None:
        return None
    positions = require([str(name) for name in frame.columns], [str(time)], "X", _GIVE_TIME)
    column = frame_table(frame, positions).column(0)
    times = dates.read_times(column, dates.learn_order(column), None)
    return checked_times(times, time, "X", "time")


def learn_features(
    estimator: Any, X: Any, settings: Settings, time: str | None
) -> tuple[Schema, Rows]:
    """The schema and values of training rows. Sets `n_features_in_` and `feature_names_in_`."""
    frame = _as_frame(X)
    if frame is None and not settings.column_kinds and time is None:
        values = _numbers(estimator, X, reset=True)
        schema = learn_sparse(values) if issparse(values) else Schema.of_array(values.shape[1])
        return schema, _array_rows(schema, values, settings)
    if frame is None:
        raise InputError("column_kinds and time name columns, so X must be a DataFrame.")
    if time is not None:
        names = [str(name) for name in frame.columns]
        time = names[require(names, [str(time)], "X", _GIVE_TIME)[0]]
    schema, rows = learn_frame(frame, settings.column_kinds, settings.traits.reads_texts, time)
    validate_data(estimator, frame, skip_check_array=True)
    return schema, _with_frame(rows, frame, settings)


def encode_features(estimator: Any, schema: Schema, X: Any, settings: Settings) -> Rows:
    """The values of query rows. A DataFrame's columns match by name, and an array's by order."""
    frame = _as_frame(X)
    if frame is None and not schema.named:
        return _array_rows(schema, _numbers(estimator, X, reset=False), settings)
    if frame is None:
        features = schema.inputs
        names = schema.frame_names or features
        if np.ndim(X) == 2 and np.shape(X)[1] == len(features):
            names = features
        if np.ndim(X) != 2 or np.shape(X)[1] != len(names):
            raise InputError(
                f"X has the shape {np.shape(X)}, but {type(estimator).__name__} is expecting "
                f"{len(names)} features as input, in the order of training or in a DataFrame."
            )
        frame = pd.DataFrame(X, columns=names)
    return _with_frame(encode_frame(schema, frame), frame, settings)


def _array_rows(schema: Schema, values: Any, settings: Settings) -> Rows:
    if not schema.sparse_width:
        return Rows(values.toarray() if issparse(values) else values)
    if settings.preset == "paper" or settings.estimator is not None:
        raise InputError(
            f"A sparse X of over {MAX_DENSE_WIDTH} columns needs the default preset and no "
            "estimator. Otherwise reduce it first, as with TruncatedSVD."
        )
    return encode_sparse(schema, csr_array(values))


def _with_frame(rows: Rows, frame: pd.DataFrame, settings: Settings) -> Rows:
    return rows if settings.estimator is None else replace(rows, frame=frame)


def checked_class_table(given: Any) -> ClassTable:
    if given is None:
        return NO_TABLE
    if (frame := _as_frame(given)) is None:
        raise InputError("class_table must be a DataFrame with a column class, or None.")
    frame = frame.reset_index() if frame.index.name == "class" else frame
    return ClassTable.of(frame_table(frame, range(frame.shape[1])), "class_table")


def without_null_labels(y: Any, sample_weight: Any, class_table: ClassTable) -> Any:
    """The weights, with 0 for the rows whose label is a word such as NULL."""
    labels = np.asarray(y).ravel()
    if pd.api.types.infer_dtype(labels, skipna=False) != "string" or pd.isna(labels).any():
        return sample_weight
    text = pa.array(labels, pa.string())
    found = settle_labels(text, "y", class_table)
    for message in found.warnings:
        warnings.warn(message, CautiousWarning, stacklevel=3)
    is_null = (found.codes == UNLABELLED) & ~cells.is_blank(cells.tidy(text), [""])
    if not is_null.any():
        return sample_weight
    weights = 1.0 if sample_weight is None else _checked_weights(sample_weight, len(labels))
    return np.where(is_null, 0.0, weights)


def known_labels(labels: np.ndarray, model: Model) -> np.ndarray:
    """Each label's position among a fitted model's classes, or `UNKNOWN` or `UNLABELLED`."""
    if not model.class_table.has_renames:  # which may have turned numbers into names
        known_codes(labels, model.classes)  # refuses labels of another type
    return class_codes(pa.array(labels), model.typed_classes, None, model.class_table)


def partial_labels(y: Any, model: Model, n_rows: int) -> np.ndarray:
    """`known_labels`, where some may be missing."""
    labels = column_or_1d(np.asarray(y, object))
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows:,} rows, but y has {len(labels):,}.")
    codes, is_labelled = np.full(n_rows, UNLABELLED), ~pd.isna(labels)
    codes[is_labelled] = known_labels(np.array(labels[is_labelled].tolist()), model)
    return codes


def row_values(X: Any, given: Any, n_rows: int, option: str) -> pd.Series:
    """The column of X that `given` names, or else its own values, under some name."""
    if isinstance(given, str):
        frame = _as_frame(X)
        names = [] if frame is None else [str(name) for name in frame.columns]
        [at] = require(
            names, [given], "X", f"Give {option} a column's name, or a value for each row."
        )
        return pd.DataFrame(frame).iloc[:, at]
    if np.shape(given) != (n_rows,):
        raise InputError(f"{option} needs one value for each of the {n_rows:,} rows of X.")
    return pd.Series(given, name=getattr(given, "name", None) or option)


def learn_labels(
    estimator: Any, y: Any, rows: Rows, class_table: ClassTable
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    labels = checked_labels(y, rows)
    check_classification_targets(labels)
    if labels.dtype.kind not in "OU" and not class_table.has_renames:
        return np.unique(labels, return_inverse=True)
    classes, codes, _ = settle_labels(cells.flat(pa.array(labels)), "y", class_table)
    names = classes.to_numpy(zero_copy_only=False)
    return names.astype(str) if labels.dtype.kind == "U" else names, codes


def checked_labels(y: Any, rows: Rows) -> np.ndarray:
    if isinstance(y, pd.Series) and not y.hasnans:
        y = y.to_numpy()  # scikit-learn would turn nullable integers and booleans into floats.
    labels = column_or_1d(y, warn=True)
    check_consistent_length(labels, rows.values)
    if missing := int(pd.isna(labels).sum()):
        raise InputError(f"y contains NaN or None in {missing:,} rows. Leave those rows out.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError("y contains infinity. Labels must be classes.")
    if labels.dtype.kind == "O":
        labels = _of_one_type(labels)
    elif labels.dtype.kind == "U" and isinstance(y, list | tuple):
        _of_one_type(np.array(y, dtype=object).ravel())  # NumPy made any numbers among them text.
    if labels.dtype.kind in "OU" and (empty := sum(not label.strip() for label in labels.tolist())):
        raise InputError(
            f"y is empty text in {empty:,} rows. Leave those rows out, or name their class."
        )
    return labels


def _of_one_type(labels: np.ndarray) -> np.ndarray:
    """Objects that are all booleans, or all numbers, as such."""
    kind = pd.api.types.infer_dtype(labels)
    if kind in ("boolean", "integer", "floating", "mixed-integer-float"):
        return np.array(labels.tolist())
    if kind != "string":
        examples = {type(label).__name__: label for label in labels.tolist()}
        shown = ", ".join(f"{name} ({label!r})" for name, label in examples.items())
        raise InputError(
            f"Unknown label type: y holds {shown}. Labels must be all text, all whole numbers or "
            "all booleans, as after y.astype(str)."
        )
    return labels


def group_codes(groups: Any, rows: Rows) -> np.ndarray:
    """A row with no group is a group of its own."""
    if groups is None:
        return np.arange(len(rows))
    if np.shape(groups) != (len(rows),):
        raise InputError(
            f"groups must hold one value for each of the {len(rows):,} rows, "
            f"but has the shape {np.shape(groups)}."
        )
    codes, names = pd.factorize(pd.Series(np.asarray(groups)))
    return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)


def _as_frame(X: Any) -> pd.DataFrame | None:
    if isinstance(X, pd.DataFrame):
        return X
    return X.to_pandas() if hasattr(X, "to_pandas") else None  # Arrow and Polars tables


def _numbers(estimator: Any, X: Any, reset: bool) -> Any:
    """A float64 array, or a CSR matrix if X is sparse and wide."""
    # A training matrix is copied, since the model keeps it.
    values = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=np.float64,
        order="C",
        copy=reset,
        ensure_all_finite="allow-nan",
    )
    if issparse(values) and values.shape[1] <= MAX_DENSE_WIDTH:
        values = values.toarray()
    if (huge := np.transpose((abs(values) > TOO_LARGE).nonzero())).size:
        raise InputError(
            f"X holds {values[tuple(huge[0])]:g} in row {huge[0, 0]}, column {huge[0, 1]}, and the "
            f"limit is {TOO_LARGE:g}. If that stands for a missing value, make it NaN."
        )
    return values

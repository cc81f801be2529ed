"""What both text sources do with their scores. A row with no text has NaN for its strangeness at
first, and then gets the usual one: whether a null is strange is not the text's business."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..columns.rows import Rows
from .source import Scores, TrainingSet


def distinct_texts(rows: Rows) -> tuple[Rows, np.ndarray]:
    """One row for each combination of texts, without the other columns, and each row's place among
    those."""
    places = np.zeros(len(rows), np.int64)
    for column in rows.texts:
        encoded = column.dictionary_encode(null_encoding="encode")
        places = pd.factorize(places * len(encoded.dictionary) + encoded.indices.to_numpy())[0]
    return texts_only(rows)[np.unique(places, return_index=True)[1]], places


def texts_only(rows: Rows) -> Rows:
    return Rows(rows.values[:, :0], rows.texts)


def join_scores(parts: Sequence[Scores]) -> Scores:
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def scores_of_rows(distinct: Scores, places: np.ndarray, usual: np.ndarray) -> Scores:
    """The rows' scores from those of their `distinct_texts`."""
    return Scores(distinct.classes[places], _fill(np.asarray(distinct.strangeness), usual)[places])


def gather_held_out(training: TrainingSet, folds: Sequence[Scores]) -> tuple[Scores, np.ndarray]:
    """The training rows' scores from those of each of `training.splits()`, and the median
    strangeness of the rows that have text."""
    signs = np.concatenate([np.asarray(fold.strangeness) for fold in folds])
    signs = signs[~np.isnan(signs[:, 0])]
    usual = np.median(signs, axis=0) if len(signs) else np.zeros(signs.shape[1])
    classes = np.zeros((len(training.rows), *folds[0].classes.shape[1:]), np.float32)
    strangeness = np.zeros((len(training.rows), len(usual)))
    for (_, tested), fold in zip(training.splits(), folds, strict=True):
        classes[tested], strangeness[tested] = fold
    return Scores(classes, _fill(strangeness, usual)), usual


def _fill(strangeness: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(strangeness), usual, strangeness)

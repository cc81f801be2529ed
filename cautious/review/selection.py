"""Which rows to label next: high epistemic doubt, spread out, and no near copies.

The most doubtful rows alone would all come from one gap in the training data. So a pool of them is
clustered, and each cluster gives the row whose prediction is the least probable.
"""

from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..columns.rows import Rows
from ..drift.reference import reference_of
from ..drift.samples import scramble
from ..model.fitted import Model
from ..novelty.search import nearest, without_near_copies

Ids = NDArray[np.int64]

_POOL_PER_PICK = 4
_BLOCK_ROWS = 512
# k-means++ places one centre at a time, which takes minutes for thousands.
_MAX_CAREFUL_STARTS = 1_000
_TEXT_DIMENSIONS = 256
# The squared distance between unit vectors with a cosine of 0.95.
_NEAR_TEXTS = 0.1
# In clustering, unrelated texts lie about as far apart as the two ends of a number's range.
_TEXT_SPREAD = 3.0
# More of a text would cost time, and hardly move its place.
_TEXT_LENGTH = 1_000


class Pool:
    """The most doubtful distinct rows among those offered so far. Its size is bounded.

    With `new_only` it refuses training rows and their near copies, whose labels are known.
    """

    def __init__(self, model: Model, budget: int, new_only: bool = True) -> None:
        reference = reference_of(model)
        self._budget, self._size = budget, _POOL_PER_PICK * budget
        self._space = reference.space
        self._is_text = [column.kind == "text" for column in model.schema.text_columns]
        self._radius = reference.anchors.near_copy
        # So that one radius serves for values and for texts.
        self._text_scale = np.sqrt(self._radius / _NEAR_TEXTS)
        self._points = self._place(model.schema.no_rows())
        anchors = reference.anchors.points[: None if new_only else 0]
        self._n_value_dimensions = anchors.shape[1]
        # A model keeps no texts, so its rows count as having none.
        self._known = np.pad(anchors, [(0, 0), (0, self._points.shape[1] - anchors.shape[1])])
        self._training = model.profile if new_only else None
        self._doubts, self._probabilities = np.empty((2, 0))
        self.row_ids: Ids = np.empty(0, dtype=np.int64)

    @property
    def floor(self) -> float:
        """A row with less doubt cannot enter, so it need not be read."""
        return float(self._doubts[-1]) if len(self._doubts) == self._size else -np.inf

    def offer(
        self, row_ids: Ids, doubts: np.ndarray, probabilities: np.ndarray, offered: Rows
    ) -> None:
        """`doubts` and `probabilities` are the columns `epistemic` and `probability`."""
        order = _by_doubt(row_ids, doubts)
        for start in range(0, len(order), _BLOCK_ROWS):
            rows = order[start : start + _BLOCK_ROWS]
            rows = rows[self._can_enter(row_ids[rows], doubts[rows])]
            if not len(rows):
                break
            points = self._place(offered[rows])
            new = self._are_new(offered[rows], points)
            rows = rows[new]
            self._add(row_ids[rows], doubts[rows], probabilities[rows], points[new])

    def pick(self) -> Ids:
        """At most `budget` row ids, the most doubtful first."""
        if len(self.row_ids) <= self._budget:
            return self.row_ids
        from sklearn.cluster import KMeans

        start = "k-means++" if self._budget <= _MAX_CAREFUL_STARTS else "random"
        means = KMeans(self._budget, init=start, n_init=1, max_iter=30, random_state=0)
        values, texts = np.hsplit(self._points, [self._n_value_dimensions])
        clusters = means.fit_predict(np.hstack([values, texts * _TEXT_SPREAD / self._text_scale]))
        order = np.argsort(self._probabilities, kind="stable")
        return self.row_ids[np.sort(order[np.unique(clusters[order], return_index=True)[1]])]

    def _place(self, rows: Rows) -> np.ndarray:
        """The drift checks' space, which knows no texts, with more dimensions for those."""
        points = self._space.place(rows.values[:, self._space.features])
        texts = list(compress(rows.texts, self._is_text))
        return np.hstack([points, self._text_scale * _text_vectors(texts)]) if texts else points

    def _can_enter(self, row_ids: Ids, doubts: np.ndarray) -> NDArray[np.bool_]:
        wins_tie = scramble(row_ids) < scramble(self.row_ids[-1:]).max(initial=0)
        return (doubts > self.floor) | ((doubts == self.floor) & wins_tie)

    def _are_new(self, rows: Rows, points: np.ndarray) -> NDArray[np.bool_]:
        """No near copy of a known row, of one in the pool, or of an earlier one of these."""
        new = ~self._training.contains(rows) if self._training else np.ones(len(rows), dtype=bool)
        for others in (self._points, self._known):
            new[new] = nearest(points[new], others)[0] > self._radius
        new[new] = without_near_copies(points[new], self._radius)
        return new

    def _add(
        self, row_ids: Ids, doubts: np.ndarray, probabilities: np.ndarray, points: np.ndarray
    ) -> None:
        row_ids, doubts = np.r_[self.row_ids, row_ids], np.r_[self._doubts, doubts]
        kept = _by_doubt(row_ids, doubts)[: self._size]
        self.row_ids, self._doubts = row_ids[kept], doubts[kept]
        self._probabilities = np.r_[self._probabilities, probabilities][kept]
        self._points = np.vstack([self._points, points])[kept]


def _text_vectors(texts: list[pa.Array]) -> np.ndarray:
    """Unit vectors of each row's pieces of words, so that alike texts lie close in any script."""
    from sklearn.feature_extraction.text import HashingVectorizer

    if not len(texts[0]):
        return np.empty((0, _TEXT_DIMENSIONS))
    pieces = HashingVectorizer(analyzer="char_wb", ngram_range=(4, 4), n_features=_TEXT_DIMENSIONS)
    starts = (pc.utf8_slice_codeunits(text, 0, _TEXT_LENGTH).fill_null("") for text in texts)
    rows = zip(*(start.to_pylist() for start in starts), strict=True)
    return pieces.transform(map(" ".join, rows)).toarray()


def _by_doubt(row_ids: Ids, doubts: np.ndarray) -> NDArray[np.intp]:
    """Far rows all have a degree of 1. A random order among them favours no part of the input."""
    return np.lexsort((scramble(row_ids), -doubts))

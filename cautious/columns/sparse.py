"""Sparse matrices that are too wide to be made dense, such as TF-IDF or one-hot codes.

The fullest columns become numbers. Which columns a row fills becomes a text, with one word for
each, so that the text sources learn from all of them in memory that grows with the filled cells.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from .rows import Rows
from .schema import Column, Schema

MAX_DENSE_WIDTH = 500
_MIN_FILLED_SHARE, _MAX_NUMBERS = 0.05, 200
# From here on each code point is a word by itself, and shares no letters with another.
_FIRST_WORD, _N_WORDS = 0x30000, 0xB0000


def learn_sparse(matrix: csr_array) -> Schema:
    counts = np.bincount(matrix.indices[matrix.data != 0], minlength=matrix.shape[1])
    fullest = np.argsort(-counts, kind="stable")[:_MAX_NUMBERS]
    fullest = np.sort(fullest[counts[fullest] >= _MIN_FILLED_SHARE * matrix.shape[0]])
    columns = (*(Column(f"column_{at}") for at in fullest), Column("filled columns", "text"))
    return Schema(columns, named=False, sparse_width=matrix.shape[1])


def encode_sparse(schema: Schema, matrix: csr_array) -> Rows:
    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    used, index = np.unique(matrix.indices, return_inverse=True)
    words = pa.array([chr(_FIRST_WORD + at % _N_WORDS) for at in used.tolist()], pa.large_string())
    lists = pa.LargeListArray.from_arrays(matrix.indptr.astype(np.int64), words.take(index))
    text = pc.binary_join(lists, pa.scalar(" ", pa.large_string()))
    numbers = [int(column.name.removeprefix("column_")) for column in schema.columns[:-1]]
    values = np.column_stack([matrix[:, numbers].toarray(), np.diff(matrix.indptr)])
    return Rows(np.ascontiguousarray(values, dtype=np.float64), (text,))

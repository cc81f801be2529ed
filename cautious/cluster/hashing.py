"""Dask's hash of any Python object, which is the same in every process."""

from dask.base import tokenize as tokenize

"""The records of `model.json` that all formats share. Their names never change."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from .._native.named_arrays import Arrays
from ..columns.schema import Column, Schema
from ..engines.settings import Settings


class SchemaRecord(BaseModel):
    columns: tuple[Column, ...]
    named: bool
    frame_names: tuple[str, ...] = ()
    sparse_width: int = 0

    @classmethod
    def of(cls, schema: Schema) -> Self:
        return cls.model_validate(schema, from_attributes=True)

    def restored(self) -> Schema:
        return Schema(self.columns, self.named, self.frame_names, self.sparse_width)


class SettingsRecord(BaseModel):
    preset: str
    utility: str
    caution: float
    tolerance: float
    support_solver: str
    prove_optimal: bool
    random_state: int
    column_kinds: dict[str, str] | None = None
    text_encoder: str | None = None
    scores: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls.model_validate(settings, from_attributes=True)

    def restored(self) -> Settings:
        return Settings(**dict(self))


class ClassArray(BaseModel):
    """Stands for classes that are among the arrays. Text and other objects are listed instead."""

    array: Literal["classes"] = "classes"


Classes = ClassArray | list[str | bool | int | float]


def store_classes(classes: np.ndarray, arrays: Arrays) -> Classes:
    if classes.dtype.kind in "OU":
        return classes.tolist()
    arrays["classes"] = classes
    return ClassArray()


def restore_classes(record: Classes, arrays: Arrays) -> np.ndarray:
    return arrays["classes"] if isinstance(record, ClassArray) else np.array(record, dtype=object)

"""The records of `model.json` that formats 1 and 2 share. Their names never change."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from .._native.named_arrays import Arrays
from ..columns.dates import DateOrder
from ..columns.schema import Column, Kind, Schema
from ..engines.settings import Settings


class ColumnRecord(BaseModel):
    name: str
    kind: Kind
    categories: tuple[str, ...]
    width: int
    unit: str
    parts: tuple[str, ...] = ()
    date_order: DateOrder = ""
    has_words: bool = False
    optional: bool = False

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(
            name=column.name,
            kind=column.kind,
            categories=column.categories,
            width=column.width,
            unit=column.unit,
            parts=column.parts,
            date_order=column.date_order,
            has_words=column.has_words,
            optional=column.optional,
        )

    def column(self) -> Column:
        return Column(
            self.name,
            self.kind,
            self.categories,
            self.width,
            self.unit,
            self.parts,
            self.date_order,
            self.has_words,
            self.optional,
        )


class SchemaRecord(BaseModel):
    columns: list[ColumnRecord]
    named: bool
    frame_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, schema: Schema) -> Self:
        return cls(
            columns=[ColumnRecord.of(c) for c in schema.columns],
            named=schema.named,
            frame_names=schema.frame_names,
        )

    def restored(self) -> Schema:
        return Schema(
            tuple(record.column() for record in self.columns), self.named, self.frame_names
        )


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
        return cls(
            preset=settings.preset,
            utility=settings.utility,
            caution=settings.caution,
            tolerance=settings.tolerance,
            support_solver=settings.support_solver,
            prove_optimal=settings.prove_optimal,
            random_state=settings.random_state,
            column_kinds=settings.column_kinds,
            text_encoder=settings.text_encoder,
            scores=settings.scores,
        )

    def restored(self) -> Settings:
        return Settings(
            self.preset,
            self.utility,
            self.caution,
            self.tolerance,
            self.support_solver,
            self.prove_optimal,
            self.random_state,
            self.column_kinds,
            self.text_encoder,
            self.scores,
        )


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

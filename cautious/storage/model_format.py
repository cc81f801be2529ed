"""Write a model of format 3, and read one of format 2 or 3. What 3 added has defaults."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, JsonValue

from .._native.named_arrays import Arrays, prefixed, under
from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.roles import Roles
from ..columns.schema import Schema
from ..decisions.acceptance import Acceptance
from ..decisions.conformal import Calibration
from ..decisions.groups import GroupCalibration
from ..engines.predictor import Choice
from ..engines.registry import ENGINES
from ..engines.settings import Settings
from ..metrics import Measures
from ..model.fitted import HeldOut, Model
from ..model.profile import TrainingProfile


class ClassArray(BaseModel):
    """Stands for classes that are among the arrays. Text and other objects are listed instead."""

    array: Literal["classes"] = "classes"


Classes = ClassArray | list[str | bool | int | float]


class _State(BaseModel):
    input: Schema
    classes: Classes
    settings: Settings
    predictor: str
    weights: tuple[float, float]
    choice: Choice
    held_out: list[HeldOut]
    conformal: tuple[float, bool] | None
    roles: Roles | None
    baselines: dict[str, Measures]
    class_table: ClassTable = NO_TABLE


def write(model: Model) -> tuple[JsonValue, Arrays]:
    arrays = {"held_out_doubt": model.held_out_doubt}
    arrays |= prefixed("predictor", model.predictor.to_arrays())
    arrays |= prefixed("profile", model.profile.to_arrays())
    if model.calibration:
        arrays |= prefixed("calibration", model.calibration.to_arrays())
    if model.acceptance:
        arrays |= prefixed("acceptance", model.acceptance.to_arrays())
    if model.group_calibration:
        arrays |= prefixed("groups", model.group_calibration.to_arrays())
    if not (is_listed := model.classes.dtype.kind in "OU"):
        arrays["classes"] = model.classes
    state = _State(
        input=model.schema,
        classes=model.classes.tolist() if is_listed else ClassArray(),
        settings=model.settings,
        predictor=model.predictor.engine,
        weights=model.weights,
        choice=model.choice,
        held_out=model.held_out,
        conformal=model.conformal,
        roles=model.roles,
        baselines=model.baselines,
        class_table=model.class_table,
    )
    return state.model_dump(mode="json", exclude={"settings": {"estimator"}}), arrays


def read(document: JsonValue, arrays: Arrays) -> Model:
    state = _State.model_validate(document)
    calibration, acceptance = under("calibration", arrays), under("acceptance", arrays)
    groups = under("groups", arrays)
    return Model(
        state.input,
        restore_classes(state.classes, arrays),
        state.settings,
        ENGINES[state.predictor].predictor.from_arrays(under("predictor", arrays)),
        state.weights,
        state.choice,
        TrainingProfile.from_arrays(under("profile", arrays)),
        state.held_out,
        arrays["held_out_doubt"],
        Calibration.from_arrays(calibration) if calibration else None,
        state.conformal,
        state.roles,
        Acceptance.from_arrays(acceptance) if acceptance else None,
        state.baselines,
        class_table=state.class_table,
        group_calibration=GroupCalibration.from_arrays(groups) if groups else None,
    )


def restore_classes(record: Classes, arrays: Arrays) -> np.ndarray:
    return arrays["classes"] if isinstance(record, ClassArray) else np.array(record, dtype=object)

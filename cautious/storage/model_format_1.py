"""Read a model of format 1. Nothing writes this format any more."""

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from .._native.named_arrays import Arrays, under
from ..columns.roles import Roles
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..decisions.conformal import Calibration
from ..engines.ceiling import FAR_EPISTEMIC, Ceiling
from ..engines.paper.predictor import DesignPredictor
from ..engines.predictor import Choice
from ..engines.settings import Settings
from ..model.fitted import HeldOut, Model
from ..model.profile import TrainingProfile
from .model_format import Classes, restore_classes


class _Notes(BaseModel):
    input: Roles | None = None


class _State(BaseModel):
    columns: Schema = Field(alias="schema")
    classes: Classes
    settings: Settings
    features: JsonValue
    penalty: float
    weights: tuple[float, float]
    choice: Choice
    held_out: list[HeldOut]
    conformal: tuple[float, bool] | None
    notes: _Notes


def read(document: JsonValue, arrays: Arrays) -> Model:
    state = _State.model_validate(document)
    numbers = _numbers("features", state.features) | _numbers("penalty", state.penalty)
    predictor = DesignPredictor.from_arrays(arrays | numbers)
    if predictor.features.novelty:
        predictor.ceiling = Ceiling(FAR_EPISTEMIC, predictor.ceiling.min_probability)
    schema, calibration = state.columns, under("calibration", arrays)
    return Model(
        schema,
        restore_classes(state.classes, arrays),
        state.settings,
        predictor,
        state.weights,
        state.choice,
        TrainingProfile.learn(
            schema, Rows(predictor.values), predictor.codes, arrays.get("groups"), whole=True
        ),
        state.held_out,
        arrays["held_out_doubt"],
        Calibration.from_arrays(calibration) if calibration else None,
        state.conformal,
        state.notes.input,
    )


def _numbers(path: str, value: JsonValue) -> Arrays:
    """Format 1 kept single numbers in its JSON, in a tree whose paths are the names of arrays."""
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {n: a for key, part in parts for n, a in _numbers(f"{path}.{key}", part).items()}
    return {path: np.asarray(value)} if isinstance(value, int | float) else {}

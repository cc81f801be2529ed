"""Write and read a model of format 2."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from .._native.named_arrays import Arrays, prefixed, under
from ..columns.roles import Roles
from ..model.conformal import Calibration
from ..model.design_predictor import DesignPredictor
from ..model.fitted import Choice, HeldOut, Model
from ..model.profile import TrainingProfile
from .model_records import Classes, SchemaRecord, SettingsRecord, restore_classes, store_classes


class _State(BaseModel):
    input: SchemaRecord
    classes: Classes
    settings: SettingsRecord
    predictor: Literal["design"]
    weights: tuple[float, float]
    choice: Choice
    held_out: list[HeldOut]
    conformal: tuple[float, bool] | None
    roles: Roles | None


def write(model: Model) -> tuple[JsonValue, Arrays]:
    assert isinstance(model.predictor, DesignPredictor)
    arrays = {"held_out_doubt": model.held_out_doubt}
    arrays |= prefixed("predictor", model.predictor.to_arrays())
    arrays |= prefixed("profile", model.profile.to_arrays())
    if model.calibration:
        arrays |= prefixed("calibration", model.calibration.to_arrays())
    state = _State(
        input=SchemaRecord.of(model.schema),
        classes=store_classes(model.classes, arrays),
        settings=SettingsRecord.of(model.settings),
        predictor="design",
        weights=model.weights,
        choice=model.choice,
        held_out=model.held_out,
        conformal=model.conformal,
        roles=model.roles,
    )
    return state.model_dump(mode="json"), arrays


def read(document: JsonValue, arrays: Arrays) -> Model:
    state = _State.model_validate(document)
    calibration = under("calibration", arrays)
    return Model(
        state.input.restored(),
        restore_classes(state.classes, arrays),
        state.settings.restored(),
        DesignPredictor.from_arrays(under("predictor", arrays)),
        state.weights,
        state.choice,
        TrainingProfile.from_arrays(under("profile", arrays)),
        state.held_out,
        arrays["held_out_doubt"],
        Calibration.from_arrays(calibration) if calibration else None,
        state.conformal,
        state.roles,
    )

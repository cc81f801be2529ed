"""Write a model of format 3, and read one of format 2 or 3. What 3 added has defaults."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from .._native.named_arrays import Arrays, prefixed, under
from ..columns.roles import Roles
from ..decisions.acceptance import Acceptance
from ..decisions.conformal import Calibration
from ..engines.blended.predictor import BlendedPredictor
from ..engines.paper.predictor import DesignPredictor
from ..metrics import Measures
from ..model.fitted import Choice, HeldOut, Model
from ..model.profile import TrainingProfile
from .model_records import Classes, SchemaRecord, SettingsRecord, restore_classes, store_classes


class _State(BaseModel):
    input: SchemaRecord
    classes: Classes
    settings: SettingsRecord
    predictor: Literal["design", "blended"]
    weights: tuple[float, float]
    choice: Choice
    held_out: list[HeldOut]
    conformal: tuple[float, bool] | None
    roles: Roles | None
    baselines: dict[str, Measures]
    held_out_trade: list[tuple[float, float]]


def write(model: Model) -> tuple[JsonValue, Arrays]:
    arrays = {"held_out_doubt": model.held_out_doubt}
    arrays |= prefixed("predictor", model.predictor.to_arrays())
    arrays |= prefixed("profile", model.profile.to_arrays())
    if model.calibration:
        arrays |= prefixed("calibration", model.calibration.to_arrays())
    if model.acceptance:
        arrays |= prefixed("acceptance", model.acceptance.to_arrays())
    state = _State(
        input=SchemaRecord.of(model.schema),
        classes=store_classes(model.classes, arrays),
        settings=SettingsRecord.of(model.settings),
        predictor="design" if isinstance(model.predictor, DesignPredictor) else "blended",
        weights=model.weights,
        choice=model.choice,
        held_out=model.held_out,
        conformal=model.conformal,
        roles=model.roles,
        baselines=model.baselines,
        held_out_trade=model.held_out_trade,
    )
    return state.model_dump(mode="json"), arrays


def read(document: JsonValue, arrays: Arrays) -> Model:
    state = _State.model_validate(document)
    calibration, acceptance = under("calibration", arrays), under("acceptance", arrays)
    kind = DesignPredictor if state.predictor == "design" else BlendedPredictor
    return Model(
        state.input.restored(),
        restore_classes(state.classes, arrays),
        state.settings.restored(),
        kind.from_arrays(under("predictor", arrays)),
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
        state.held_out_trade,
    )

"""Write a model of format 3, and read one of format 2 or 3. What 3 added has defaults."""

from pydantic import BaseModel, JsonValue

from .._native.named_arrays import Arrays, prefixed, under
from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.roles import Roles
from ..decisions.acceptance import Acceptance
from ..decisions.conformal import Calibration
from ..decisions.groups import GroupCalibration
from ..engines.predictor import Choice
from ..engines.registry import ENGINES
from ..metrics import Measures
from ..model.fitted import HeldOut, Model
from ..model.profile import TrainingProfile
from .model_records import Classes, SchemaRecord, SettingsRecord, restore_classes, store_classes


class _State(BaseModel):
    input: SchemaRecord
    classes: Classes
    settings: SettingsRecord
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
    state = _State(
        input=SchemaRecord.of(model.schema),
        classes=store_classes(model.classes, arrays),
        settings=SettingsRecord.of(model.settings),
        predictor=model.predictor.engine,
        weights=model.weights,
        choice=model.choice,
        held_out=model.held_out,
        conformal=model.conformal,
        roles=model.roles,
        baselines=model.baselines,
        class_table=model.class_table,
    )
    return state.model_dump(mode="json"), arrays


def read(document: JsonValue, arrays: Arrays) -> Model:
    state = _State.model_validate(document)
    calibration, acceptance = under("calibration", arrays), under("acceptance", arrays)
    groups = under("groups", arrays)
    return Model(
        state.input.restored(),
        restore_classes(state.classes, arrays),
        state.settings.restored(),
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

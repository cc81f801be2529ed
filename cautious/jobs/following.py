"""What a night learns from the late labels of earlier days, and how it tells of that."""

from collections.abc import Collection

from ..columns.wording import counted
from ..decisions.following import NO_LESSON
from ..labels.earlier_nights import EarlierNight, EarlierNights
from ..metrics import UNKNOWN
from ..model.fitted import Model
from ..model.following import learn
from ..nights.new_classes import NewClass, advice, still_unknown
from ..progress import say, warn
from ..storage.formats import DamagedError
from ..storage.manifest import Followed, FollowedNight
from ..storage.night_tables import NightTables

_NEW_CLASS_NIGHTS = 5


def follow(
    earlier: EarlierNights, model: Model, model_id: str, versions: Collection[str]
) -> Followed | None:
    """None if there is nothing to learn. `versions` are those of the model's folder."""
    nights = earlier.to_learn_from(model_id, versions)
    lesson = learn(model, [night.sample for night in nights])
    if lesson == NO_LESSON:
        return None
    labelled = [night for night in nights if night.sample.n_labels]
    used = [
        FollowedNight(
            day=night.manifest.options.day,
            folder=str(night.folder),
            model_id=night.manifest.model_id,
            run_id=night.manifest.run_id,
            n_labels=night.sample.n_labels,
        )
        for night in labelled
    ]
    own = [night for night in labelled if night.sample.is_own]
    return Followed(
        lesson=lesson, nights=used, new_classes=_new_classes(own[:_NEW_CLASS_NIGHTS], model)
    )


def tell(followed: Followed) -> None:
    labels = counted(sum(night.n_labels for night in followed.nights), "label")
    say(f"Following {labels} of {counted(len(followed.nights), 'earlier night')}")
    if followed.new_classes:
        warn(f"Recent nights had {advice(followed.new_classes)}")


def _new_classes(nights: list[EarlierNight], model: Model) -> list[NewClass]:
    def of(night: EarlierNight) -> list[NewClass]:
        if (night.sample.rows["label"] == UNKNOWN).any():
            try:
                return NightTables.read(night.folder).new_classes
            except DamagedError as error:
                warn(str(error))
        return []

    found = NewClass.pooled([of(night) for night in nights])
    return still_unknown(found, model.typed_classes, model.class_table)

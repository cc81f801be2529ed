"""What a night learns from the late labels of earlier days, and how it tells of that."""

from collections import Counter
from collections.abc import Collection

import pyarrow as pa

from ..columns.labels import class_codes
from ..columns.wording import counted
from ..decisions.following import NO_LESSON
from ..labels.earlier_nights import EarlierNight, EarlierNights
from ..metrics import UNKNOWN
from ..model.fitted import Model
from ..model.following import learn
from ..nights.new_classes import NewClass, advice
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
    n_rows: Counter[str] = Counter()
    shares: dict[str, float] = {}
    same_as: dict[str, str | None] = {}
    for night in nights:
        if (night.sample.rows["label"] == UNKNOWN).any():
            try:
                found = NightTables.read(night.folder).new_classes
            except DamagedError as error:
                warn(str(error))
                continue
            for new in found:
                n_rows[new.label] += new.n_rows
                shares[new.label] = shares.get(new.label, 0) + new.share / len(nights)
                same_as[new.label] = same_as.get(new.label) or new.same_as
    # A newer table of classes may have explained some of them since.
    codes = class_codes(pa.array(n_rows, "string"), model.typed_classes, None, model.class_table)
    names = (name for name, code in zip(n_rows, codes, strict=True) if code < 0)
    return NewClass.largest(NewClass(n, n_rows[n], shares[n], same_as[n]) for n in names)

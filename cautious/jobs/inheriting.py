"""`--like`: the options that were not given, as a stored version was trained with them."""

from collections.abc import Sequence
from typing import NamedTuple

from ..columns.class_table import NO_TABLE, ClassTable
from ..errors import InputError
from ..io.locations import Location
from ..model.fitted import Model
from ..progress import warn
from ..storage.models import load_model
from .options.base import Keywords
from .options.train import CURRENT, ModelOptions


class Inherited(NamedTuple):
    """What a version hands on that no option can say."""

    may_lack: Sequence[str] = ()  # columns to drop that the input need not have any more
    only: Sequence[str] | None = None  # the version's columns, if what it dropped is unknown
    class_table: ClassTable = NO_TABLE  # the version's


NOTHING = Inherited()


def inherited(
    options: ModelOptions, folder: Location, like: str | None
) -> tuple[ModelOptions, Inherited]:
    """`like` is a version's id, `CURRENT` or None."""
    if like is None:
        return _labelled(options), NOTHING
    model = load_model(folder, None if like == CURRENT else like)
    stored, own = _options_of(model), options.keywords()
    given = {name: value for name, value in own.items() if _is_given(value)}
    merged = _labelled(type(options).parse({**own, **stored, **given}))
    if "drop" in given:
        return merged, Inherited(class_table=model.class_table)
    if "drop" in stored:
        return merged, Inherited(may_lack=stored["drop"], class_table=model.class_table)
    warn(
        "That version does not record its --drop, --group, --time or --weight. Only its own "
        "columns become features. Give the other three again if it had them."
    )
    only = [*model.schema.inputs, *merged.training.column_kinds]
    return merged, Inherited(only=only, class_table=model.class_table)


def _options_of(model: Model) -> Keywords:
    settings = model.settings
    coverage, per_class = model.conformal or (None, False)
    options = {
        "preset": settings.preset,
        "utility": settings.utility,
        "caution": settings.caution,
        "seed": settings.random_state,
        "column_kinds": settings.column_kinds,
        "scores": settings.scores,
        "text_encoder": settings.text_encoder,
        "conformal": coverage,
        "per_class": per_class,
        "accept_accuracy": model.promise,
    }
    if model.roles is None:
        return options
    columns = ("label", "id", "drop", "group", "time", "weight")
    named = {name: value for name, value in model.roles.items() if name in columns}
    return {**options, **named, **model.roles.get("text", {})}


def _is_given(value: object) -> bool:
    return value is not None and value is not False and value not in ("", [], {})


def _labelled(options: ModelOptions) -> ModelOptions:
    if not options.label:
        raise InputError("Give --label, the column that holds the class.")
    return options

"""A fitted model that follows the labels of earlier nights."""

from collections.abc import Sequence
from dataclasses import replace

from ..decisions.following import (
    Lesson,
    learn_conformal_level,
    learn_correction,
    learn_threshold,
)
from ..decisions.past_nights import PastNight
from .fitted import Model


def learn(model: Model, nights: Sequence[PastNight]) -> Lesson:
    """What `nights`, the newest first, teach about the model's probabilities and promises."""
    correction, threshold, level = learn_correction(nights), None, None
    if model.acceptance and model.promise:
        threshold = learn_threshold(nights, correction, model.acceptance, model.promise)
    if model.calibration and model.conformal:
        level = learn_conformal_level(nights, correction, model.calibration, *model.conformal)
    return Lesson(correction, threshold, level)


def taught(model: Model, lesson: Lesson) -> Model:
    """The same fit, answering as the lesson says."""
    conformal = model.conformal
    if conformal and lesson.conformal_level is not None:
        conformal = lesson.conformal_level, conformal[1]
    corrected = model.corrected(lesson.correction)
    return replace(corrected, threshold=lesson.threshold, conformal=conformal)

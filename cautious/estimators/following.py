"""The nights that an estimator has been shown since its fit."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..columns.rows import Rows
from ..decisions.correction import NO_CORRECTION, Correction
from ..decisions.following import N_NIGHTS, learn_conformal_level, learn_correction, learn_threshold
from ..decisions.past_nights import PastNight, sample_rows
from ..errors import InputError
from ..model.fitted import Model
from .validation import partial_labels


@dataclass(frozen=True)
class ShownNights:
    nights: tuple[PastNight, ...] = ()  # the newest first
    correction: Correction = NO_CORRECTION

    def add(self, model: Model, rows: Rows, y: Any, accepted: Any, audit: Any, sets: Any) -> Self:
        codes, n_rows = partial_labels(y, model, len(rows)), len(rows)
        given = {"accept": None, "conformal_sets": None}
        if accepted is not None:
            given["accept"] = _checked(np.asarray(accepted, bool), (n_rows,), "accepted")
        if sets is not None:
            shape = n_rows, len(model.classes)
            given["conformal_sets"] = _checked(np.asarray(sets, bool), shape, "conformal_sets")
        audit = np.zeros(n_rows) if audit is None else audit
        audit, every = _checked(np.asarray(audit, bool), (n_rows,), "audit"), np.arange(n_rows)
        decisions = replace(model.decide(rows, "sets"), **given)  # type: ignore[arg-type]
        sample = sample_rows(decisions, every, every, codes, audit)
        # The level of the promise is only known when `predict_accept` names it.
        night = PastNight(sample, n_rows, promise=None if accepted is None else np.nan)
        nights = (night, *self.nights)[:N_NIGHTS]
        return type(self)(nights, learn_correction(nights))

    def threshold(self, model: Model, accuracy: float) -> float | None:
        assert model.acceptance is not None
        nights = [replace(night, promise=night.promise and accuracy) for night in self.nights]
        return learn_threshold(nights, self.correction, model.acceptance, accuracy)

    def level(self, model: Model, coverage: float, per_class: bool) -> float:
        assert model.calibration is not None
        arguments = self.nights, self.correction, model.calibration, coverage, per_class
        return learn_conformal_level(*arguments) or coverage


def _checked(values: Any, shape: tuple[int, ...], name: str) -> Any:
    if values.shape != shape:
        raise InputError(f"{name} has the shape {values.shape}, but X asks for {shape}.")
    return values

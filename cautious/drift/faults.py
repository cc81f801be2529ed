"""What damaged columns cost in accuracy, without labels, and the rows that each concerns.

The model answers a sample of the night twice: as it is, and mended. The harm is the probability, by
the mended rows, of their own answers less that of the answers given.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..columns.rows import Rows
from ..columns.schema import Schema
from ..model.fitted import Model
from .damage import Damage, concerned_cells, find_damage
from .reference import reference_of
from .verdict import ColumnFault

_PROBED_ROWS = 500
# Each of so many damaged columns costs one more scoring. Any others go by their importance.
_MAX_PROBED_COLUMNS = 10


def find_faults(model: Model, rows: Rows, moved: Sequence[str]) -> list[ColumnFault]:
    """The damaged columns among those that `moved`, the worst first, however slight the harm.
    `rows` are a uniform sample of the night, in random order."""
    names = [column.name for column in model.schema.columns]
    damages = find_damage(model, rows, [names.index(name) for name in moved])
    if not damages:
        return []
    harms = _Probe(model, rows, damages).harms()
    faults = [
        ColumnFault(column=names[d.column], harm=harm, clause=d.clause, concerns=d.concerns)
        for d, harm in zip(damages, harms, strict=True)
    ]
    return sorted(faults, key=lambda fault: -fault.harm)


def concerned_rows(model: Model, faults: Sequence[ColumnFault], rows: Rows) -> np.ndarray:
    """bool (n,): the rows whose answers the faults put in question. Each row is judged alone."""
    reference, names = reference_of(model), [column.name for column in model.schema.columns]
    concerned = np.zeros(len(rows), dtype=bool)
    for fault in faults:
        column = names.index(fault.column)
        concerned |= concerned_cells(reference, column, fault.concerns, rows.values)
    return concerned


class _Probe:
    """Rows of the sample as they are, and mended. Those of a small night come several times, each
    with other values for the lost ones."""

    def __init__(self, model: Model, sample: Rows, damages: list[Damage]) -> None:
        self._model, self._sample, self._damages = model, sample, damages
        self._picked = np.arange(_PROBED_ROWS) % len(sample)
        if len(sample) > _PROBED_ROWS:  # evenly, since the lost rows are the first of their kind
            self._picked = np.linspace(0, len(sample) - 1, _PROBED_ROWS).astype(np.intp)
        damaged = [damage.column for damage in damages]
        self._donors = reference_of(model).donors(sample.values[self._picked], damaged)

    def harms(self) -> list[float]:
        """For each damage, its part of the accuracy that all of them cost together."""
        model, damages = self._model, self._damages
        answers = self._probabilities([]).argmax(axis=1)
        mended = _calibrated(model, self._probabilities(damages))

        def loss(answers: np.ndarray) -> float:
            return float(np.mean(mended.max(axis=1) - mended[np.arange(len(mended)), answers]))

        weights = model.importances[[damage.column for damage in damages]] * loss(answers) + 1e-12
        for at in np.argsort(-weights)[:_MAX_PROBED_COLUMNS] if len(damages) > 1 else []:
            others = [damage for damage in damages if damage is not damages[at]]
            weights[at] = loss(self._probabilities(others).argmax(axis=1)) + 1e-12
        harms = loss(answers) * weights / weights.sum()
        return [
            min(float(harm) + self._harm_of_lost_text(damage, answers), 1.0)
            for damage, harm in zip(damages, harms, strict=True)
        ]

    def _harm_of_lost_text(self, damage: Damage, answers: np.ndarray) -> float:
        """A model keeps no texts to fill in. The rows lose the text's share of the accuracy that
        the model has over answers that are blind."""
        model = self._model
        if damage.lost is None or model.schema.columns[damage.column].kind != "text":
            return 0.0
        figures = model.held_out_figures
        accuracy = (figures["accuracy"] if figures else None) or 1.0
        blind = model.profile.class_counts[answers] / model.profile.n_rows
        is_lost = np.isin(self._picked, damage.lost)
        return max(
            float(model.importances[damage.column] * np.mean(is_lost * (accuracy - blind))), 0
        )

    def _probabilities(self, mended: list[Damage]) -> np.ndarray:
        schema, rows = self._model.schema, self._sample[self._picked]
        values, texts = rows.values, list(rows.texts)
        for damage in mended:
            column, place = schema.columns[damage.column], schema.slices[damage.column]
            if damage.restored is not None:
                values[:, place] = damage.restored[self._picked]
            elif damage.lost is not None and column.kind != "text":
                lost = np.isin(self._picked, damage.lost)
                values[lost, place] = self._donors[lost, place]
            if damage.restored_text is not None:
                texts[schema.text_columns.index(column)] = damage.restored_text.take(self._picked)
            elif column.has_words:
                at = schema.text_columns.index(column)
                texts[at] = _words_of_levels(schema, damage.column, values, texts[at])
        return self._model.fitted_probabilities(Rows(values, tuple(texts)))


def _calibrated(model: Model, probabilities: np.ndarray) -> np.ndarray:
    """The paper's are not fitted to the data, so they get the power that suits its accuracy."""
    accuracy = model.held_out_figures["accuracy"] if model.held_out_figures else None
    if model.settings.traits.is_calibrated or accuracy is None:
        return probabilities
    odds = probabilities / probabilities.max(axis=1, keepdims=True)
    powers = (odds**power for power in np.geomspace(0.25, 64, 25))
    best = min(powers, key=lambda each: abs(np.mean(1 / each.sum(axis=1)) - accuracy))
    return best / best.sum(axis=1, keepdims=True)


def _words_of_levels(schema: Schema, column: int, values: np.ndarray, own: pa.Array) -> pa.Array:
    """The text of a category of phrases: each known level's name, and elsewhere the row's `own`."""
    codes, levels = values[:, schema.slices[column].start], schema.columns[column].categories
    cells = zip(codes.tolist(), own.to_pylist(), strict=True)
    return pa.array([levels[int(code)] if code >= 0 else text for code, text in cells], own.type)

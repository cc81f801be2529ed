"""How much a model leans on a column."""

import numpy as np

from ..columns.rows import Rows
from ..model.fitted import Model
from .space import evenly
from .verdict import Reliance

_HIGH, _SOME = 0.1, 0.02
_SHUFFLED_ROWS = 200


def reliance_on(model: Model, column: int) -> Reliance | None:
    """`column` is a position in the schema."""
    if model.profile.importances is not None:
        importance = float(model.profile.importances[column])
    elif model.schema.text_columns:  # the profile has no texts to score
        return None
    else:
        importance = _permutation_importance(model, column)
    return "high" if importance >= _HIGH else "some" if importance >= _SOME else "low"


def _permutation_importance(model: Model, column: int) -> float:
    """The probability that moves to other classes when the column is shuffled."""
    sample, place = model.profile.values, model.schema.slices[column]
    values = np.asarray(sample[evenly(len(sample), _SHUFFLED_ROWS)], dtype=np.float64)
    shuffled = values.copy()
    shuffled[:, place] = np.random.default_rng(0).permutation(values[:, place])
    before, after = (model.fitted_probabilities(Rows(each)) for each in (values, shuffled))
    return float(np.abs(after - before).sum(axis=1).mean() / 2)

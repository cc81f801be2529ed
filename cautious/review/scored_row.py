"""One row of a result, with all that can be read or computed again about it."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from ..columns import cells
from ..columns.encoding import encode, find_features
from ..columns.rows import Rows
from ..labels.label_files import kept_labels
from ..preorder.relations import Relation
from ..progress import warn
from ..storage.finished import TO_REREAD, FinishedResult
from ..storage.row_tables import DEGREES
from .explanation import Explanation
from .lookup import read_row, rows_with_id


class ScoredRow:
    """What needs the model or the input raises an `InputError` if they are gone or changed."""

    def __init__(self, result: FinishedResult, row_id: int) -> None:
        self.result, self.row_id = result, row_id
        self.answer = read_row(result, row_id)
        classes = result.classes.to_pylist()
        self.prediction = classes.index(self.answer["prediction"][0].as_py())
        self._members = [classes.index(name) for name in self.answer["prediction_set"][0].as_py()]

    @cached_property
    def encoded(self) -> Rows:
        return encode(self.result.model.schema, self._input).rows

    @property
    def late_label(self) -> pa.Scalar:
        """Null if none has come."""
        return kept_labels(self.result).beside(self.answer["row_id"])["label"][0]

    def cell(self, column: int) -> str | None:
        """A column of the model's schema, as the input has it."""
        at = find_features(self.result.model.schema, self._input.column_names, "The input")[column]
        return None if at is None else cells.tidy(self._input.column(at))[0].as_py() or None

    def stored_explanation(self) -> Explanation | None:
        """From the result alone, which may lack the quadruples, or the preorder too."""
        return None if self._pairs is None else self._explanation(*self._pairs)

    def explanation(self) -> Explanation:
        """With what the result lacks computed again."""
        relation, quadruples = self._pairs or (None, None)
        if relation is None or quadruples is None:
            prove_optimal = self.result.manifest.options.prove_optimal or None
            decisions = self.result.model.decide(self.encoded, "pairs", prove_optimal)
            assert decisions.relation is not None and decisions.quadruples is not None
            relation = decisions.relation[0] if relation is None else relation
            quadruples = decisions.quadruples[0]
        return self._explanation(relation, quadruples)

    def _explanation(self, relation: np.ndarray, quadruples: np.ndarray | None) -> Explanation:
        members = self._members
        undominated = np.flatnonzero(~(relation & ~relation.T).any(axis=0)).tolist()
        if undominated != sorted(members):
            warn("This row is a close call: computed again, it gets the other set that follows.")
            members = undominated
        facts = self.result.night.facts
        epistemic, aleatoric = facts.weights
        return Explanation(facts.classes, members, relation, quadruples, (epistemic, aleatoric))

    @cached_property
    def _input(self) -> pa.Table:
        [(_, stored)] = self.result.reread([self.answer.select(TO_REREAD)])
        return stored

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray | None] | None:
        """The preorder (M, M) and the quadruples (P, 4), as far as `relations` holds them."""
        stored = rows_with_id(self.result.files("relations"), self.row_id)
        if stored is None:
            return None
        words = stored["relation"].to_numpy()
        tied = words == Relation.INDIFFERENT.name.lower()
        relation = np.eye(len(self.result.classes), dtype=bool)
        first, second = np.triu_indices(len(relation), 1)
        relation[first, second] = tied | (words == Relation.FIRST_PREFERRED.name.lower())
        relation[second, first] = tied | (words == Relation.SECOND_PREFERRED.name.lower())
        if DEGREES[0] not in stored.column_names:
            return relation, None
        return relation, np.column_stack([stored[name].to_numpy() for name in DEGREES])

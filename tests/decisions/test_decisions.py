import numpy as np
import pyarrow as pa

from cautious.decisions.decisions import Decisions
from cautious.metrics import ALEATORIC, CONFIDENT, UNLABELLED, measures
from cautious.nights.totals import Totals


def test_one_class_that_is_likelier_wrong_than_right_is_not_called_confident():
    probabilities = np.array([[0.5, 0.3, 0.2], [0.49, 0.3, 0.21], [0.4, 0.4, 0.2]])
    reason, zeros = np.array([CONFIDENT, CONFIDENT, ALEATORIC]), np.zeros(3, int)
    decisions = Decisions(probabilities > 0.35, probabilities, zeros, reason, zeros, zeros, zeros)
    classes = pa.array(["a", "b", "c"])
    table = pa.table(decisions.columns(classes))
    assert table["reason"].to_pylist() == ["confident", "tentative", "aleatoric"]
    found = measures(Totals.of(table, np.full(3, UNLABELLED), classes, None).counts.sum(0)[:-1])
    assert (found["single_share"], found["aleatoric_share"]) == (2 / 3, 1 / 3)

"""u65, u80 and the other measures of set-valued predictions."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import TypedDict

from .errors import InputError

# A set of k classes that holds the truth scores a/k - b/k².
UTILITY_COEFFICIENTS = {"u65": (1.6, 0.6), "u80": (2.2, 1.2)}

REASONS = ("confident", "aleatoric", "epistemic", "mixed")
CONFIDENT, ALEATORIC, EPISTEMIC, MIXED = range(4)

# Class codes of rows with no label, and with a label that the model never saw.
UNLABELLED = -1
UNKNOWN = -2


class Measures(TypedDict):
    """Scores and shares run from 0 to 1, and are None where there is nothing to average."""

    n_rows: int
    n_labelled: int
    u65: float | None
    u80: float | None
    accuracy: float | None
    coverage: float | None
    mean_set_size: float | None
    single_share: float | None
    single_accuracy: float | None
    epistemic_share: float | None
    aleatoric_share: float | None
    mixed_share: float | None


class HeldOut(Measures):
    """The measures on held-out rows, at one caution."""

    caution: float


MEASURES = tuple(Measures.__annotations__)


def set_utility(size: np.ndarray, utility: str) -> np.ndarray:
    """What sets of these sizes score when they hold the true class."""
    b = UTILITY_COEFFICIENTS[utility][1]
    size = np.maximum(size, 1)
    # As a = 1 + b, this form gives exactly 1 for a single class.
    return (1 + b * (1 - 1 / size)) / size


def expected_utility_sets(probabilities: np.ndarray, utility: str = "u65") -> np.ndarray:
    """Each row's most probable classes, as many as maximise the expected "u65" or "u80"."""
    return best_sets(probabilities, set_utility(np.arange(probabilities.shape[1]) + 1, utility))


def best_sets(probabilities: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """The sets, bool (n, M), with the best expected reward; the smallest where several tie.

    `rewards[k - 1]` is what a set of k classes earns if it holds the true one.
    """
    order = np.argsort(-probabilities, axis=1, kind="stable")
    expected = np.take_along_axis(probabilities, order, axis=1).cumsum(axis=1) * rewards
    return np.argsort(order, axis=1) <= expected.argmax(axis=1)[:, None]


def holds_truth(truth: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Whether each row's set (n, M) holds its class code; never for a negative code."""
    return (truth >= 0) & sets[np.arange(len(truth)), np.maximum(truth, 0)]


def row_utility(truth: np.ndarray, sets: np.ndarray, utility: str) -> np.ndarray:
    """Each row's u65 or u80, from class codes (n,) and sets (n, M). A negative code scores 0."""
    return holds_truth(truth, sets) * set_utility(sets.sum(axis=1), utility)


def u65(y: ArrayLike, sets: ArrayLike, classes: ArrayLike) -> float:
    """The mean u65 of boolean `sets` (n, M), whose columns follow `classes`; from 0 to 1."""
    return _mean_utility(y, sets, classes, "u65")


def u80(y: ArrayLike, sets: ArrayLike, classes: ArrayLike) -> float:
    """The mean u80 of boolean `sets` (n, M), whose columns follow `classes`; from 0 to 1."""
    return _mean_utility(y, sets, classes, "u80")


def u65_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """u65 as a scikit-learn `scoring=` argument; also for a pipeline or a fitted search."""
    return u65(y, *_predicted_sets(estimator, X))


def u80_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """u80 as a scikit-learn `scoring=` argument; also for a pipeline or a fitted search."""
    return u80(y, *_predicted_sets(estimator, X))


def class_codes(y: ArrayLike, classes: ArrayLike) -> np.ndarray:
    """The position of each label in `classes`, or `UNKNOWN`."""
    position = {label: code for code, label in enumerate(np.asarray(classes).tolist())}
    labels = np.asarray(y).ravel().tolist()
    return np.array([position.get(label, UNKNOWN) for label in labels], dtype=np.int64)


def known_codes(y: ArrayLike, classes: ArrayLike) -> np.ndarray:
    """`class_codes`, but refuse labels that could never match, as 1 and "1" cannot."""
    codes = class_codes(y, classes)
    labels = np.asarray(y, dtype=object).ravel()[codes == UNKNOWN].tolist()
    known = np.asarray(classes).tolist()
    is_text = {isinstance(one, str) for one in known}
    for label in labels:
        # Null is an unknown label among any classes, and NaN is no number.
        if (
            isinstance(label, str) not in is_text
            and isinstance(label, str | bytes | Real)
            and label == label
        ):
            raise InputError(
                f"y has labels such as {label!r}, but the classes are like {known[0]!r}. Give both "
                "in one type."
            )
    return codes


def count_outcomes(
    truth: np.ndarray,
    prediction: np.ndarray,
    sets: np.ndarray,
    reason: np.ndarray | None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The sums behind `measures`. Those of several pieces add up to those of the whole. `weights`
    are scaled to a mean of 1."""
    size, scaled = sets.sum(axis=1), None if weights is None else weights / weights.mean()
    labelled, single, covered = truth != UNLABELLED, size == 1, holds_truth(truth, sets)
    terms = (
        labelled,
        row_utility(truth, sets, "u65"),
        row_utility(truth, sets, "u80"),
        prediction == truth,
        covered,
        size,
        single,
        single & labelled,
        single & covered,
    )
    sums = [(term if scaled is None else term * scaled).sum() for term in terms]
    by_reason = np.zeros(len(REASONS)) if reason is None else np.bincount(reason, scaled, 4)
    return np.array([len(truth), *sums, *by_reason], dtype=np.float64)


def measures(counts: ArrayLike) -> Measures:
    """The `MEASURES` from summed `count_outcomes`, with None where there is nothing to average."""
    sums = np.asarray(counts).tolist()
    rows, labelled, sum_u65, sum_u80, right, covered, sizes = sums[:7]
    single, single_labelled, single_right, *by_reason = sums[7:]

    def share(part: float, whole: float) -> float | None:
        return part / whole if whole else None

    return {
        "n_rows": int(rows),
        "n_labelled": round(labelled),
        "u65": share(sum_u65, labelled),
        "u80": share(sum_u80, labelled),
        "accuracy": share(right, labelled),
        "coverage": share(covered, labelled),
        "mean_set_size": share(sizes, rows),
        "single_share": share(single, rows),
        "single_accuracy": share(single_right, single_labelled),
        "epistemic_share": share(by_reason[EPISTEMIC], sum(by_reason)),
        "aleatoric_share": share(by_reason[ALEATORIC], sum(by_reason)),
        "mixed_share": share(by_reason[MIXED], sum(by_reason)),
    }


def _mean_utility(y: ArrayLike, sets: ArrayLike, classes: ArrayLike, utility: str) -> float:
    truth, members = known_codes(y, classes), np.asarray(sets)
    expected = (len(truth), len(np.asarray(classes)))
    if members.shape != expected or not len(truth) or not np.isin(members, (0, 1)).all():
        raise InputError(
            f"sets must be booleans with one row for each label and one column for each class, "
            f"{expected}, and at least one row; got {members.dtype} of shape {members.shape}."
        )
    return float(row_utility(truth, members.astype(bool), utility).mean())


def _predicted_sets(estimator: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Sets and classes. scikit-learn's wrappers do not pass `predict_set` on, so unwrap them."""
    if hasattr(estimator, "predict_set"):
        return estimator.predict_set(X), estimator.classes_
    if hasattr(estimator, "best_estimator_"):
        return _predicted_sets(estimator.best_estimator_, X)
    if hasattr(estimator, "steps"):
        transformed = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return _predicted_sets(estimator[-1], transformed)
    return np.asarray(estimator.predict(X))[:, None] == estimator.classes_, estimator.classes_

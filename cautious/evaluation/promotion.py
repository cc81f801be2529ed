"""Why one model should not take over from another, as far as the two models show it themselves."""

import math

from ..errors import quote
from ..model.fitted import Model

# Held-out scores come from different rows. A drop counts if it is this many standard errors, and
# this large.
_STANDARD_ERRORS, _MIN_DROP = 2.0, 0.01


def lost_columns(current: Model, new: Model) -> list[str]:
    """What the jobs downstream would no longer find in the results, each as a phrase."""
    lost = []
    if current.roles and current.roles["id"] and not (new.roles and new.roles["id"]):
        lost.append(f"it loses the id, column {quote(current.roles['id'])}")
    if current.promise is not None and new.promise is None:
        lost.append(f"it loses the promise of --accept-accuracy {current.promise:g}")
    if current.conformal and not new.conformal:
        lost.append(f"it loses the sets of --conformal {current.conformal[0]:g}")
    if current.groups and not new.groups:
        lost.append("it loses the groups of --classes")
    return lost


def objections(current: Model, new: Model) -> list[str]:
    """`lost_columns`, and where the new model's held-out rows show it to be worse."""
    found = lost_columns(current, new)
    if (share := _accepted_share(current)) and _accepted_share(new) == 0:
        found.append(f"it can accept no row, and the current one accepts {share:.0%}")
    utility = current.settings.utility
    if (before := _best_score(current, utility)) and (after := _best_score(new, utility)):
        error = math.sqrt(sum(score * (1 - score) / n_rows for score, n_rows in (before, after)))
        if before[0] - after[0] > max(_STANDARD_ERRORS * error, _MIN_DROP):
            found.append(f"its held-out {utility} is {after[0]:.3f}, against {before[0]:.3f}")
    return found


def _accepted_share(model: Model) -> float | None:
    if model.acceptance is None or model.promise is None:
        return None
    return model.acceptance.share(model.promise)


def _best_score(model: Model, utility: str) -> tuple[float, int] | None:
    """At the best caution, since another is the user's choice, with the number of rows."""
    scores = [
        (row["u65"] if utility == "u65" else row["u80"], row["n_rows"]) for row in model.held_out
    ]
    return max(((score, n_rows) for score, n_rows in scores if score is not None), default=None)

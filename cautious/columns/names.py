"""Find columns by name, forgiving letter case and outer spaces where that is unambiguous."""

import difflib
from collections import defaultdict
from collections.abc import Sequence

from ..errors import InputError, quote, quote_all
from ..io.names import name_key


def locate(names: Sequence[str], wanted: Sequence[str], where: str) -> list[int | None]:
    """The position of each wanted column among `names`, or None where it is absent."""
    exact = {name: position for position, name in enumerate(names)}
    if len(exact) == len(names) and all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    alike = defaultdict(list)
    for position, name in enumerate(names):
        alike[name_key(name)].append(position)
    asked = {name.strip() for name in wanted}
    positions = []
    for name in wanted:
        near = alike.get(name_key(name), [])
        found = (
            [at for at in near if names[at] == name]
            or [at for at in near if names[at].strip() == name.strip()]
            # A column that is asked for in its own spelling cannot also stand in for another.
            or [at for at in near if names[at].strip() not in asked]
        )
        if len(found) > 1:
            raise InputError(
                f"{where} has {len(found)} columns that could be {quote(name)}: "
                f"{quote_all([names[at] for at in found])}. Rename or remove all but one."
            )
        positions.append(found[0] if found else None)
    return positions


def require(names: Sequence[str], wanted: Sequence[str], where: str, remedy: str) -> list[int]:
    """Like `locate`, but refuse a table that lacks a column, and suggest near names."""
    positions = locate(names, wanted, where)
    found = [position for position in positions if position is not None]
    if len(found) == len(wanted):
        return found
    absent = [name for name, at in zip(wanted, positions, strict=True) if at is None]
    used = set(found)
    spare = {name_key(name): name for at, name in enumerate(names) if at not in used}
    shown = ", ".join(_with_suggestion(name, spare) for name in absent[:8])
    more = f" and {len(absent) - 8:,} more" if len(absent) > 8 else ""
    raise InputError(
        f"{where} has no column{'s' * (len(absent) > 1)} {shown}{more}. "
        f"Its columns are {quote_all(names, 12) or 'none'}. {remedy}"
    )


def find_column(names: Sequence[str], wanted: str, where: str) -> str:
    """The table's own spelling of one column that it must have."""
    return names[require(names, [wanted], where, "Name one of them.")[0]]


def _with_suggestion(name: str, spare: dict[str, str]) -> str:
    near = [quote(spare[key]) for key in difflib.get_close_matches(name_key(name), spare, n=2)]
    return quote(name) + (f" (did you mean {' or '.join(near)}?)" if near else "")

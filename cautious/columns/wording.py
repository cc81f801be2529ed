"""Numbers and lists as a reader expects them. None stands for a value that does not apply."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

NO_VALUE = "–"

# Control characters are illegal in SVG and can drive a terminal. Direction overrides would reorder
# the text around a name.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def clip(value: object, length: int = 80) -> str:
    """A user's value as one printable line of at most `length` characters."""
    text = str(value)
    if len(text) > length:
        text = text[: length - 1] + "…"
    return _UNPRINTABLE.sub("\ufffd", re.sub(r"[\t\r\n]", " ", text))


def named(value: object, length: int = 60) -> str:
    """In quotes, by which it is blanked where no cell's value may go."""
    return f"“{clip(value, length)}”"


def clip_apart(names: Sequence[str], length: int) -> list[str]:
    """`clip` for names that must stay distinguishable: each keeps the part that is its own.

    Names that still read alike end in their position, such as "#2".
    """
    shared = dict.fromkeys(names, 0)
    ordered = sorted(shared)
    for first, second in zip(ordered, ordered[1:], strict=False):
        shared[second] = len(commonprefix([first, second]))
        shared[first] = max(shared[first], shared[second])
    texts = [_clip_around(name, shared[name], length) for name in names]
    uses = Counter(texts)
    return [
        text if uses[text] == 1 else f"{clip(text, length - len(str(at)) - 1)}#{at}"
        for at, text in enumerate(texts, 1)
    ]


def _clip_around(name: str, place: int, length: int) -> str:
    """Shorten a name so that its character at `place` shows, and the start of that word."""
    if len(name) <= length or place < length - 1:
        return clip(name, length)
    head = length // 4
    room = length - head - 1
    word = re.search(r"[^\W_]*\Z", name[:place])
    start = max(word.start() if word else place, place - room // 2)
    return clip(name[:head] + "…" + name[min(start, len(name) - room) :], length)


def count(value: float | None) -> str:
    return NO_VALUE if value is None else f"{round(value):,}"


def counted(value: float, noun: str, plural: str | None = None) -> str:
    """`counted(1, "row")` is "1 row", and `counted(1200, "row")` is "1,200 rows"."""
    return f"{count(value)} {noun if value == 1 else plural or noun + 's'}"


def percent(share: float | None, digits: int = 1) -> str:
    """A share as a percentage. Only exactly none and exactly all read as 0% and 100%."""
    if share is None or math.isnan(share):
        return NO_VALUE
    if share in (0, 1):
        return f"{share:.0%}"
    step = 10.0 ** -(digits + 2)
    if 0 < share < step:
        return f"<{step:.{digits}%}"
    if 1 - step < share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


def number(value: float | None, digits: int = 3) -> str:
    """A value of any magnitude, to `digits` significant digits, with an exponent only if needed."""
    if value is None or math.isnan(value):
        return NO_VALUE
    if 10**digits - 1 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def listing(items: Sequence[str], limit: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    shown = list(items)
    if len(shown) > limit:
        shown = [*shown[: limit - 1], f"{len(shown) - limit + 1:,} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)

"""What stands before and after the digits of a number: signs, currencies, multiples and units."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

MULTIPLES = "multiples"


def _sizes(table: dict[str, float]) -> dict[str, float]:
    return {word: size for words, size in table.items() for word in words.split()}


# The words that can be converted into each other. Letter case counts only in a single letter.
SCALES = {
    "time": _sizes(
        {
            "ms": 1e-3,
            "s sec secs second seconds": 1,
            "min mins minute minutes": 60,
            "h hr hrs hour hours": 3_600,
            "d day days": 86_400,
            "w wk wks week weeks": 604_800,
            "mo mos month months": 2_629_746,
            "y yr yrs year years": 31_556_952,
        }
    ),
    "length": _sizes(
        {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344}
    ),
    "mass": _sizes(
        {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb lbs": 453.59237}
    ),
    "volume": _sizes({"ml": 1e-3, "cl": 0.01, "dl": 0.1, "l L": 1, "hl": 100}),
    "bytes": _sizes({"B byte bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12})
    | {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40},
    MULTIPLES: _sizes(
        {
            "k K thousand tsd": 1e3,
            "lakh lakhs": 1e5,
            "m M mm mn mio mln million millions": 1e6,
            "crore crores": 1e7,
            "b B bn mrd bln billion billions": 1e9,
            "T tn trillion": 1e12,
            "万": 1e4,
            "億 亿": 1e8,
        }
    ),
}

_SIGN_OF = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_CURRENCY_WORDS = re.compile(
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|HKD|HUF|IDR|ILS|ISK|KES|KRW|MAD|MXN|"
    "MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|VND|ZAR|"
    r"[A-Z]{1,2}[$¥]|(?:[Kk]r|Fr|Rs|Rp|zł|Kč|Ft|lei|руб)\.?|円|元"
)
_COMPARISON = re.compile(r"[<>]=?|[≤≥~≈]|ca\.|approx\.")
_FIRST_WORD = re.compile(r"([^\W\d_]+)\.?\s*(.*)")


class Affixes(NamedTuple):
    """`sign` is 1 or -1. `before` is a currency or a comparison such as `<`, if anything."""

    sign: int
    before: str
    after: str

    @property
    def has_currency(self) -> bool:
        return is_currency(self.before) or is_currency(self.after)

    def meaning(self, scale: str, unit: str) -> tuple[float, str]:
        """The factor that brings the number to `unit` by the words of a scale, and the mark that
        is then left: a currency, a unit or any other."""
        sizes, factor, after = SCALES.get(scale, {}), 1.0, self.after
        if (found := _FIRST_WORD.fullmatch(after)) and (size := sizes.get(_key(found[1]))):
            if scale == MULTIPLES:
                factor, after = size, found[2]
            elif not found[2]:
                factor, after = size / sizes[_key(unit)], unit
        return self.sign * factor, self.before + mark_key(after)


def affixes(before: str, after: str) -> Affixes | None:
    """From the text on both sides of the digits. None if that makes the cell no number."""
    after = re.sub(r"^[.,]-|^[.,](?!\S)", "", after)  # as in the price 12,- and in 12.
    before, after = before.replace(" ", ""), after.strip()
    n_minus = before.count("-")
    if "(" in before and ")" in after:
        before, after, n_minus = before.replace("(", ""), after.replace(")", ""), n_minus + 1
    if after.startswith("-") != after.endswith("-") and not is_currency(after.strip("- ")):
        return None
    n_minus += after.startswith("-") or after.endswith("-")
    before, after = re.sub("[-+]", "", before, count=1), after.strip("- ")
    comparison = found[0] if (found := _COMPARISON.match(before)) else ""
    before = before.removeprefix(comparison)
    if n_minus > 1 or not (before in ("", "%") or is_currency(before)):
        return None
    if len(after.split()) > 2 or re.search(r"^[.,]|[()]", after):
        return None
    return Affixes(-1 if n_minus else 1, comparison + mark_key(before), after)


def mark_key(mark: str) -> str:
    """One spelling for a currency's sign and its code."""
    return _SIGN_OF.get(mark, mark)


def is_currency(mark: str) -> bool:
    mark = mark_key(mark)
    is_sign = len(mark) == 1 and unicodedata.category(mark) == "Sc"
    return is_sign or bool(_CURRENCY_WORDS.fullmatch(mark))


def scale_of(seen: Collection[Affixes]) -> str:
    """The scale whose words explain all that follows a column's numbers, if there is one."""
    words = {_key(one.after.rstrip(".")) for one in seen if one.after}
    is_money = any(one.has_currency for one in seen)
    for scale, sizes in SCALES.items():
        # A B after some numbers and nothing after the others is a billion, and no byte.
        if words and words <= sizes.keys() and not is_money and words != {"B"}:
            return scale
    meanings = [one._replace(sign=1, before="").meaning(MULTIPLES, "") for one in seen]
    rests = {rest for _, rest in meanings if not is_currency(rest)}
    has_multiples = is_money or any(factor != 1 for factor, _ in meanings)
    return MULTIPLES if has_multiples and len(rests - {"+"}) <= 1 else ""


def _key(word: str) -> str:
    return word.lower().rstrip(".") if len(word) > 1 else word

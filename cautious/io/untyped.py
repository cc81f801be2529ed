"""Columns of untyped text, as CSV has them: their decimal mark, and how they spell values."""

import pyarrow as pa

# The key, in a field's metadata, that marks a column as the untyped text of a CSV file. Its value
# is the file's decimal mark: ".", ",", "" if the file does not show it, or DOUBTFUL.
DECIMAL_KEY = b"cautious.decimal"
DOUBTFUL = "?"  # the file does not show it, and even a point may be grouping thousands

# Spellings that never mean anything but "no value", in lower case.
BLANKS = ("", "?", "n/a", "#n/a", "#na", "nan", "-nan", "<na>", "nat", "null", "(null)", "\\n")
# These mean "no value" among numbers and dates, but may also name a category.
MAYBE_BLANKS = ("na", "n.a.", "none", "nil", "missing", "-", "--", "\u2013", "\u2014", ".")

_EXPONENT = r"(?:e[+-]?\d+)?"
GROUPED = r"[+-]?[1-9]\d{0,2}"
WITH_POINT = rf"[+-]?(?:\d+\.?\d*|\.\d+){_EXPONENT}|{GROUPED}(?:,\d\d\d)+(?:\.\d*)?"
WITH_COMMA = rf"[+-]?(?:\d+,?\d*|,\d+){_EXPONENT}|{GROUPED}(?:\.\d\d\d)+(?:,\d*)?"


def text_field(name: str, decimal: str = ".") -> pa.Field:
    """A column of untyped text, whose values decide what it is."""
    return pa.field(name, pa.string(), metadata={DECIMAL_KEY: decimal})

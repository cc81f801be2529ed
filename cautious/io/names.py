"""How the names of columns are compared, and how many a table may have."""

import unicodedata
from functools import lru_cache

from ..errors import InputError

MAX_COLUMNS = 10_000


@lru_cache(maxsize=MAX_COLUMNS)
def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def check_column_count(count: int, where: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{where} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save only the columns that are needed."
        )

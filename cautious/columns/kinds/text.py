"""Free text. The text sources read its words, and its column of the matrix holds its length."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells
from ..chunks import Chunk, Parsed
from ..schema import Column
from .sample import MIN_ROWS, Sample, Verdict

_LEVELS_WITH_WORDS, _SAMPLE_CELLS = 50, 10_000
# Chinese, Japanese and Thai have no spaces between their words.
_WORDS = r"\pL\pL[^\pL\d]*\s.*\pL|\pL.*\s.*\pL\pL|[^\x00-\x7f]{3}|^[\pL\pM'.@-]{3,}$"
_PHRASE = r"\pL\pL[ /,&-]+\pL\pL"


def guess(sample: Sample) -> Verdict | None:
    levels, n_rows = sample.levels.keys, sample.levels.counts.sum()
    if _is_prose(levels) and len(levels) > n_rows / 10:
        return learn(sample)
    return learn(sample) if mostly_differ(sample) and _share_with(levels, _WORDS) >= 0.5 else None


def learn(sample: Sample) -> Verdict:
    return Column(sample.name, "text", optional=True)


def read(column: Column, chunk: Chunk) -> Parsed:
    """Null where the cell is blank, as CSV cannot tell empty text from none."""
    text = cells.tidy(chunk.array)
    short = np.flatnonzero(cells.flags(pc.less(pc.binary_length(text), 7)))
    blank = np.zeros(len(text), dtype=bool)
    blank[short] = cells.is_blank(text.take(short), cells.NULLS)
    text = cells.blank_out(text, blank).cast(pa.large_string())
    return Parsed.of(pc.utf8_length(text).to_numpy(zero_copy_only=False))._replace(text=text)


def mostly_differ(sample: Sample) -> bool:
    n_levels, n_rows = len(sample.levels.keys), sample.levels.counts.sum()
    return (n_levels > n_rows / 2 and n_levels >= MIN_ROWS) or n_levels == n_rows >= 10


def has_words(sample: Sample) -> bool:
    """Whether a category's levels are phrases, as breeds and job titles are."""
    levels = sample.levels.keys
    # Words add nothing where each level has rows enough to speak for itself.
    is_sparse = len(levels) > max(_LEVELS_WITH_WORDS, sample.levels.counts.sum() / 200)
    return _is_prose(levels) or (is_sparse and _share_with(levels, _PHRASE) >= 0.3)


def _is_prose(levels: pa.Array) -> bool:
    return len(levels) > MIN_ROWS and pc.mean(pc.count_substring(levels, " ")).as_py() >= 4


def _share_with(levels: pa.Array, pattern: str) -> float:
    some = levels[:: len(levels) // _SAMPLE_CELLS + 1]
    return cells.flags(pc.match_substring_regex(some, pattern)).mean()

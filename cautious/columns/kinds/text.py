"""Free text and tags. The text sources read the words, and the matrix holds the length."""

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
_LIST = r"""(?s)\[\s*(?:["'].*["']|[-\d,\s]*)\s*\]"""
_HTML = r"(?i)<(?:/[a-z][a-z0-9]*|br ?/?|p|!doctype [^<>]*|(?:html|body|div|p|a|img|span) [^<>]*)>"
_BLOCKS = "address,article,blockquote,br,dd,div,dt,h1,h2,h3,h4,h5,h6,hr,li,p,pre,td,th,title,tr"


def guess(sample: Sample) -> Verdict | None:
    levels, n_rows = sample.levels.keys, sample.levels.counts.sum()
    is_text = sample.share(_LIST) >= 0.9 or (_is_prose(levels) and len(levels) > n_rows / 10)
    if not is_text and mostly_differ(sample):
        is_text = _share_with(levels, _WORDS) >= 0.5 or _are_tags(levels)
    return learn(sample) if is_text else None


def learn(sample: Sample) -> Verdict:
    is_list = any(map(cells.is_list, sample.types)) or sample.share(_LIST) >= 0.9
    return Column(sample.name, "text", optional=True, markup="list" if is_list else "html")


def read(column: Column, chunk: Chunk) -> Parsed:
    """Null where the cell is blank, as CSV cannot tell empty text from none."""
    text = _items(chunk.array) if column.markup == "list" else cells.tidy(chunk.array)
    if column.markup == "html":
        text = _without_html(text)
    short = np.flatnonzero(cells.flags(pc.less(pc.binary_length(text), 7)))
    blank = np.zeros(len(text), dtype=bool)
    blank[short] = cells.is_blank(text.take(short), cells.NULLS)
    text = cells.blank_out(text, blank).cast(pa.large_string())
    return Parsed.of(pc.utf8_length(text).to_numpy(zero_copy_only=False))._replace(text=text)


def mostly_differ(sample: Sample) -> bool:
    n_levels, n_rows = len(sample.levels.keys), sample.levels.counts.sum()
    return (n_levels > n_rows / 2 and n_levels >= MIN_ROWS) or n_levels == n_rows >= 10


def has_words(sample: Sample) -> bool:
    """Whether a category's levels are phrases, as breeds and job titles are, or sets of tags."""
    levels = sample.levels.keys
    # Words add nothing where each level has rows enough to speak for itself.
    is_sparse = len(levels) > max(_LEVELS_WITH_WORDS, sample.levels.counts.sum() / 200)
    return _is_prose(levels) or (
        is_sparse and (_share_with(levels, _PHRASE) >= 0.3 or _are_tags(levels))
    )


def _is_prose(levels: pa.Array) -> bool:
    return len(levels) > MIN_ROWS and pc.mean(pc.count_substring(levels, " ")).as_py() >= 4


def _share_with(levels: pa.Array, pattern: str) -> float:
    some = levels[:: len(levels) // _SAMPLE_CELLS + 1]
    return cells.flags(pc.match_substring_regex(some, pattern)).mean()


def _are_tags(levels: pa.Array) -> bool:
    """Whether the cells put together a far smaller number of words, with whatever between them."""
    some = levels[:: len(levels) // _SAMPLE_CELLS + 1]
    words = pc.split_pattern_regex(some, r"[^\pL\pM\pN]+")
    counts = words.value_lengths().to_numpy()
    # The parts of a code, such as AP-0012, are always equally many.
    is_joined = np.ptp(counts) > 0 or _share_with(levels, "[|;,]") >= 0.3
    return (
        is_joined and np.mean(counts > 1) >= 0.3 and len(words.flatten().unique()) <= len(some) / 2
    )


def _items(array: pa.Array) -> pa.Array:
    """Lists, or the text that JSON, Python or NumPy writes for them, as their joined items."""
    if cells.is_list(array.type) and not pa.types.is_nested(array.type.value_type):
        items = cells.as_text(array.values).fill_null("")
        lists = pa.ListArray.from_arrays(pa.array(array.offsets.to_numpy()), items)
        return cells.tidy(pc.binary_join(lists, ", "))
    text = pc.replace_substring_regex(cells.tidy(array), r"""^\[\s*["']?|["']?\s*\]$""", "")
    return pc.replace_substring_regex(text, r"""["'](?:\s*,\s*|\s+)["']""", ", ")


def _without_html(text: pa.Array) -> pa.Array:
    # Few texts have a "<" at all, and the bytes show which far faster than a pattern can.
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1] if len(text) else [0]
    signs = np.flatnonzero(np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]] == ord("<"))
    rows = np.unique(np.searchsorted(ends, ends[0] + signs, side="right") - 1)
    is_html = np.zeros(len(text), dtype=bool)
    is_html[rows] = cells.flags(pc.match_substring_regex(text.take(rows), _HTML))
    if not is_html.any():
        return text
    shown = pa.array(map(_shown_text, text.filter(is_html).to_pylist()), pa.string())
    return pc.replace_with_mask(text, is_html, cells.tidy(shown))


def _shown_text(html: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    page.strip_tags(["script", "style", "template"])
    for block in page.css(_BLOCKS):
        block.insert_before(" ")
        block.insert_after(" ")
    return " ".join(page.root.text().split()) if page.root else ""

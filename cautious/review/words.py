"""Which words of a text moved a row toward its prediction, found by leaving each one out."""

import re

import numpy as np
import pyarrow as pa

from ..columns.rows import Rows
from ..model.attribution import log_odds
from ..model.fitted import Model

MAX_WORDS = 500

# Chinese and Japanese have no spaces, so each sign counts as a word.
_SIGN = "\u3040-\u30ff\u3400-\u9fff"
# All but spaces and punctuation. `\w` would cut Hindi and Thai words at their vowel marks.
_LETTERS = rf"[^\s!-/:-@\[-`{{-~¡«»¿\u2000-\u206f\u3000-\u303f\uff01-\uff0f{_SIGN}]+"
_WORD = re.compile(f"[{_SIGN}]|{_LETTERS}(?:['’]{_LETTERS})*")


def word_effects(model: Model, row: Rows, text: int, prediction: int) -> dict[str, float]:
    """How far the log odds of the prediction fall without each word of `row.texts[text]`.

    The largest fall comes first. A word goes wherever it occurs, in any letter case. The text's
    length, which the model also sees, stays as it was.
    """
    whole = row.texts[text][0].as_py() or ""
    words = list(dict.fromkeys(word.lower() for word in _WORD.findall(whole)))[:MAX_WORDS]
    variants = [whole, *(_without(whole, word) for word in words)]
    copies = row[[0] * len(variants)]
    texts = list(copies.texts)
    texts[text] = pa.array(variants, texts[text].type)
    probabilities = model.fitted_probabilities(Rows(copies.values, tuple(texts)))
    scores = log_odds(probabilities, np.full(len(variants), prediction))
    falls = scores[0] - scores[1:]
    return {words[at]: float(falls[at]) for at in np.argsort(-falls, kind="stable")}


def _without(text: str, word: str) -> str:
    return " ".join(
        _WORD.sub(lambda found: "" if found[0].lower() == word else found[0], text).split()
    )

"""N-grams, their vectors and the linear solver, against plain Python and SciPy."""

import re
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize
from scipy.sparse import csr_array

from cautious.sources.text import entmax, ngram_vocabulary
from cautious.sources.text.ngram_vocabulary import Vocabulary
from cautious.sources.text.ngrams import MAX_CHARACTERS, hash_ngrams, split_words
from cautious.sources.text.sparse_weights import SparseWeights
from tests.support.texts import rows_of, tickets


def hashes_of(*texts):
    """For each text, the hashes of its word n-grams and then of its character n-grams."""
    starts, hashes = hash_ngrams(split_words(rows_of(texts).texts), 1)
    return [hashes[start:end].tolist() for start, end in pairwise(starts)]


def spelled_ngrams(text):
    """The same two parts, for the few characters that these tests use."""
    words = re.findall(r"[a-zé0-9]+|\S", text)
    of_words = {("word", word) for word in words}
    if words:
        of_words |= {("bigram", *pair) for pair in pairwise(["", *words, ""])}
    places = combinations(enumerate(words), 2)
    of_words |= {("pair", *sorted([a, b])) for (i, a), (j, b) in places if j - i <= 3}
    runs = [f" {run} " for run in re.findall(r"[a-zé0-9東京]+", text)]
    sizes = (2, 3, 4)
    return of_words, {
        run[i : i + n] for run in runs for n in sizes for i in range(len(run) - n + 1)
    }


@given(st.lists(st.text("ab é1?東京\n🙂", max_size=25), min_size=1, max_size=4))
def test_texts_share_hashes_exactly_where_they_share_ngrams(texts):
    hashed, spelled = hashes_of(*texts), [part for text in texts for part in spelled_ngrams(text)]
    assert [len(part) for part in hashed] == [len(part) for part in spelled]
    for i, j in combinations(range(len(hashed)), 2):
        assert len(set(hashed[i]) & set(hashed[j])) == len(spelled[i] & spelled[j])


def test_hashes_never_change_since_models_store_them():
    assert hashes_of("é") == [
        [3939405312, 4024899753, 2916968602],
        [4043490228, 3618120996, 3538289164],
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café au LAIT", "cafe\u0301  au\u00a0lait\r\n"),
        ("STRASSE", "Straße"),
        ("ΟΔΟΣ", "οδος"),
        ("ПРИВЕТ", "привет"),
        ("ＡＢＣ１ ｶﾀｶﾅ ﬁn", "abc1 カタカナ fin"),
        ("don’t", "don't"),
        (None, " \t"),
    ],
)
def test_spellings_of_one_text_are_the_same(one, other):
    assert hashes_of(one) == hashes_of(other)


@pytest.mark.parametrize("unit", ["word ", "x", "東", "a,", "\ufdfa"])
def test_only_the_start_of_a_huge_cell_is_read(unit):
    assert hashes_of(unit * 1_000_000 + " end") == hashes_of(unit * MAX_CHARACTERS)


def test_a_cell_of_all_different_characters_fits_the_table_of_repeats():
    of_words, of_characters = hashes_of("".join(map(chr, range(0x30000, 0x30000 + MAX_CHARACTERS))))
    assert len(set(of_words)) == len(of_words) > 4.99 * MAX_CHARACTERS
    assert len(of_characters) > 2.99 * MAX_CHARACTERS


def test_vectors_are_tf_idf_with_unknown_ngrams_in_the_length():
    known, new = tickets(30)[0], [*tickets(5, seed=1)[0], "refund giraffe", ""]
    counts = Counter(ngram for text in known for part in spelled_ngrams(text) for ngram in part)

    def vector(text):
        values = {}
        for part in spelled_ngrams(text):
            squares = {ngram: 1 + np.log(31 / max(counts[ngram], 1)) for ngram in part}
            values |= {g: np.sqrt(squares[g] / sum(squares.values()) / 2) for g in part}
        return [values.get(ngram, 0) for ngram in counts]

    expected = np.array([vector(text) for text in new])
    matrix = Vocabulary.fit(rows_of(known), 10_000).vectors(rows_of(new)).matrix
    np.testing.assert_allclose((matrix @ matrix.T).toarray(), expected @ expected.T, atol=1e-5)


def test_a_full_vocabulary_keeps_the_commonest_ngrams_and_every_word(monkeypatch):
    texts = [f"{text} code{number}" for number, text in enumerate(tickets(1500)[0])]
    counts = Counter(value for part in hashes_of(*texts) for value in part)
    monkeypatch.setattr(ngram_vocabulary, "MAX_COUNTED", 20_000)  # so that counts are merged
    vocabulary = Vocabulary.fit(rows_of(texts), 500)
    assert 400 < len(vocabulary.hashes) <= 500
    assert vocabulary.hashes.tolist() == sorted(
        value for value, count in counts.items() if count >= vocabulary.min_count
    )
    assert vocabulary.unknown_words(rows_of(["code7 code1500"])) == [[["code1500"]]]


def test_the_solver_reaches_the_optimum_of_the_entmax_loss(monkeypatch):
    random = np.random.default_rng(0)
    rows, codes = random.normal(size=(40, 4)) / 2, random.choice(3, 40, p=[0.6, 0.3, 0.1])
    counts, cost = np.bincount(codes), 2.0

    def shares(scores):
        def at(threshold):
            return np.maximum(scores - threshold, 0) ** 2 / 4

        return at(brentq(lambda t: at(t).sum() - 1, scores.max() - 2.1, scores.max()))

    def objective(flat):
        weights, truth = flat.reshape(4, 3), np.eye(3)[codes]
        scores = rows @ weights + entmax.prior_scores(counts)
        p = np.array([shares(row) for row in scores])
        loss = ((p - truth) * scores).sum() - 4 / 3 * (p**1.5).sum()
        return flat @ flat / 2 + cost * loss, flat + cost * (rows.T @ (p - truth)).ravel()

    np.testing.assert_allclose(shares(entmax.prior_scores(counts)), counts / 40, atol=1e-6)
    expected = minimize(objective, np.zeros(12), jac=True).x.reshape(4, 3)
    monkeypatch.setattr(entmax, "MAX_EPOCHS", 100)
    blocks = [
        (csr_array(rows[at], dtype=np.float32), codes[at], np.ones(40)[at])
        for at in np.s_[:25, 25:]
    ]
    np.testing.assert_allclose(
        entmax.fit_entmax(blocks, counts, (40, 4), cost, 0), expected, atol=1e-3
    )


@pytest.mark.parametrize("max_entries", [40, 250, 1000])
def test_stored_weights_are_the_largest_ones(max_entries):
    random = np.random.default_rng(0)
    weights = random.normal(size=(50, 6)).astype(np.float32)
    matrix = csr_array(random.random((9, 50)) * (random.random((9, 50)) < 0.3), dtype=np.float32)
    kept = weights * (np.argsort(np.argsort(-np.abs(weights).ravel())) < max_entries).reshape(50, 6)
    scores = SparseWeights.of(weights, max_entries).scores(matrix)
    np.testing.assert_allclose(scores, matrix @ kept, atol=1e-3)

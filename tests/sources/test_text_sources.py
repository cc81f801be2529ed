"""The two text sources: first what both promise, then what each does alone."""

import json
import os
import pickle
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import MultinomialNB

from cautious._native.executor import in_process
from cautious.columns.rows import Rows
from cautious.errors import InputError
from cautious.sources.source import Scores
from cautious.sources.text import encoder, sentence_encoder
from cautious.sources.text import fitting as text_fitting
from cautious.sources.text import ngram_source as text
from cautious.sources.text.encoder import EncoderSource, check_encoder
from cautious.sources.text.ngram_source import NgramSource
from cautious.sources.text.sentence_encoder import SentenceEncoder
from cautious.training.folds import NEVER_TESTED
from tests.support.texts import OFF_TOPIC, rows_of, tickets, training_of, write_encoder

HUB_ENCODER = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    write_encoder(folder)
    return str(folder)


@pytest.fixture(params=[NgramSource, EncoderSource])
def fit(request, folder):
    def fit(*columns, codes, executor=in_process, **options):
        return request.param.fit(training_of(columns, codes, encoder=folder, **options), executor)

    return fit


@pytest.fixture
def cache(monkeypatch):
    """An empty cache of vectors."""
    monkeypatch.setattr(sentence_encoder, "_recent", sentence_encoder._RecentVectors())
    return sentence_encoder._recent


def accuracies(scores, codes):
    """One for each output."""
    return (scores.classes.argmax(axis=1) == codes[:, None]).mean(axis=0)


def assert_same(one, other):
    assert one.classes.tobytes() == other.classes.tobytes()
    assert one.outlier_scores.tobytes() == other.outlier_scores.tobytes()


def assert_independent_of_neighbours(source, rows, cache):
    together = source.scores(rows)
    for chosen in [slice(0, 1), slice(3, 4), slice(2, 7), np.arange(len(rows))[::-1], slice(0, 0)]:
        cache.__init__()
        expected = Scores(together.classes[chosen], together.outlier_scores[chosen])
        assert_same(source.scores(rows[chosen]), expected)


def test_every_output_learns_the_topics(fit):
    (texts, codes), (new, new_codes) = tickets(240), tickets(90, seed=1)
    source, held_out = fit(texts, codes=codes)
    assert accuracies(held_out, codes).min() > 0.85
    assert accuracies(source.scores(rows_of(new)), new_codes).min() > 0.85


def test_held_out_scores_know_nothing_of_random_labels(fit):
    texts, codes = tickets(300)[0], np.random.default_rng(0).integers(3, size=300)
    source, held_out = fit(texts, codes=codes)
    assert accuracies(held_out, codes).max() < 0.43
    assert accuracies(source.scores(rows_of(texts)), codes).max() > 0.7


def test_every_sign_finds_strange_texts_and_is_held_out(fit):
    texts, codes = tickets(240)
    source, held_out = fit(texts, codes=codes)
    new = tickets(100, seed=1)[0] + tickets(100, topics=[OFF_TOPIC])[0]
    signs = source.scores(rows_of(new)).outlier_scores
    for held, sign in zip(held_out.outlier_scores.T, signs.T, strict=True):
        assert roc_auc_score(np.arange(200) >= 100, sign) > 0.8
        # Ordinary new rows must look no stranger than the training rows did.
        assert roc_auc_score(np.arange(340) >= 240, np.append(held, sign[:100])) < 0.6


def test_a_row_scores_the_same_in_any_company(fit, cache):
    texts, codes = tickets(60)
    source, _ = fit(texts, texts[::-1], codes=codes)
    new = [*tickets(600, seed=1)[0], None, "", "Größe 東京"]
    assert_independent_of_neighbours(source, rows_of(new, new[::-1]), cache)


def test_no_text_is_no_output_and_not_strange(fit):
    texts, codes = tickets(90)
    source, held_out = fit([None] * 6 + texts[6:], codes=codes)
    scores = source.scores(rows_of([None, "", " \n"]))
    assert not scores.classes.any() and not held_out.classes[:6].any()
    usual = np.median(held_out.outlier_scores[6:], axis=0)
    np.testing.assert_allclose([*scores.outlier_scores, *held_out.outlier_scores[:6]], [usual] * 9)


def test_the_same_word_can_mean_another_class_in_another_column(fit):
    codes = np.arange(80) % 2
    sender, receiver = np.array(["parcel", "login"])[[codes, 1 - codes]].tolist()
    source, _ = fit(sender, receiver, codes=codes)
    scores = source.scores(rows_of(["parcel", None], [None, "parcel"]))
    assert accuracies(scores, np.array([0, 1])).min() == 1


def test_folds_may_lack_a_class_or_all_text_and_rows_may_be_untested(fit):
    texts = ["parcel", "login", "refund", "parcel", None, None]
    for folds in ([0, 0, 0, 0, 1, 1], [NEVER_TESTED, NEVER_TESTED, 0, 0, 0, 0]):
        source, held_out = fit(texts, codes=[0, 1, 2, 0, 1, 1], folds=folds, n_classes=4)
        assert held_out.classes.shape == (6, 4, 2)
        for scores in (held_out, source.scores(rows_of(texts))):
            assert np.isfinite(scores.classes).all() and np.isfinite(scores.outlier_scores).all()
    assert not held_out.classes[:2].any() and not held_out.outlier_scores[:2].any()


def test_a_table_without_text_has_no_source(fit, folder):
    assert fit([None, "", " ", None], codes=[0, 1, 0, 1]) is None
    numbers = replace(training_of([["a", "b"]], [0, 1], encoder=folder), rows=Rows(np.eye(2)))
    assert NgramSource.fit(numbers, in_process) is None
    assert EncoderSource.fit(numbers, in_process) is None
    assert EncoderSource.fit(training_of([["a", "b"]], [0, 1]), in_process) is None


def test_a_fit_is_the_same_on_workers_and_with_no_room_for_vectors(fit, cache, monkeypatch):
    def elsewhere(function, shared, items, title):
        function, shared = pickle.loads(pickle.dumps((function, shared)))
        return [pickle.loads(pickle.dumps(function(shared, item))) for item in items[::-1]][::-1]

    texts, codes = tickets(30)
    source, held_out = fit(texts, codes=codes)
    cache.__init__()
    monkeypatch.setattr(text_fitting, "MAX_CACHED_VALUES", 0)
    other, other_held_out = fit(texts, codes=codes, executor=elsewhere)
    assert_same(held_out, other_held_out)
    assert_same(source.scores(rows_of(texts)), other.scores(rows_of(texts)))


def test_a_source_comes_back_from_plain_arrays(fit, tmp_path):
    texts, codes = tickets(60)
    source, _ = fit(texts, codes=codes)
    np.savez(tmp_path / "source.npz", allow_pickle=False, **source.to_arrays())
    with np.load(tmp_path / "source.npz") as arrays:
        loaded = type(source).from_arrays(arrays)
    assert_same(loaded.scores(rows_of(texts)), source.scores(rows_of(texts)))


def test_noisy_labels_get_a_stronger_penalty():
    def chosen_cost(texts, codes):
        results = []

        def recording(*arguments):
            results.append(in_process(*arguments))
            return results[-1]

        NgramSource.fit(training_of([texts], codes), recording)
        return results[0][0]

    texts, codes = tickets(400)
    random = np.random.default_rng(0)
    noisy = np.where(random.random(400) < 0.5, random.integers(3, size=400), codes)
    assert chosen_cost(texts, noisy) < chosen_cost(texts, codes)


@pytest.mark.parametrize(
    ("topics", "fillers"),
    [
        ([("退款", "发票", "付款"), ("快递", "包裹", "送货")], ("请问", "我的", "今天", "怎么")),
        ([("คืนเงิน", "ใบเสร็จ", "ชำระ"), ("พัสดุ", "จัดส่ง", "ขนส่ง")], ("ครับ", "วันนี้", "ช่วย")),
    ],
)
def test_ngrams_read_scripts_without_spaces(topics, fillers):
    texts, codes = tickets(60, topics=topics, fillers=fillers, space="")
    assert (
        accuracies(NgramSource.fit(training_of([texts], codes), in_process)[1], codes).min() > 0.9
    )


def test_ngrams_read_misspelt_words_and_hold_none():
    texts, codes = tickets(120)
    source, _ = NgramSource.fit(training_of([texts], codes), in_process)
    scores = source.scores(rows_of(["REFUNDED invoise", "deliveries", "pasword"]))
    assert accuracies(scores, np.arange(3)).min() == 1
    assert all(array.dtype.kind in "fiu" for array in source.to_arrays().values())


def test_a_fold_does_not_know_the_ngrams_that_only_its_own_rows_have():
    texts, codes = tickets(200)
    texts = [f"{text} {number * 7919}" for number, text in enumerate(texts, 10**6)]
    source, held_out = NgramSource.fit(training_of([texts[:160]], codes[:160]), in_process)
    unknown = source.scores(rows_of(texts[160:])).outlier_scores[:, 0].mean()
    assert unknown > 0.1
    assert held_out.outlier_scores[:, 0].mean() == pytest.approx(unknown, rel=0.25)


def test_naive_bayes_agrees_with_scikit_learn():
    texts, codes = tickets(60)
    source, _ = NgramSource.fit(training_of([texts], codes), in_process)
    matrix = source.vocabulary.vectors(rows_of(texts)).matrix
    peer = MultinomialNB(alpha=text.SMOOTHING, fit_prior=False).fit(matrix, codes)
    logs = peer.predict_log_proba(matrix)
    ours = source.scores(rows_of(texts)).classes[:, :, 1] / source.classifiers.bayes_scale
    np.testing.assert_allclose(ours, logs - logs.mean(axis=1, keepdims=True), atol=0.01)


def test_unknown_words_by_row_and_column():
    source, _ = NgramSource.fit(
        training_of([["my card", "東京"], ["lost", None]], [0, 1]), in_process
    )
    rows = rows_of(["skipped", "My Zebra, zebra lost!", None], ["", "card", "京都 Ölfass"])[1:]
    assert source.unknown_words(rows) == [[["zebra"], []], [[], ["都", "ölfass"]]]
    assert source.unknown_words(rows[:0]) == []


def test_many_classes_stay_within_the_room_for_weights(monkeypatch):
    random = np.random.default_rng(0)
    topics = [["".join(random.choice(list("abcdefghijklmnop"), 7))] for _ in range(100)]
    texts, codes = tickets(400, topics=topics, fillers=["the"])
    monkeypatch.setattr(text, "MAX_STORED_WEIGHTS", 2_000)
    monkeypatch.setattr("cautious.sources.text.entmax.MIN_STEPS", 0)
    source, held_out = NgramSource.fit(training_of([texts], codes), in_process)
    assert 1_500 < len(source.classifiers.linear.levels) <= 2_000
    assert len(source.classifiers.bayes.levels) <= 2_000
    assert accuracies(held_out, codes)[0] > 0.95


def test_nearest_texts_agree_with_plain_cosines_and_need_no_files(tmp_path, cache):
    by_word = write_encoder(tmp_path / "encoder", seed=1)
    (texts, codes), new = tickets(60), tickets(20, seed=1)[0]
    training = training_of([texts], codes, encoder=str(tmp_path / "encoder"))
    arrays = EncoderSource.fit(training, in_process)[0].to_arrays()
    shutil.rmtree(tmp_path / "encoder")
    sentence_encoder._runtimes.clear()
    scores = EncoderSource.from_arrays(arrays).scores(rows_of(new))

    def vectors(texts):
        sums = np.array([sum(by_word[word] for word in text.split()) for text in texts])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    cosines = vectors(new) @ vectors(texts).T
    best = np.column_stack([cosines[:, codes == code].max(axis=1) for code in range(3)])
    np.testing.assert_allclose(scores.outlier_scores[:, 0], 1 - best.max(axis=1), atol=0.005)
    nearest = scores.classes[:, :, 1] / encoder._Classifiers.cosine_scale
    np.testing.assert_allclose(nearest, best - best.mean(axis=1, keepdims=True), atol=0.005)


def test_each_text_is_encoded_once_and_memory_is_bounded(folder, cache, monkeypatch):
    encoded, embed = [], sentence_encoder._Runtime.embed
    monkeypatch.setattr(
        sentence_encoder._Runtime, "embed", lambda self, t: encoded.extend(t) or embed(self, t)
    )
    monkeypatch.setattr(encoder, "MAX_EXAMPLE_BYTES", 30 * 2 * 48)
    texts, codes = tickets(90)
    for _ in range(2):
        training = training_of([texts, texts[::-1]], codes, encoder=folder)
        source, _ = EncoderSource.fit(training, in_process)
    source.scores(rows_of(texts, texts))
    assert sorted(encoded) == sorted(set(texts))
    assert 27 <= len(source.classifiers.examples) <= 30
    monkeypatch.setattr(sentence_encoder, "MAX_CACHED_VALUES", 10 * 48)
    source.scores(rows_of(["refund"], ["login"]))
    assert len(cache.vectors) == 10


def test_two_encoders_do_not_share_vectors(folder, tmp_path):
    write_encoder(tmp_path, seed=2)
    one, other = (SentenceEncoder.load(name) for name in (folder, str(tmp_path)))
    assert not np.allclose(one.embed(["refund"], in_process), other.embed(["refund"], in_process))


def test_a_missing_or_broken_encoder_names_its_cause(tmp_path):
    with pytest.raises(InputError, match="is no folder"):
        check_encoder(str(tmp_path / "absent"))
    write_encoder(tmp_path)
    (tmp_path / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="cannot be run"):
        check_encoder(str(tmp_path))
    (tmp_path / "model.onnx").unlink()
    with pytest.raises(InputError, match="has no onnx/model.onnx or model.onnx"):
        check_encoder(str(tmp_path))


@pytest.mark.parametrize("package", ["onnxruntime", "tokenizers"])
def test_a_missing_extra_is_named(package, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=r"cautious\[text\]"):
        check_encoder(folder)


@pytest.mark.slow
def test_a_real_encoder_knows_synonyms_and_scores_a_row_the_same_in_any_company(cache):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(HUB_ENCODER, "onnx/model.onnx")
    except OSError:
        pytest.skip("the Hugging Face hub is out of reach")
    texts, codes = tickets(36)
    source, _ = EncoderSource.fit(training_of([texts], codes, encoder=HUB_ENCODER), in_process)
    new = ["I want my money back", "The postman lost the box", "I cannot sign in"]
    assert accuracies(source.scores(rows_of(new)), np.arange(3)).min() == 1
    rows = rows_of([*new, "a long story " * 100_000, None, "\u200b", "東京"])
    assert_independent_of_neighbours(source, rows, cache)


def test_usage_reports_are_off_before_onnx_runtime_is_imported(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setattr(
        sentence_encoder, "import_module", lambda _: os.environ.get("ORT_DISABLE_TELEMETRY")
    )
    assert sentence_encoder._import("onnxruntime") == "1"


def test_a_new_model_reads_256_tokens_and_a_stored_one_keeps_its_tokenizers_limit(tmp_path):
    write_encoder(tmp_path)
    settings = json.loads((tmp_path / "tokenizer.json").read_text())
    cut = {"max_length": 128, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    (tmp_path / "tokenizer.json").write_text(json.dumps(settings | {"truncation": cut}))
    new = SentenceEncoder.load(str(tmp_path))
    arrays = new.to_arrays() | {"digest": np.array("00")}
    old = SentenceEncoder.from_arrays({n: a for n, a in arrays.items() if n != "max_tokens"})
    texts = ["refund " * length + "login " * 50 for length in (200, 256, 300)]
    for own, n_distinct in ((new, 2), (old, 1)):
        assert len(np.unique(own.embed(texts, in_process), axis=0)) == n_distinct

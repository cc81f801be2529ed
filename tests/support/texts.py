"""Small labelled texts, and a tiny sentence encoder, for the tests of the text sources."""

import json

import numpy as np
import pyarrow as pa

from cautious.columns.rows import Rows
from cautious.columns.schema import Column, Schema
from cautious.training.folds import assign_folds
from cautious.training.training_set import GivenModels, TrainingSet

TOPICS = (
    ("invoice", "refund", "payment", "charged", "receipt"),
    ("parcel", "courier", "delivery", "tracking", "shipped"),
    ("password", "login", "locked", "username", "browser"),
)
FILLERS = ("please", "the", "my", "help", "today", "with", "again", "about")
OFF_TOPIC = ("volcano", "giraffe", "sonnet", "quartz")


def tickets(n_rows, seed=0, topics=TOPICS, fillers=FILLERS, space=" "):
    """Texts of two words of their class's topic and three fillers, and the classes."""
    random = np.random.default_rng(seed)
    codes = np.arange(n_rows) % len(topics)
    words = ([*random.choice(topics[code], 2), *random.choice(fillers, 3)] for code in codes)
    return [space.join(random.permutation(row)) for row in words], codes


def rows_of(*columns):
    texts = tuple(pa.array(column, pa.large_string()) for column in columns)
    return Rows(np.zeros((len(columns[0]), len(columns))), texts)


def training_of(columns, codes, folds=None, n_classes=None, encoder=None):
    codes = np.asarray(codes)
    schema = Schema(tuple(Column(f"text_{place}", "text") for place in range(len(columns))))
    return TrainingSet(
        schema=schema,
        rows=rows_of(*columns),
        codes=codes,
        classes=np.arange(n_classes or codes.max() + 1),
        folds=assign_folds(codes, None, 4, 0) if folds is None else np.asarray(folds),
        groups=np.arange(len(codes)),
        seed=0,
        given=GivenModels(encoder),
    )


def write_encoder(folder, seed=0):
    """An encoder that looks up one random vector for each word. Returns those, by word."""
    words = ["[UNK]", *FILLERS, *OFF_TOPIC, *(word for topic in TOPICS for word in topic)]
    table = np.random.default_rng(seed).normal(size=(len(words), 48)).astype("<f4")
    vocabulary = {word: place for place, word in enumerate(words)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "model.onnx").write_bytes(_look_up_network(table))
    return dict(zip(words, table, strict=True))


def _look_up_network(table):
    """ONNX for `vectors = table[input_ids]`. The numbers are those of onnx.proto's fields."""
    float32, int64 = 1, 7

    def argument(name, element):
        return _message((1, name), (2, _message((1, _message((1, element))))))

    node = _message((1, b"table"), (1, b"input_ids"), (2, b"vectors"), (4, b"Gather"))
    shape = [(1, size) for size in table.shape]
    weights = _message(*shape, (2, float32), (8, b"table"), (9, table.tobytes()))
    ends = (11, argument(b"input_ids", int64)), (12, argument(b"vectors", float32))
    graph = _message((1, node), (2, b"encoder"), (5, weights), *ends)
    return _message((1, 8), (7, graph), (8, _message((2, 13))))


def _message(*fields):
    """Protocol Buffers' encoding of numbered fields, each a number or bytes."""
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)

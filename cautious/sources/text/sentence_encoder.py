"""A pretrained sentence encoder, run by ONNX Runtime: texts → vectors of length 1."""

import hashlib
import os
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..._native.executor import Executor
from ..._native.named_arrays import NamedArrays, stored
from ...errors import InputError

NETWORK_FILES = ("onnx/model.onnx", "model.onnx")
TOKENIZER_FILES = ("tokenizer.json", "onnx/tokenizer.json")
MAX_TOKENS = 256
TASK_TEXTS, BATCH_TOKENS = 500, 512
MAX_CACHED_VALUES = 80_000_000  # of two bytes each


@dataclass(frozen=True)
class SentenceEncoder(NamedArrays):
    origin: str = stored("origin")  # the name or folder that it came from
    network: np.ndarray = stored("network")  # the bytes of the ONNX file
    tokenizer: np.ndarray = stored("tokenizer")  # and those of tokenizer.json
    digest: str = stored("digest")  # of both, and of `max_tokens`
    # Where a text is cut. With 0, or if the network cannot take so many, where its tokenizer says.
    max_tokens: int = stored("max_tokens", 0)

    @classmethod
    def load(cls, name: str) -> Self:
        """From a folder, or else from the Hugging Face hub."""
        _import("onnxruntime")
        _import("tokenizers")
        tokenizer, network = (
            np.fromfile(_find_file(name, files), np.uint8)
            for files in (TOKENIZER_FILES, NETWORK_FILES)
        )
        digest = hashlib.sha256(network.data)
        digest.update(tokenizer.tobytes() + str(MAX_TOKENS).encode())
        return cls(name, network, tokenizer, digest.hexdigest(), MAX_TOKENS)

    @property
    def width(self) -> int:
        return self._runtime.width

    def embed(self, texts: Sequence[str], executor: Executor) -> np.ndarray:
        """float16 (texts, width). Only texts that this process has not met lately are computed."""
        salt = bytes.fromhex(self.digest)
        keys = [hashlib.blake2b(text.encode(), digest_size=16, key=salt).digest() for text in texts]
        vectors = np.empty((len(texts), self.width), np.float16)
        missing = [place for place, key in enumerate(keys) if not _recent.read(key, vectors[place])]
        missing.sort(key=lambda place: len(texts[place]))  # Texts of one length share a batch.
        tasks = [missing[at : at + TASK_TEXTS] for at in range(0, len(missing), TASK_TEXTS)]
        if tasks:
            batches = [[texts[place] for place in task] for task in tasks]
            vectors[missing] = np.concatenate(executor(_embed, self, batches, "Encoding the texts"))
        for place in missing:
            _recent.write(keys[place], vectors[place])
        return vectors

    @property
    def _runtime(self) -> "_Runtime":
        """One for the process, so that copies share it and an encoder can be sent to a worker."""
        with _runtime_lock:
            if self.digest not in _runtimes:
                runtime = _Runtime(self)
                _runtimes.clear()
                _runtimes[self.digest] = runtime
            return _runtimes[self.digest]


class _Runtime:
    def __init__(self, encoder: SentenceEncoder) -> None:
        onnxruntime, tokenizers = _import("onnxruntime"), _import("tokenizers")
        onnxruntime.disable_telemetry_events()  # in case the user's program imported it first
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # A trial may fail, and a real error is raised.
        try:
            self.session = onnxruntime.InferenceSession(
                encoder.network.tobytes(), options, providers=["CPUExecutionProvider"]
            )
            self.inputs = {argument.name for argument in self.session.get_inputs()}
            outputs = [output.name for output in self.session.get_outputs()]
            self.output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self.width = self._run([[0]]).shape[1]
            tokenizer = tokenizers.Tokenizer.from_str(encoder.tokenizer.tobytes().decode())
            limit = min(tokenizer.truncation.max_length, 256) if tokenizer.truncation else 256
            if encoder.max_tokens and self._try([[0] * encoder.max_tokens]) is not None:
                limit = encoder.max_tokens
            tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(limit), None
            self.tokenizer = tokenizer.compile()
            self.batch_tokens = BATCH_TOKENS if self._ignores_company() else 1
        except Exception as error:  # Neither library's errors share a narrower class.
            raise InputError(
                f"The text encoder {encoder.origin!r} cannot be run: {error}. It must be one ONNX "
                "file with its weights inside, that turns input_ids into vectors, and a "
                "tokenizer.json."
            ) from error

    def embed(self, texts: list[str]) -> np.ndarray:
        """A batch holds texts of one number of tokens, since padding would change the last bits."""
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        by_length = defaultdict(list)
        for place, own in enumerate(tokens):
            if own:
                by_length[len(own)].append(place)
        vectors = np.zeros((len(texts), self.width))
        for length, places in by_length.items():
            size = max(self.batch_tokens // length, 1)
            for batch in (places[at : at + size] for at in range(0, len(places), size)):
                vectors[batch] = np.nan_to_num(self._run([tokens[place] for place in batch]))
        lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
        return vectors / np.where(lengths > 0, lengths, 1)

    def _ignores_company(self) -> bool:
        """Whether a text gets the same vector in a batch as alone. A quantised network fails."""
        batch = [[first, 1, 2, first + 1, 0] for first in range(3)]
        together = self._try(batch)
        return together is not None and all(
            (self._run([own]) == vector).all() for own, vector in zip(batch, together, strict=True)
        )

    def _try(self, batch: list[list[int]]) -> np.ndarray | None:
        try:
            return self._run(batch)
        except Exception:  # ONNX Runtime's errors share no narrower class.
            return None

    def _run(self, batch: list[list[int]]) -> np.ndarray:
        ids = np.array(batch, np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        feed = {name: value for name, value in offered.items() if name in self.inputs}
        (vectors,) = self.session.run([self.output], feed)
        return vectors.reshape(len(ids), -1, vectors.shape[-1]).mean(axis=1, dtype=float)


class _RecentVectors:
    """The vectors that were used last. Training fits more than once on the same texts, and
    explaining a row scores it many times."""

    def __init__(self) -> None:
        self.vectors: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self.n_values = 0
        self.lock = threading.Lock()

    def read(self, key: bytes, into: np.ndarray) -> bool:
        with self.lock:
            if key not in self.vectors:
                return False
            self.vectors.move_to_end(key)
            into[:] = self.vectors[key]
            return True

    def write(self, key: bytes, vector: np.ndarray) -> None:
        with self.lock:
            if key not in self.vectors:
                self.vectors[key] = vector.copy()
                self.n_values += len(vector)
            while self.n_values > MAX_CACHED_VALUES:
                self.n_values -= len(self.vectors.popitem(last=False)[1])


_recent = _RecentVectors()
_runtimes: dict[str, _Runtime] = {}
_runtime_lock = threading.Lock()


def _embed(encoder: SentenceEncoder, texts: list[str]) -> np.ndarray:
    return encoder._runtime.embed(texts).astype(np.float16)


def _import(module: str) -> Any:
    # No usage reports. ONNX Runtime and the hub's client read these as they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"A text encoder needs the package {module}. Install it wherever the model is trained "
            "or scores: pip install 'cautious[text]'"
        ) from error


def _find_file(name: str, candidates: tuple[str, ...]) -> Path:
    folder = Path(name).expanduser()
    paths = [folder / file for file in candidates] if folder.is_dir() else _fetch(name, candidates)
    for path in paths:
        if path.is_file():
            return path
    raise InputError(
        f"The text encoder {name!r} has no {' or '.join(candidates)}. Name a model that was "
        "exported to ONNX, such as Xenova/all-MiniLM-L6-v2."
    )


def _fetch(name: str, candidates: tuple[str, ...]) -> list[Path]:
    """The first of the files that the hub or its cache has, if any."""
    hub, failure = _import("huggingface_hub"), None
    for file in candidates:
        try:
            return [Path(hub.hf_hub_download(name, file))]
        except hub.errors.RemoteEntryNotFoundError:
            pass
        except hub.errors.LocalEntryNotFoundError as error:  # no hub, but the next may be cached
            failure = failure or error.__cause__ or error
        except Exception as error:  # those of its HTTP client are no OSError
            failure = error
            break
    if failure is None:
        return []
    status = getattr(getattr(failure, "response", None), "status_code", 0)
    is_refused = 400 <= status < 500 and status not in (408, 429)
    lasts = is_refused or isinstance(failure, ValueError) or hub.is_offline_mode()
    raise (InputError if lasts else ConnectionError)(
        f"The text encoder {name!r} is no folder, and the Hugging Face hub did not give it. "
        f"Check the name or, without a network, give a folder that holds {NETWORK_FILES[0]} "
        f"and {TOKENIZER_FILES[0]}. The hub's client said: {failure}"
    ) from failure

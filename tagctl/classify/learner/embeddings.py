"""Sentence vectors from an ONNX model, for the `embeddings` extra. Each is worked out once."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tagctl.classify.learner.model_files import find_file, model_files
from tagctl.errors import InputError
from tagctl.util.private import make_private_file, make_private_folder

MAX_TOKENS = 256
_FATAL = 4
_TYPES = {"tensor(int32)": np.int32, "tensor(float)": np.float32, "tensor(bool)": np.bool_}

Vectors = NDArray[np.float32]


class Embedder:
    """Turns texts into unit vectors with a sentence model, and caches them in state/vectors.db."""

    def __init__(self, model: str, root: Path) -> None:
        """Load `model`, which is a folder or a name on the Hugging Face hub."""
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise InputError("embeddings need the extra: pip install '.[embeddings]'.") from None
        self._model = model
        graph, *weights = model_files(model, root)
        vocabulary = find_file(model, root, ["tokenizer.json"])[1]
        with self._naming_failures(f"{vocabulary} cannot be read"):
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL  # It would print each error as well as raise it.
        with self._naming_failures(f"{graph} cannot be loaded"):
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._identity = b"".join(map(_digest, [graph, *weights]))
        self._cache_path = root / "state" / "vectors.db"
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one row for each text."""
        make_private_folder(self._cache_path.parent)
        make_private_file(self._cache_path)
        try:
            with (
                self._lock,
                closing(sqlite3.connect(self._cache_path, timeout=600)) as cache,
                cache,
            ):
                cache.execute(
                    "CREATE TABLE IF NOT EXISTS vectors_1 (key BLOB PRIMARY KEY, vector BLOB)"
                )
                return np.stack([self._cached_vector(cache, text) for text in texts])
        except sqlite3.Error as error:
            raise InputError(
                f"{self._cache_path}: {error}. It is only a cache: delete it."
            ) from None

    def _cached_vector(self, cache: sqlite3.Connection, text: str) -> Vectors:
        key = hashlib.sha256(self._identity + text.encode()).digest()
        if row := cache.execute("SELECT vector FROM vectors_1 WHERE key = ?", (key,)).fetchone():
            return np.frombuffer(row[0], np.float32)
        vector = self._compute_vector(text)
        cache.execute("REPLACE INTO vectors_1 VALUES (?, ?)", (key, vector.tobytes()))
        return vector

    def _compute_vector(self, text: str) -> Vectors:
        """Run the model on one text alone: a quantised model's output depends on its batch."""
        with self._naming_failures("it failed on a text"):
            ids = np.array([self._tokenizer.encode(text).ids])
            (output,) = self._session.run(None, self._inputs(ids))[0]
        # Some models give a vector for each token, and some have pooled those already.
        mean = np.atleast_2d(output).astype(np.float32).mean(axis=0)
        length = np.linalg.norm(mean)
        if mean.ndim != 1 or not 0 < length < np.inf:
            raise InputError(f'--embeddings: "{self._model}" does not give a vector for a text.')
        return np.asarray(mean / length, np.float32)

    def _inputs(self, ids: NDArray[np.int64]) -> dict[str, NDArray[np.generic]]:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size)[None],
        }
        inputs: dict[str, NDArray[np.generic]] = {}
        for wanted in self._session.get_inputs():
            if wanted.name not in known:
                raise ValueError(f"it wants {wanted.name}, and tagctl has only {', '.join(known)}")
            inputs[wanted.name] = known[wanted.name].astype(_TYPES.get(wanted.type, np.int64))
        return inputs

    @contextmanager
    def _naming_failures(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Neither library has a base class for its errors.
            raise InputError(f'--embeddings: "{self._model}": {what}: {error}') from None


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()

"""Sentence vectors from an ONNX model, for the `embeddings` extra. Each is worked out once."""

import hashlib
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tagctl.errors import InputError
from tagctl.util.private import make_private_file, make_private_folder

MAX_TOKENS = 256
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")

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
        weights = _model_file(model, root, _MODEL_FILES)
        self._tokenizer = Tokenizer.from_file(str(_model_file(model, root, ("tokenizer.json",))))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.no_padding()
        self._session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        self._identity = hashlib.sha256(weights.read_bytes()).digest()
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
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)


def _model_file(model: str, root: Path, names: Sequence[str]) -> Path:
    """Return the first of these files that the model's folder or hub repository has."""
    from huggingface_hub import hf_hub_download

    folder = root / model
    for name in names:
        if not folder.is_dir():
            with suppress(Exception):  # The hub's client raises many kinds for "not there".
                return Path(hf_hub_download(model, name))
        elif (folder / name).is_file():
            return folder / name
    raise InputError(f'--embeddings: "{model}" is no folder or hub model that has {names[-1]}.')

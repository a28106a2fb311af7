"""Sentence models of each shape, from a folder and from a hub on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tagctl.classify.learner.embeddings import Embedder
from tagctl.errors import InputError
from tests.support.notes import examples, note

tokenizers = pytest.importorskip("tokenizers")

FLOAT, INT32, INT64 = 1, 6, 7
TABLE = np.eye(300, 4, dtype="f4") + 1
# The hub's client waits 23 seconds between its tries.
IMPATIENT = "import runpy, time; time.sleep = float; runpy.run_module('tagctl', None, '__main__')"


def message(*fields):
    """A protobuf message, from each field's number and its number, text or bytes."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(content)) + content
    return encoded


def model(inputs=("input_ids",), kind=INT64, weights_in=None, table=TABLE, is_pooled=False):
    """The files of an ONNX model that looks each input up in a table, and adds the rows."""

    def declared(name, element):
        return message((1, name), (2, message((1, message((1, element))))))

    files = {}
    weights = [(9, table.tobytes())]
    if weights_in:
        weights = [(13, message((1, "location"), (2, weights_in))), (14, 1)]
        files[f"onnx/{weights_in}"] = table.tobytes()
    nodes = [message((1, "table"), (1, each), (2, f"{each}.row"), (4, "Gather")) for each in inputs]
    nodes.append(message(*((1, f"{each}.row") for each in inputs), (2, "tokens"), (4, "Sum")))
    if is_pooled:
        axes = (5, message((1, "axes"), (8, 1), (20, 7)))
        flat = (5, message((1, "keepdims"), (3, 0), (20, 2)))
        nodes.append(message((1, "tokens"), (2, "pooled"), (4, "ReduceMean"), axes, flat))
    graph = message(
        *((1, node) for node in nodes),
        (2, "graph"),
        (5, message((1, 300), (1, 4), (2, FLOAT), (8, "table"), *weights)),
        *((11, declared(each, kind)) for each in inputs),
        (12, declared("pooled" if is_pooled else "tokens", FLOAT)),
    )
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "a": 1, "b": 2}, "?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    files["onnx/model.onnx"] = message((1, 8), (7, graph), (8, message((2, 13))))
    files["tokenizer.json"] = tokenizer.to_str().encode()
    return files


def embed(root, files):
    for name, content in files.items():
        (root / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "model" / name).write_bytes(content)
    return Embedder("model", root).embed(["a b"])[0]


def unit(vector):
    return pytest.approx(vector / np.linalg.norm(vector))


@pytest.mark.parametrize(
    "shape",
    [{}, {"kind": INT32}, {"is_pooled": True}, {"weights_in": "model.onnx_data"}],
    ids=str,
)
def test_a_model_of_any_usual_shape_gives_the_mean_of_its_tokens(tmp_path, shape):
    assert embed(tmp_path, model(**shape)) == unit(TABLE[[1, 2]].mean(axis=0))


def test_a_model_that_wants_positions_is_given_them(tmp_path):
    vector = embed(tmp_path, model(["input_ids", "position_ids"]))
    assert vector == unit((TABLE[[1, 2]] + TABLE[[0, 1]]).mean(axis=0))


def test_new_weights_under_the_same_graph_get_new_vectors(tmp_path):
    embed(tmp_path, model(weights_in="weights"))
    vector = embed(tmp_path, model(weights_in="weights", table=TABLE**2))
    assert vector == unit((TABLE**2)[[1, 2]].mean(axis=0))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (model(["input_ids", "pixel_values"]), "it wants pixel_values"),
        (model() | {"onnx/model.onnx": b"version https://git-lfs"}, "model.onnx cannot be loaded"),
        (model() | {"tokenizer.json": b"{"}, "tokenizer.json cannot be read"),
        (model() | {"onnx/model.onnx": model(weights_in="w")["onnx/model.onnx"]}, "no onnx/w"),
        (model(weights_in="../w"), "outside its folder"),
        (model(table=TABLE * 0), "does not give a vector"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_model_that_cannot_work_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        embed(tmp_path, files)


@contextmanager
def hub(files):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path.partition("/resolve/")[2].partition("/")[2])
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("Content-Length", str(len(content or b"")))
            if content:
                self.send_header("ETag", hashlib.sha256(content).hexdigest())
            else:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD() or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def sweep(project, corpus, tmp_path):
    """Sweep in a process of its own, since the hub's client reads its settings on import."""
    corpus.put(*examples(20), note("new", "global"))

    def run(url, *flags):
        settings = {"HF_ENDPOINT": url, "HF_HUB_CACHE": str(tmp_path / "hub"), "no_proxy": "*"}
        command = [sys.executable, "-c", IMPATIENT, "-C", project.root, "sweep", corpus.target]
        command += ["--embeddings", "some/model", *flags]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)

    return run


@pytest.mark.slow
def test_a_hubs_model_comes_with_its_weights_and_then_needs_no_network(sweep):
    with hub(model(weights_in="model.onnx_data")) as url:
        first = sweep(url)
    assert first.returncode == 0, first.stderr
    second = sweep(url, "--precision", "0")
    assert second.returncode == 0, second.stderr


def test_a_hub_that_is_down_is_named_as_the_cause(sweep):
    with hub({}) as url:
        pass
    result = sweep(url)
    assert result.returncode == 2
    assert f"could not be downloaded from {url}" in " ".join(result.stderr.split())

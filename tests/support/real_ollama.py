"""A real Ollama on loopback, serving SmolLM2-135M: good for the protocol, useless for accuracy."""

import json
import os
import struct
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.real_hindsight import cache_folder, free_port, running

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx {window}
'''
WINDOWS = {"smol": 4096, "smol-short": 256}


def convert(out):
    """From the hub's safetensors to GGUF, with no torch."""
    import gguf
    import numpy as np
    from huggingface_hub import hf_hub_download

    config, tokens = (
        json.loads(Path(hf_hub_download(REPOSITORY, name)).read_bytes())
        for name in ("config.json", "tokenizer.json")
    )
    heads, shared_heads = config["num_attention_heads"], config["num_key_value_heads"]
    vocabulary = sorted(tokens["model"]["vocab"], key=tokens["model"]["vocab"].get)
    special = {each["id"] for each in tokens["added_tokens"] if each["special"]}
    kinds = gguf.TokenType
    writer = gguf.GGUFWriter(out, "llama")
    settings = {
        "block_count": config["num_hidden_layers"],
        "context_length": config["max_position_embeddings"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "head_count": heads,
        "head_count_kv": shared_heads,
        "vocab_size": config["vocab_size"],
        "rope_freq_base": float(config["rope_theta"]),
        "rope_dimension_count": config["hidden_size"] // heads,
        "layer_norm_rms_eps": config["rms_norm_eps"],
        "file_type": gguf.LlamaFileType.MOSTLY_Q8_0,
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": vocabulary,
        "token_types": [
            kinds.CONTROL if n in special else kinds.NORMAL for n in range(len(vocabulary))
        ],
        "token_merges": [
            m if isinstance(m, str) else " ".join(m) for m in tokens["model"]["merges"]
        ],
        "bos_token_id": config["bos_token_id"],
        "eos_token_id": config["eos_token_id"],
        "add_bos_token": False,
    }
    for name, value in settings.items():
        getattr(writer, f"add_{name}")(value)
    raw = Path(hf_hub_download(REPOSITORY, "model.safetensors")).read_bytes()
    start = 8 + struct.unpack("<Q", raw[:8])[0]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, entry in json.loads(raw[8:start]).items():
        if name == "__metadata__":
            continue
        begin, end = (start + offset for offset in entry["data_offsets"])
        bfloat = np.frombuffer(raw[begin:end], np.uint16)
        tensor = (bfloat.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
        # The hub stores rotary pairs as two halves, and ggml wants them interleaved.
        if count := {"q_proj": heads, "k_proj": shared_heads}.get(name.split(".")[-2]):
            tensor = (
                tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            )
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim > 1 else gguf.GGMLQuantizationType.F32
        new_name = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(new_name, gguf.quants.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def real_ollama():
    weights = cache_folder() / "smollm2-135m.gguf"
    if not weights.exists():
        convert(weights.with_suffix(".part"))
        weights.with_suffix(".part").rename(weights)
    with tempfile.TemporaryDirectory() as home:
        host = f"127.0.0.1:{free_port()}"
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "OLLAMA_HOST": host,
            "OLLAMA_NO_CLOUD": "1",
        }
        with running(["ollama", "serve"], f"http://{host}", env, Path(home) / "server.log"):
            for name, window in WINDOWS.items():
                Path(home, "Modelfile").write_text(MODELFILE.format(weights=weights, window=window))
                subprocess.run(
                    ["ollama", "create", name], env=env, cwd=home, check=True, capture_output=True
                )
            yield f"http://{host}/v1"

"""Convert a SmolLM2 checkpoint to an 8-bit GGUF file, which is what llama.cpp loads."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors

_COUNTS = {
    gguf.Keys.LLM.BLOCK_COUNT: "num_hidden_layers",
    gguf.Keys.LLM.CONTEXT_LENGTH: "max_position_embeddings",
    gguf.Keys.LLM.EMBEDDING_LENGTH: "hidden_size",
    gguf.Keys.LLM.FEED_FORWARD_LENGTH: "intermediate_size",
    gguf.Keys.Attention.HEAD_COUNT: "num_attention_heads",
    gguf.Keys.Attention.HEAD_COUNT_KV: "num_key_value_heads",
}
_REALS = {
    gguf.Keys.Attention.LAYERNORM_RMS_EPS: "rms_norm_eps",
    gguf.Keys.Rope.FREQ_BASE: "rope_theta",
}
_QUANTIZED = gguf.GGMLQuantizationType.Q8_0


def convert(checkpoint: Path, target: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    file = gguf.GGUFWriter(target, "llama")
    for key, name in _COUNTS.items():
        file.add_uint32(key.format(arch=file.arch), config[name])
    for key, name in _REALS.items():
        file.add_float32(key.format(arch=file.arch), float(config[name]))
    _add_tokenizer(file, checkpoint)

    head_size = config["hidden_size"] // config["num_attention_heads"]
    renamed = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in safetensors.deserialize((checkpoint / "model.safetensors").read_bytes()):
        values = _from_bfloat16(stored)
        if ".q_proj." in name or ".k_proj." in name:
            values = values[_rotary_order(len(values), head_size)]
        new_name = f"{renamed[name.removesuffix('.weight')]}.weight"
        if values.ndim == 1:
            file.add_tensor(new_name, values)
        else:
            file.add_tensor(new_name, gguf.quantize(values, _QUANTIZED), raw_dtype=_QUANTIZED)

    for write in (
        file.write_header_to_file,
        file.write_kv_data_to_file,
        file.write_tensors_to_file,
    ):
        write()
    file.close()


def _add_tokenizer(file: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokens = [token for token, _, _ in gguf.BpeVocab(checkpoint).all_tokens()]
    settings = json.loads((checkpoint / "tokenizer_config.json").read_bytes())
    controls = set(map(int, settings["added_tokens_decoder"]))
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for number in controls:
        kinds[number] = gguf.TokenType.CONTROL
    file.add_tokenizer_model(gguf.BpeVocab.tokenizer_model)
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokens)
    file.add_token_types(kinds)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(file)


def _from_bfloat16(stored: dict[str, Any]) -> np.ndarray:
    """A bfloat16 is the upper half of a float32."""
    if stored["dtype"] != "BF16":
        raise ValueError(f"expected bfloat16 weights, not {stored['dtype']}")
    upper = np.frombuffer(stored["data"], np.uint16).astype(np.uint32)
    return (upper << 16).view(np.float32).reshape(stored["shape"])


def _rotary_order(rows: int, head_size: int) -> list[int]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    half = head_size // 2
    return [
        head + i + offset
        for head in range(0, rows, head_size)
        for i in range(half)
        for offset in (0, half)
    ]

"""Whisper in the format that faster-whisper loads. CTranslate2's own converter does the same, but needs torch."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec

from quoth_edge.desktop.checkpoint import Checkpoint


def write(model: Checkpoint, folder: Path) -> None:
    """In half precision, which loads as int8 on a CPU and as it is on CUDA."""
    spec = WhisperSpec(model.layers["encoder"], model.heads, model.layers["decoder"], model.heads)

    def affine(target: Any, *names: str) -> None:
        weights, biases = zip(*map(model.affine, names), strict=True)
        target.weight, target.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(target: Any, name: str) -> None:
        target.gamma, target.beta = model.affine(name)

    def attention(target: Any, name: str, *fused: str) -> None:
        norm(target.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(target.linear, (*fused, "out"), strict=True):
            affine(linear, *(f"{name}.{part}_proj" for part in parts.split()))

    for part in ("encoder", "decoder"):
        stack = getattr(spec, part)
        stack.position_encodings.encodings = model[f"{part}.embed_positions.weight"]
        norm(stack.layer_norm, f"{part}.layer_norm")
        for n, layer in enumerate(stack.layer):
            name = f"{part}.layers.{n}"
            attention(layer.self_attention, f"{name}.self_attn", "q k v")
            if part == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "k v")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            affine(layer.ffn.linear_0, f"{name}.fc1")
            affine(layer.ffn.linear_1, f"{name}.fc2")
    affine(spec.encoder.conv1, "encoder.conv1")
    affine(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = model["decoder.embed_tokens.weight"]

    described = model.description()
    spec.register_vocabulary(described["tokens"])
    spec.config.suppress_ids = described["suppressed"]
    spec.config.suppress_ids_begin = described["suppressed_first"]
    spec.config.lang_ids = [described["tokens"].index(f"<|{code}|>") for code in described["languages"]]
    spec.config.alignment_heads = model.alignment_heads
    spec.validate()
    spec.optimize(quantization="float16")
    folder.mkdir()
    spec.save(str(folder))
    shutil.copyfile(model.folder / "tokenizer.json", folder / "tokenizer.json")

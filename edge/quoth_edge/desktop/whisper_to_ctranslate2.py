"""Converts Whisper to CTranslate2's format, which faster-whisper loads.

CTranslate2's own converter does the same, but needs torch.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec

from quoth_edge.desktop.whisper_checkpoint import WhisperCheckpoint

# The projections that CTranslate2 fuses into each linear layer of an attention block.
_SELF_ATTENTION = (("q", "k", "v"), ("out",))
_CROSS_ATTENTION = (("q",), ("k", "v"), ("out",))


def convert(checkpoint: WhisperCheckpoint, folder: Path) -> None:
    """Write the model to a new folder in half precision, which loads as int8 on a CPU and unchanged on CUDA."""
    heads = checkpoint.head_count
    spec = WhisperSpec(checkpoint.encoder_layer_count, heads, checkpoint.decoder_layer_count, heads)

    _copy_stack(checkpoint, spec.encoder, "encoder")
    _copy_stack(checkpoint, spec.decoder, "decoder")
    _copy_linear(checkpoint, spec.encoder.conv1, "encoder.conv1")
    _copy_linear(checkpoint, spec.encoder.conv2, "encoder.conv2")
    embeddings = checkpoint["decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = embeddings
    spec.decoder.projection.weight = embeddings

    description = checkpoint.describe()
    spec.register_vocabulary(description["tokens"])
    spec.config.suppress_ids = description["suppressed"]
    spec.config.suppress_ids_begin = description["suppressed_first"]
    spec.config.lang_ids = [description["tokens"].index(f"<|{code}|>") for code in description["languages"]]
    spec.config.alignment_heads = checkpoint.alignment_heads

    spec.validate()
    spec.optimize(quantization="float16")
    folder.mkdir()
    spec.save(str(folder))
    shutil.copyfile(checkpoint.folder / "tokenizer.json", folder / "tokenizer.json")


def _copy_stack(checkpoint: WhisperCheckpoint, target: Any, stack: str) -> None:
    """Copy the transformer layers of the "encoder" or the "decoder"."""
    target.position_encodings.encodings = checkpoint[f"{stack}.embed_positions.weight"]
    _copy_layer_norm(checkpoint, target.layer_norm, f"{stack}.layer_norm")

    for index, layer in enumerate(target.layer):
        name = f"{stack}.layers.{index}"
        _copy_attention(checkpoint, layer.self_attention, f"{name}.self_attn", _SELF_ATTENTION)
        if stack == "decoder":
            _copy_attention(checkpoint, layer.attention, f"{name}.encoder_attn", _CROSS_ATTENTION)
        _copy_layer_norm(checkpoint, layer.ffn.layer_norm, f"{name}.final_layer_norm")
        _copy_linear(checkpoint, layer.ffn.linear_0, f"{name}.fc1")
        _copy_linear(checkpoint, layer.ffn.linear_1, f"{name}.fc2")


def _copy_attention(
    checkpoint: WhisperCheckpoint, target: Any, name: str, fused_projections: tuple[tuple[str, ...], ...]
) -> None:
    _copy_layer_norm(checkpoint, target.layer_norm, f"{name}_layer_norm")
    for linear, projections in zip(target.linear, fused_projections, strict=True):
        layer_names = [f"{name}.{projection}_proj" for projection in projections]
        _copy_linear(checkpoint, linear, *layer_names)


def _copy_linear(checkpoint: WhisperCheckpoint, target: Any, *names: str) -> None:
    """Copy the weights and biases of one or more layers, stacked, into a single layer."""
    layers = [checkpoint.weight_and_bias(name) for name in names]
    target.weight = np.concatenate([weight for weight, _ in layers])
    target.bias = np.concatenate([bias for _, bias in layers])


def _copy_layer_norm(checkpoint: WhisperCheckpoint, target: Any, name: str) -> None:
    target.gamma, target.beta = checkpoint.weight_and_bias(name)

"""Whisper as two ONNX graphs in 8 bits: an encoder, and a decoder that keeps its keys and values between steps."""

from pathlib import Path

import numpy as np
import onnx

from quoth_edge.desktop.checkpoint import Checkpoint
from quoth_edge.desktop.graph import GraphWriter, to_int8


def write_encoder(model: Checkpoint, path: Path) -> None:
    """From `mel` [1, bands, 3000] to each decoder layer's `audio_keys` and `audio_values`."""
    g = _Layers(model)
    x = g.input("mel")
    for name, stride in (("conv1", 1), ("conv2", 2)):
        x = g("Gelu", g("Conv", x, *model.affine(f"encoder.{name}"), pads=[1, 1], strides=[stride]))
    x = g("Add", g("Transpose", x, perm=[0, 2, 1]), model["encoder.embed_positions.weight"])
    for n in range(model.layers["encoder"]):
        layer = f"encoder.layers.{n}"
        normal = g.norm(x, f"{layer}.self_attn_layer_norm")
        projected = [g.dense(normal, f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        # The fused operator never holds the whole 1,500 by 1,500 scores.
        attended = g("MultiHeadAttention", *projected, domain="com.microsoft", num_heads=model.heads)
        x = g.feed_forward(g("Add", x, g.dense(attended, f"{layer}.self_attn.out_proj")), layer)
    x = g.norm(x, "encoder.layer_norm")
    for n in range(model.layers["decoder"]):
        attention = f"decoder.layers.{n}.encoder_attn"
        g.output(f"audio_keys{n}", g("Transpose", g.by_head(x, f"{attention}.k_proj"), perm=[0, 2, 1]))
        g.output(f"audio_values{n}", g.by_head(x, f"{attention}.v_proj"))
    g.save(path)


def write_decoder(model: Checkpoint, path: Path) -> None:
    """From one `token` at a `position`, and each layer's earlier `keys` and `values`, to the next token's `logits`.

    It also gives the longer `new_keys` and `new_values`, and the alignment heads' `attention` to the audio.
    """
    g = _Layers(model)
    token, embeddings = g.input("token", np.int64), model["decoder.embed_tokens.weight"]
    codes, scales = to_int8(embeddings)
    x = g("Mul", g("Cast", g("Gather", codes, token), to=onnx.TensorProto.FLOAT), g("Gather", scales, token))
    x = g("Add", x, g("Gather", model["decoder.embed_positions.weight"], g.input("position", np.int64)))
    aligned = []
    for n in range(model.layers["decoder"]):
        layer = f"decoder.layers.{n}"
        normal, kept = g.norm(x, f"{layer}.self_attn_layer_norm"), []
        for name in ("keys", "values"):
            latest = g.by_head(normal, f"{layer}.self_attn.{name[0]}_proj")
            kept.append(g("Concat", g.input(f"{name}{n}"), latest, axis=1))
            g.output(f"new_{name}{n}", kept[-1])
        x, _ = g.attend(x, normal, g("Transpose", kept[0], perm=[0, 2, 1]), kept[1], f"{layer}.self_attn")
        normal = g.norm(x, f"{layer}.encoder_attn_layer_norm")
        x, weights = g.attend(
            x, normal, g.input(f"audio_keys{n}"), g.input(f"audio_values{n}"), f"{layer}.encoder_attn"
        )
        if heads := [head for at, head in model.alignment_heads if at == n]:
            aligned.append(g("Gather", weights, np.array(heads, np.int64)))
        x = g.feed_forward(x, layer)
    g.output("logits", g.linear(g.norm(x, "decoder.layer_norm"), embeddings))
    g.output("attention", g("Concat", *aligned, axis=0))
    g.save(path)


class _Layers(GraphWriter):
    def __init__(self, model: Checkpoint) -> None:
        super().__init__()
        self._model, self._width = model, model.config["d_model"]

    def norm(self, x: str, name: str) -> str:
        return self("LayerNormalization", x, *self._model.affine(name), epsilon=1e-5)

    def dense(self, x: str, name: str) -> str:
        return self.linear(x, *self._model.affine(name))

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self("Gelu", self.dense(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return self("Add", x, self.dense(hidden, f"{layer}.fc2"))

    def by_head(self, x: str, name: str) -> str:
        """A projection, as [heads, positions, size]."""
        heads = self._model.heads
        return self("Transpose", self.reshape(self.dense(x, name), -1, heads, self._width // heads), perm=[1, 0, 2])

    def attend(self, x: str, normal: str, keys: str, values: str, name: str) -> tuple[str, str]:
        """For one position. Returns the sum with the residual `x`, and the weights."""
        scale = np.array((self._width // self._model.heads) ** -0.5, np.float32)
        weights = self("Softmax", self("MatMul", self("Mul", self.by_head(normal, f"{name}.q_proj"), scale), keys))
        joined = self.reshape(self("MatMul", weights, values), 1, self._width)
        return self("Add", x, self.dense(joined, f"{name}.out_proj")), weights

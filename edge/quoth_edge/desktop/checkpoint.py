"""A Whisper model as transformers saves it, read without torch."""

import json
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors.numpy
import tokenizers

from quoth.errors import for_reason
from quoth_edge.audio import Floats

_FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors", "model-*.safetensors"]


class Checkpoint:
    def __init__(self, model: str) -> None:
        """`model` is a hub name or a folder."""
        local = Path(model).expanduser()
        self.folder = local if local.is_dir() else Path(huggingface_hub.snapshot_download(model, allow_patterns=_FILES))
        try:
            self.config, self.generation = (json.loads((self.folder / name).read_bytes()) for name in _FILES[:2])
            self._weights = {
                name.removeprefix("model."): weight
                for file in self.folder.glob("model*.safetensors")
                for name, weight in safetensors.numpy.load_file(file).items()
            }
        except (OSError, ValueError, TypeError, safetensors.SafetensorError) as error:
            cause = str(error)
        else:
            usable = "encoder.conv1.weight" in self._weights and (self.folder / "tokenizer.json").exists()
            cause = "" if usable else "it lacks Whisper's weights in safetensors, or tokenizer.json"
        if cause:
            advice = "name one like openai/whisper-base"
            raise for_reason("MODEL_UNAVAILABLE", f"{model} is not a Whisper model for transformers: {cause}; {advice}")
        self._tokenizer = tokenizers.Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self.heads: int = self.config["encoder_attention_heads"]
        self.layers = {part: int(self.config[f"{part}_layers"]) for part in ("encoder", "decoder")}

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._weights[name], np.float32)

    def affine(self, name: str) -> tuple[Floats, Floats]:
        """A layer's weight and bias. Whisper's key projections have no bias."""
        weight = self[f"{name}.weight"]
        return weight, self[f"{name}.bias"] if f"{name}.bias" in self._weights else np.zeros(len(weight), np.float32)

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The layers and heads whose attention follows the words through the audio; if unknown, the later half."""
        count = self.layers["decoder"]
        later = [(layer, head) for layer in range(count // 2, count) for head in range(self.heads)]
        return [(layer, head) for layer, head in self.generation.get("alignment_heads") or later]

    @property
    def tokens(self) -> list[str]:
        known = {n: token for token, n in self._tokenizer.get_vocab().items()}
        return [known.get(n, f"<|{n}|>") for n in range(self.config["vocab_size"])]

    def description(self) -> dict[str, Any]:
        """What `recognition.vocabulary.Vocabulary` reads."""
        languages = self.generation.get("lang_to_id") if self.generation.get("is_multilingual") else None
        return {
            "bands": self.config["num_mel_bins"],
            "layers": self.layers["decoder"],
            "heads": self.heads,
            "languages": [token.strip("<|>") for token in languages or ()],
            "suppressed": self.generation.get("suppress_tokens") or [],
            "suppressed_first": self.generation.get("begin_suppress_tokens") or [],
            "tokens": self.tokens,
        }

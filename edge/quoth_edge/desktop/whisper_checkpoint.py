"""Reads a Whisper model in the format of the transformers library, without torch."""

import json
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors.numpy
import tokenizers

from quoth.errors import QuothError, for_reason
from quoth_edge.audio import Floats

_FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors", "model-*.safetensors"]


class WhisperCheckpoint:
    """A Whisper model's weights, settings and tokens, for the converters to read."""

    def __init__(self, model: str) -> None:
        """Load the model from a folder, or download it if `model` is a name on the hub."""
        self.folder = Path(model).expanduser()
        if not self.folder.is_dir():
            self.folder = Path(huggingface_hub.snapshot_download(model, allow_patterns=_FILES))

        try:
            self.config = json.loads((self.folder / "config.json").read_bytes())
            self._generation_config = json.loads((self.folder / "generation_config.json").read_bytes())
            self._weights = _read_weights(self.folder)
        except (OSError, ValueError, TypeError, safetensors.SafetensorError) as error:
            raise _not_whisper_error(model, str(error)) from None

        tokenizer_file = self.folder / "tokenizer.json"
        if "encoder.conv1.weight" not in self._weights or not tokenizer_file.exists():
            raise _not_whisper_error(model, "it lacks Whisper's weights in safetensors, or tokenizer.json")

        self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_file))
        self.head_count: int = self.config["encoder_attention_heads"]
        self.encoder_layer_count = int(self.config["encoder_layers"])
        self.decoder_layer_count = int(self.config["decoder_layers"])

    def __getitem__(self, name: str) -> Floats:
        """Return the named tensor as float32."""
        return np.asarray(self._weights[name], np.float32)

    def weight_and_bias(self, layer: str) -> tuple[Floats, Floats]:
        """Return a layer's weight and bias. The bias is zeros for Whisper's key projections, which have none."""
        weight = self[f"{layer}.weight"]
        if f"{layer}.bias" in self._weights:
            return weight, self[f"{layer}.bias"]
        return weight, np.zeros(len(weight), np.float32)

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs whose attention follows the words through the audio, and so can time them.

        If the model does not list them, they are all the heads in the later half of the decoder.
        """
        listed_heads = self._generation_config.get("alignment_heads")
        if listed_heads:
            return [(layer, head) for layer, head in listed_heads]

        later_layers = range(self.decoder_layer_count // 2, self.decoder_layer_count)
        return [(layer, head) for layer in later_layers for head in range(self.head_count)]

    @property
    def tokens(self) -> list[str]:
        """The text of every token, in order of id. An id that the tokenizer lacks gets a placeholder."""
        token_by_id = {token_id: token for token, token_id in self._tokenizer.get_vocab().items()}
        return [token_by_id.get(token_id, f"<|{token_id}|>") for token_id in range(self.config["vocab_size"])]

    def describe(self) -> dict[str, Any]:
        """Return the contents of a bundle's whisper.json, which `recognition.vocabulary.Vocabulary` reads."""
        generation = self._generation_config
        language_tokens = generation.get("lang_to_id") if generation.get("is_multilingual") else None
        return {
            "bands": self.config["num_mel_bins"],
            "layers": self.decoder_layer_count,
            "heads": self.head_count,
            "languages": [token.strip("<|>") for token in language_tokens or ()],
            "suppressed": generation.get("suppress_tokens") or [],
            "suppressed_first": generation.get("begin_suppress_tokens") or [],
            "tokens": self.tokens,
        }


def _read_weights(folder: Path) -> dict[str, Any]:
    weights = {}
    for file in folder.glob("model*.safetensors"):
        for name, weight in safetensors.numpy.load_file(file).items():
            weights[name.removeprefix("model.")] = weight
    return weights


def _not_whisper_error(model: str, cause: str) -> QuothError:
    advice = "name one like openai/whisper-base"
    return for_reason("MODEL_UNAVAILABLE", f"{model} is not a Whisper model for transformers: {cause}; {advice}")

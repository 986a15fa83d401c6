"""Compares the converted models with their makers' own code."""

import io

import numpy as np
import pytest

from quoth_edge.desktop import bundle_builder
from quoth_edge.mel import mel_spectrogram
from quoth_edge.recognition.recogniser import is_looping, log_mel_features
from support.speech import say

LINE = ("cora", "We could have dinner at the little place by the old bridge.")


@pytest.fixture(scope="module")
def reference():
    """The input features and the text that Whisper gives for LINE in transformers."""
    import transformers

    processor = transformers.WhisperProcessor.from_pretrained(bundle_builder.DEFAULT_MODEL)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(bundle_builder.DEFAULT_MODEL)
    features = processor(say(*LINE), sampling_rate=16_000, return_tensors="pt").input_features
    tokens = model.generate(features, language="en", task="transcribe")
    return features.numpy(), processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


def test_whisper_hears_and_writes_what_it_does_in_transformers(reference, either):
    features, text = reference
    assert np.abs(log_mel_features(say(*LINE), 80) - features).max() < 1e-3
    assert "".join(word.text for word in either.recogniser.recognise(say(*LINE)).words).strip() == text


def test_the_speaker_encoder_matches_its_torch_layers(models):
    import torch

    with (
        bundle_builder._open_wheel(*bundle_builder._RESEMBLYZER_WHEEL) as wheel,
        wheel.open("resemblyzer/pretrained.pt") as file,
    ):
        saved = torch.load(io.BytesIO(file.read()), map_location="cpu")["model_state"]
    layers = torch.nn.ModuleDict({"lstm": torch.nn.LSTM(40, 256, 3), "linear": torch.nn.Linear(256, 256)})
    assert not layers.load_state_dict(saved, strict=False).missing_keys

    frames = mel_spectrogram(say(*LINE), 40)[:160, None]
    _, (hidden_states, _) = layers["lstm"](torch.from_numpy(frames))
    expected = layers["linear"](hidden_states[-1]).relu().detach().numpy()
    assert np.abs(models.voice_encoder.run({"mel": frames}, ["voice"])[0] - expected).max() < 1e-3


def test_a_loop_is_told_from_a_person_who_repeats_themselves():
    assert is_looping([7, *[1, 2, 3] * 8])
    assert not is_looping([7, *[1, 2] * 5])

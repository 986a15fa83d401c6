"""The phone's Whisper engine, which runs in ONNX Runtime and decodes greedily.

`desktop.whisper_to_onnx` writes its two models, and describes their inputs and outputs.
"""

from collections.abc import Sequence

import numpy as np

from quoth_edge.audio import Floats
from quoth_edge.onnx_runtime import OnnxModel
from quoth_edge.recognition.recogniser import Alignment, Decoding, is_looping
from quoth_edge.recognition.vocabulary import Vocabulary

_HEAD_SIZE = 64  # The same in every size of Whisper.

_Cache = dict[str, Floats]
"""Attention keys and values for each decoder layer, by the name of the decoder's input."""


class OnnxWhisper:
    """A `WhisperEngine` on ONNX Runtime."""

    device = "cpu"

    def __init__(self, encoder: OnnxModel, decoder: OnnxModel, vocabulary: Vocabulary) -> None:
        self._encoder = encoder
        self._decoder = decoder
        self._vocabulary = vocabulary

    def encode(self, features: Floats) -> "_EncodedAudio":
        """Run Whisper's encoder on the result of `log_mel_features`."""
        names = []
        for layer in range(self._vocabulary.decoder_layer_count):
            names += [f"audio_keys{layer}", f"audio_values{layer}"]
        outputs = self._encoder.run({"mel": features}, names)
        return _EncodedAudio(self._decoder, self._vocabulary, dict(zip(names, outputs, strict=True)))


class _EncodedAudio:
    """The `EncodedAudio` of this engine. That protocol describes its methods."""

    def __init__(self, decoder: OnnxModel, vocabulary: Vocabulary, audio_cache: _Cache) -> None:
        self._decoder = decoder
        self._vocabulary = vocabulary
        self._audio_cache = audio_cache
        # These two are from the latest `decode`, for `align_tokens`.
        self._attention_by_token: list[Floats] = []
        self._token_probabilities: list[float] = []

        # Every prompt begins with the start token, whose logits also give the language and the chance of no speech.
        no_tokens = np.zeros((vocabulary.head_count, 0, _HEAD_SIZE), np.float32)
        empty_cache = {name.removeprefix("audio_"): no_tokens for name in audio_cache}
        self._start_logits, _, self._start_cache = self._step(vocabulary.start_token, empty_cache)

    def language_probabilities(self) -> dict[str, float]:
        language_tokens = self._vocabulary.language_tokens
        logits = self._start_logits[list(language_tokens.values())]
        probabilities = np.exp(_log_softmax(logits)).tolist()
        return dict(zip(language_tokens, probabilities, strict=True))

    def decode(self, prompt: Sequence[int], max_tokens: int, no_repeat_ngram_size: int) -> Decoding:
        vocabulary = self._vocabulary
        cache = self._start_cache
        for token in prompt[1:]:
            logits, attention, cache = self._step(token, cache)
        self._attention_by_token = [attention]
        self._token_probabilities = []

        tokens: list[int] = []
        total_log_probability = 0.0
        while len(tokens) < max_tokens and not is_looping(tokens):
            # These are taken first, or a token would look sure only because its rivals were ruled out.
            text_log_probabilities = _log_softmax(logits[: vocabulary.end_token])
            self._suppress_tokens(logits, tokens, no_repeat_ngram_size)
            token = int(logits.argmax())
            total_log_probability += _log_softmax(logits)[token]
            if token == vocabulary.end_token:
                break
            tokens.append(token)
            self._token_probabilities.append(float(np.exp(text_log_probabilities[token])))
            logits, attention, cache = self._step(token, cache)
            self._attention_by_token.append(attention)

        mean_log_probability = float(total_log_probability) / (len(tokens) + 1)
        no_speech_probability = np.exp(_log_softmax(self._start_logits)[vocabulary.no_speech_token])
        return Decoding(tokens, mean_log_probability, float(no_speech_probability))

    def align_tokens(self, prompt: Sequence[int], tokens: Sequence[int], step_count: int) -> Alignment:
        # The axes are the alignment heads, the tokens and the encoder's steps.
        weights = np.concatenate([attention[:, :, :step_count] for attention in self._attention_by_token], axis=1)
        weights /= weights.sum(axis=2, keepdims=True) + 1e-12
        standardised = (weights - weights.mean(axis=1, keepdims=True)) / (weights.std(axis=1, keepdims=True) + 1e-9)
        return Alignment(_align_monotonically(standardised.mean(axis=0)), self._token_probabilities)

    def _suppress_tokens(self, logits: Floats, tokens: list[int], no_repeat_ngram_size: int) -> None:
        """Rule out, in place, the tokens that may not follow `tokens`."""
        vocabulary = self._vocabulary
        logits[vocabulary.end_token + 1 :] = -np.inf
        logits[vocabulary.suppressed_tokens] = -np.inf
        if not tokens:
            logits[vocabulary.suppressed_first_tokens] = -np.inf
        elif no_repeat_ngram_size:
            logits[_find_repeating_tokens(tokens, no_repeat_ngram_size)] = -np.inf

    def _step(self, token: int, cache: _Cache) -> tuple[Floats, Floats, _Cache]:
        """Feed the decoder one token. Return the next token's logits, the attention to the audio, and the new cache."""
        position = cache["keys0"].shape[1]
        inputs = {"token": np.array([token], np.int64), "position": np.array([position], np.int64)}
        output_names = ["logits", "attention", *(f"new_{name}" for name in cache)]
        logits, attention, *new_cache = self._decoder.run(inputs | cache | self._audio_cache, output_names)
        return logits[0], attention, dict(zip(cache, new_cache, strict=True))


def _align_monotonically(scores: Floats) -> list[int]:
    """Share out a matrix's columns among its rows, in order, for the highest total. Return each row's first column."""
    # prefix_sums[row, column] is the row's total over the columns before that one.
    prefix_sums = np.pad(scores.cumsum(axis=1), ((0, 0), (1, 0)))

    # best_totals[column] is the best total that the rows so far can make of the columns before that one.
    best_totals = prefix_sums[0]
    start_scores_by_row = []
    for row_sums in prefix_sums[1:]:
        start_scores = best_totals - row_sums
        start_scores_by_row.append(start_scores)
        best_totals = row_sums + np.maximum.accumulate(start_scores)

    # Going back from the last row, each one takes its best start that is no later than the next row's.
    starts = []
    start = scores.shape[1]
    for start_scores in reversed(start_scores_by_row):
        start = int(start_scores[: start + 1].argmax())
        starts.append(start)
    return [0, *reversed(starts)]


def _find_repeating_tokens(tokens: list[int], ngram_size: int) -> list[int]:
    """Return the tokens that, if they came next, would complete a run of that length for the second time."""
    prefix_length = ngram_size - 1
    prefix = tokens[-prefix_length:]
    return [
        tokens[index + prefix_length]
        for index in range(len(tokens) - prefix_length)
        if tokens[index : index + prefix_length] == prefix
    ]


def _log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max()
    shifted -= np.log(np.exp(shifted).sum())
    return shifted

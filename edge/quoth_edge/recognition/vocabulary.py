"""Whisper's tokens, and how they join into words."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path

# Tokens spell each byte as a printable character: these bytes as themselves, and the others from U+0100 on.
_PRINTABLE_BYTES = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHER_BYTES = [byte for byte in range(256) if byte not in _PRINTABLE_BYTES]
_BYTE_BY_CHARACTER = {
    **{chr(byte): byte for byte in _PRINTABLE_BYTES},
    **{chr(256 + index): byte for index, byte in enumerate(_OTHER_BYTES)},
}

_LANGUAGES_WITHOUT_SPACES = frozenset(("zh", "yue", "ja", "th", "lo", "my", "km", "bo"))
_REPLACEMENT_CHARACTER = "\ufffd"


class Vocabulary:
    """A Whisper model's tokens and dimensions, read from a bundle's whisper.json."""

    def __init__(self, path: Path) -> None:
        description = json.loads(path.read_bytes())
        self._tokens: list[str] = description["tokens"]
        # A control token is spelled "<|name|>". This maps each name to its id.
        self._controls = {
            token[2:-2]: token_id for token_id, token in enumerate(self._tokens) if token.startswith("<|")
        }

        self.mel_bands: int = description["bands"]
        self.decoder_layer_count: int = description["layers"]
        self.head_count: int = description["heads"]

        self.suppressed_tokens: list[int] = description["suppressed"]
        """Tokens that the decoder may never choose."""
        self.suppressed_first_tokens: list[int] = description["suppressed_first"]
        """Tokens that may not begin a transcript."""
        self.language_tokens: dict[str, int] = {code: self._controls[code] for code in description["languages"]}
        """Each language's token, by its code. Empty if the model knows only English."""

        self.size = len(self._tokens)
        self.end_token = self._controls["endoftext"]
        """Ends a transcript. Every token from this one on is a control token, not text."""
        self.start_token = self._controls["startoftranscript"]
        self.no_speech_token = self._controls.get("nospeech") or self._controls["nocaptions"]

    def prompt(self, language: str) -> list[int]:
        """Return the tokens that ask the decoder for a transcript in this language, without timestamps."""
        tokens = [self.start_token]
        if self.language_tokens:
            tokens += [self.language_tokens[language], self._controls["transcribe"]]
        tokens.append(self._controls["notimestamps"])
        return tokens

    def split_into_words(self, tokens: Sequence[int], language: str) -> list[tuple[str, int]]:
        """Join tokens into words, and return each with the index of its first token.

        A word includes its punctuation and the space before it.
        """
        words: list[tuple[str, int]] = []
        pending_bytes = b""
        first_pending_token = 0

        for index, token in enumerate(tokens):
            pending_bytes += bytes(_BYTE_BY_CHARACTER[character] for character in self._tokens[token])
            text = pending_bytes.decode(errors="replace")
            if text.endswith(_REPLACEMENT_CHARACTER) and index + 1 < len(tokens):
                continue  # The next token may complete the character.

            text = _make_printable(text)
            if words and not _starts_word(text, language):
                word, first_token = words[-1]
                words[-1] = (word + text, first_token)
            else:
                words.append((text, first_pending_token))
            pending_bytes = b""
            first_pending_token = index + 1
        return words


def _make_printable(text: str) -> str:
    """Drop the characters that could not be decoded, and turn unprintable ones into spaces."""
    text = text.replace(_REPLACEMENT_CHARACTER, "")
    return "".join(character if character.isprintable() else " " for character in text)


def _starts_word(text: str, language: str) -> bool:
    """Return whether the text begins a new word. In a language without spaces, any letter of its script does."""
    if text.startswith(" "):
        return True
    if not text or language not in _LANGUAGES_WITHOUT_SPACES:
        return False
    return unicodedata.category(text[0]) == "Lo"

"""Whisper's tokens, and how they join into words."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path

# The vocabulary spells bytes as printable characters: these as themselves, and the rest from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + n): byte for n, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}
_WITHOUT_SPACES = frozenset(("zh", "yue", "ja", "th", "lo", "my", "km", "bo"))


class Vocabulary:
    def __init__(self, path: Path) -> None:
        described = json.loads(path.read_bytes())
        self._tokens: list[str] = described["tokens"]
        self._special = {token[2:-2]: n for n, token in enumerate(self._tokens) if token.startswith("<|")}
        self.bands: int = described["bands"]
        self.layers: int = described["layers"]
        self.heads: int = described["heads"]
        self.suppressed: list[int] = described["suppressed"]
        self.suppressed_first: list[int] = described["suppressed_first"]
        self.languages: dict[str, int] = {code: self._special[code] for code in described["languages"]}
        """Empty if the model knows only English."""
        self.size = len(self._tokens)
        self.end, self.start = self._special["endoftext"], self._special["startoftranscript"]
        """Every token from `end` on is a control, not text."""
        self.no_speech = self._special.get("nospeech") or self._special["nocaptions"]

    def prompt(self, language: str) -> list[int]:
        task = [self.languages[language], self._special["transcribe"]] if self.languages else []
        return [self.start, *task, self._special["notimestamps"]]

    def words(self, tokens: Sequence[int], language: str) -> list[tuple[str, int]]:
        """Each word with the space before it and its punctuation, and the index of its first token."""
        words: list[tuple[str, int]] = []
        pending, first = b"", 0
        for n, token in enumerate(tokens):
            pending += bytes(_BYTES[character] for character in self._tokens[token])
            text = pending.decode(errors="replace")
            if text.endswith("\ufffd") and n + 1 < len(tokens):  # The next token may complete the character.
                continue
            text = "".join(c if c.isprintable() else " " for c in text if c != "\ufffd")
            begins = text[:1] == " " or (language in _WITHOUT_SPACES and text and unicodedata.category(text[0]) == "Lo")
            if words and not begins:
                words[-1] = (words[-1][0] + text, words[-1][1])
            else:
                words.append((text, first))
            pending, first = b"", n + 1
        return words

"""What text looks like to a reader, whether it is spelt with wide, accented, Cyrillic or invisible characters."""

import unicodedata

INVISIBLE = "\0"
"""What `fold` gives for a character that takes no room."""

LOOK_ALIKES = {
    "<": "＜﹤≮‹«˂ᐸ\u2329\u3008《⟨❬❮❰⧼≺⊀︽︿",
    "(": "（﹙⁽₍︵❨❪⟮⦅｟﴾",
    ")": "）﹚⁾₎︶❩❫⟯⦆｠﴿",
    "[": "［﹇⁅⟦〚【〔❲︹︻﹝",
    "]": "］﹈⁆⟧〛】〕❳",
    "#": "＃﹟♯⋕",
    ":": "∶꞉˸։׃ː᛬",
    "/": "∕⁄⧸╱⟋",
    "a": "аАαΑᴀɑ",
    "b": "ВΒʙ",
    "c": "сСϲϹᴄ",
    "d": "ԁᴅ",
    "e": "еЕΕᴇ℮",
    "h": "һНΗʜ",
    "i": "іІιΙıɪ",
    "k": "кКκΚᴋ",
    "l": "ӏʟ",
    "m": "мМΜᴍ",
    "n": "Νɴո",
    "o": "оОοΟᴏօ",
    "p": "рРρΡᴘ",
    "r": "гʀᴦ",
    "s": "ѕЅꜱ",
    "t": "тТτΤᴛ",
    "u": "υᴜս",
    "v": "νѵᴠ",
    "y": "уУүҮγΥʏ",
    INVISIBLE: "\u115f\u1160\u2800\u3164\uffa0",  # Blanks that Unicode counts as letters or symbols.
}
"""The characters that are drawn much like each plain one. Accents, widths and styles of letter need no entry."""

_PLAIN_CHARACTERS = {look_alike: plain for plain, look_alikes in LOOK_ALIKES.items() for look_alike in look_alikes}
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Mn", "Me")  # Controls, formatting and combining marks.
_MAX_REMEMBERED_CHARACTERS = 20_000  # Enough for several scripts, in about 2 MB.


class _FoldingTable(dict[int, str]):
    """A table for `str.translate` that works out each character when it first comes."""

    def __missing__(self, code_point: int) -> str:
        folded = _fold_character(chr(code_point))
        if len(self) < _MAX_REMEMBERED_CHARACTERS:
            self[code_point] = folded
        return folded


_FOLDING_TABLE = _FoldingTable()


def fold(text: str) -> str:
    """Return text with each character replaced by the one plain, lower-case character that it looks like.

    Any line break becomes a line feed, and any other white space a space. Positions stay as they are.
    """
    return text.translate(_FOLDING_TABLE)


def as_read(text: str) -> str:
    """Return text as a reader takes it: folded, and without its invisible characters."""
    return fold(text).replace(INVISIBLE, "")


def _fold_character(character: str) -> str:
    if character in _PLAIN_CHARACTERS:
        return _PLAIN_CHARACTERS[character]
    if character.isspace():
        return " " if character.splitlines() == [character] else "\n"
    if unicodedata.category(character) in _INVISIBLE_CATEGORIES:
        return INVISIBLE

    parts = [part for part in unicodedata.normalize("NFKD", character) if not unicodedata.combining(part)]
    if len(parts) != 1:
        return character
    return _PLAIN_CHARACTERS.get(parts[0]) or parts[0].lower()[0]

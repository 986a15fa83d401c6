"""Escaping people's text for a memory block: only what could pass for the frame or for one of Quoth's own marks.

Everything else stays as typed, such as `Array<Item>`, `a && b`, `items[1]` and "call me (after 5)". To escape a mark
is to write its opening character, or its parentheses, as HTML entities. Marks are looked for in folded text, so that
case, look-alike characters and invisible ones do not hide them.

Two rules hold whatever a text says. Its later lines are indented, and Quoth's own lines never are. And Quoth writes no
note that `is_note` does not know, so it cannot gain a note that a text is then free to imitate.

Every pattern here takes time in proportion to the text.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator

from quoth.look_alikes import INVISIBLE, LOOK_ALIKES, as_read, fold

_MarkFinder = Callable[[str], Iterable[int]]
"""Takes folded text without its invisible characters, and gives the positions of the characters to escape."""

# In these patterns, the group that matched is what gets escaped.
_FRAME = re.compile(
    r"(<)(?=[\s/\\]*+m\s*+e\s*+m\s*+[o0]\s*+r\s*+y(?!-?\w)"
    # A local model's tokeniser reads these as the end of the whole message that the block is in.
    r"|\|[\w▁]++\||(?:start|end)_of_turn>)"
)
_UNFINISHED_FRAME = re.compile(r"(<)(?=[\s/\\]*+[meo0r\s]*+\Z)")
"""The start of the frame at the end of a text, which the next text on its line could finish."""
_TITLES = (
    r"\d{4}-\d\d-\d\d|standing +requests|constraints +to|summary *\("
    r"|(?:pinned|relevant|facts|timeline|calculations|record +ids) *+(?:\n|\Z)"
)
_HEADING_OR_QUOTE_NUMBER = re.compile(rf"\n *+(?:(#++)(?= *+(?:{_TITLES}))|(\[)(?= *+\d++ *+\](?![(:])))")
_CITATION_IN_LIST = re.compile(r"\n *+- [^\n\[]*+(?<= )(\[)(?=\d++\](?:\[\d++\])*+ *+(?:\n|\Z))")
_CITATIONS = re.compile(r"(?<![\w\])])((?:\[ *+(?:[0-9a-f]{28}|\d++) *+\])++)")  # Quotes' numbers, or a record's id.
_FACT_QUALIFIER = re.compile(
    r"(,)(?= *+(?:(?:since|as +of|said|last +stated|due) ++\d{4}"
    r"|(?:ended|contested|superseded|resolved|archived|possibly +out +of +date) *+(?:,|\Z)))"
)
_SPEAKER_MARK = re.compile(r"(:)|(\()(?=[^\w(]*+(?:system|assistant|tool|user|no\W*+speaker|speaker))|(,)(?= *+\d{4})")
_SCOPE_MARK = re.compile(r"(,)(?= *+in )")
_UNMISTAKABLE_NOTE = re.compile(r"(\()(?=\s*+(?:superseded\s++by\s*+\[|marked\s++stale))")

# A note stands in parentheses, and is known by how it starts or by how it ends.
_NOTE_START = re.compile(r"\(\s*+(?:hint\s*+:|said\s++\d[\d,]*+\s++times|marked\s++stale)")
_NOTE_ENDINGS = (
    r"[(:]\s*+(?:superseded|retracted|resolved|archived|asserted)"
    r"|by\s*+(?:\[\s*+\d++\s*+\]\s*+)++"
    r"|=\s*+(?:about\s++)?\d{4}(?:-\d\d){0,2}(?:\s++to\s++[\d-]++)?"
)
_NOTE_END = re.compile(rf"(?:{_NOTE_ENDINGS})[\s.]*+\)")
# A derived line also says in parentheses where it is from: "(Ann, 2026-03-02)" or "(record ID)".
_NOTE_OR_ORIGIN_END = re.compile(
    rf"(?:{_NOTE_ENDINGS}|[(,]\s*+\d{{4}}-\d\d-\d\d|\(\s*+record\s[^()]*+)[\s.]*+\)",
)
_SOMETHING_TO_READ = re.compile(r"[\w(){\n]")  # A brace shows that "if (resolved) {" is code.

_PARENTHESIS = re.compile(r"[()]")
_RARE_LINE_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_LINE_BREAKS = re.compile(f"[\n{_RARE_LINE_BREAKS}]+")
_OPENS_LIKE_QUOTE = re.compile(r"\s*+(?:\[ *+\d++ *+\]|[^\n:]*+:)")

# These show, without folding it, that a quote has no marks.
_OPENER_LOOK_ALIKES = re.compile(f"[{''.join(LOOK_ALIKES[opener] for opener in '<([')}]")
_INNERMOST_PARENTHESES = re.compile(r"\([^()]*+\)")
_LINE_THAT_MAY_BE_MARK = re.compile(r"\n[ \t]*+(?:[#\[]|-[^\n\[]*+\[|[^ -~\n•])")
_LAST_LINE_FEED = re.compile(r"\n(?!\n)")

_CACHED_NAMES = 1024  # A pack repeats a few names many times.


def escape_quote(text: str) -> str:
    """Return a quote's text for a block, with its later lines indented."""
    if _may_hold_mark(text):
        return _LINE_BREAKS.sub(r"\g<0>  ", _escape(text, _find_marks_in_quote))
    return _LAST_LINE_FEED.sub("\n  ", text) if "\n" in text else text


def escape_page(text: str) -> list[str]:
    """Return a text as lines for a block, every one of them indented."""
    escaped = _escape(f"\n{text}", _find_marks_in_quote)[1:]  # Its first line starts a line too.
    return [f"  {line}" for line in escaped.splitlines()]


def escape_line(text: str) -> str:
    """Return text on one line, for a derived line such as a fact or a summary, which has marks all along it."""
    return _escape(" ".join(text.split()), _find_marks_in_line)


def escape_in_note(text: str) -> str:
    """Return text on one line, for the inside of a note, whose parentheses it must not close."""
    return _escape(" ".join(text.split()), _find_marks_in_note)


@functools.lru_cache(maxsize=_CACHED_NAMES)
def escape_speaker(name: str) -> str:
    """Return a speaker's name such that it cannot end its own attribution, or claim a role."""
    return _escape(name, _find_marks_in_speaker)


@functools.lru_cache(maxsize=_CACHED_NAMES)
def escape_label(label: str) -> str:
    """Return the name of a source or a scope, such that it cannot claim another scope."""
    return _escape(label, _find_marks_in_label)


def opens_like_quote(text: str) -> bool:
    """Return whether a text opens with what could pass for a quote's number, or for a speaker such as "Alice:"."""
    if text.isascii() and ":" not in text and "[" not in text:
        return False
    return bool(_OPENS_LIKE_QUOTE.match(as_read(text)))


def is_note(text: str) -> bool:
    """Return whether this is the wording of a note, so that a quote which ends with it in parentheses is escaped."""
    note = f"({text})"
    return bool(_NOTE_START.match(note)) or any(end.end() == len(note) for end in _NOTE_END.finditer(note))


def _may_hold_mark(quote: str) -> bool:
    """Return whether a quote has to be folded and searched, which takes several times as long as this check."""
    if "<" in quote or (not quote.isprintable() and any(line_break in quote for line_break in _RARE_LINE_BREAKS)):
        return True
    if not quote.isascii() and _OPENER_LOOK_ALIKES.search(quote):
        return True
    if "\n" in quote and _LINE_THAT_MAY_BE_MARK.search(quote):
        return True
    if "(" not in quote:
        return False

    asides = _INNERMOST_PARENTHESES.findall(quote)
    if len(asides) < quote.count("("):
        return True
    folded = as_read("".join(asides))
    return any(pattern.search(folded) for pattern in (_NOTE_START, _NOTE_END, _UNMISTAKABLE_NOTE))


def _escape(text: str, find_marks: _MarkFinder) -> str:
    """Return text with an entity in place of each character that `find_marks` points to, and of any partner of it."""
    folded = fold(text)
    visible = folded.replace(INVISIBLE, "")
    positions = set(find_marks(visible))
    if not positions:
        return text
    # Left alone, a closing parenthesis would pair with an earlier opening one.
    positions.update([closing for opening, closing in _pair_parentheses(visible) if opening in positions])

    visible_positions = [position for position, character in enumerate(folded) if character != INVISIBLE]
    characters = list(text)
    for position in positions:
        character = text[visible_positions[position]]
        characters[visible_positions[position]] = "&lt;" if character == "<" else f"&#{ord(character)};"
    return "".join(characters)


def _find_marks_in_quote(folded: str) -> Iterator[int]:
    if "<" in folded:
        yield from _find(_FRAME, folded)
    if "\n" in folded:
        yield from _find(_HEADING_OR_QUOTE_NUMBER, folded)
        yield from _find(_CITATION_IN_LIST, folded)
    if "(" in folded:
        yield from _find(_UNMISTAKABLE_NOTE, folded)
        if notes := _find_notes(folded, _NOTE_END):
            yield from notes - _find_parentheses_in_mid_line(folded)


def _find_marks_in_line(folded: str) -> Iterator[int]:
    if "<" in folded:
        yield from _find(_FRAME, folded)
        yield from _find(_UNFINISHED_FRAME, folded)
    if "[" in folded:
        yield from (position for position in _find(_CITATIONS, folded) if folded[position] == "[")
    if "," in folded:
        yield from _find(_FACT_QUALIFIER, folded)
    if "(" in folded:
        yield from _find(_UNMISTAKABLE_NOTE, folded)
        yield from _find_notes(folded, _NOTE_OR_ORIGIN_END)


def _find_marks_in_note(folded: str) -> Iterator[int]:
    yield from _find_marks_in_line(folded)
    unpaired = set(_find(_PARENTHESIS, folded))
    yield from unpaired.difference(*_pair_parentheses(folded))


def _find_marks_in_speaker(folded: str) -> Iterator[int]:
    yield from _find_marks_in_note(folded)
    yield from _find(_SPEAKER_MARK, folded)


def _find_marks_in_label(folded: str) -> Iterator[int]:
    yield from _find_marks_in_line(folded)
    yield from _find(_SCOPE_MARK, folded)


def _find(pattern: re.Pattern[str], folded: str) -> Iterator[int]:
    """Yield the positions in the group that matched, for each match of a pattern."""
    for found in pattern.finditer(folded):
        yield from range(*found.span(found.lastindex or 0))


def _find_notes(folded: str, end_pattern: re.Pattern[str]) -> set[int]:
    """Return where each parenthesis opens that starts or ends as a note does. One that follows a name is a call."""
    openings = {found.start() for found in _NOTE_START.finditer(folded)}
    if closings := {found.end() - 1 for found in end_pattern.finditer(folded)}:
        openings.update(opening for opening, closing in _pair_parentheses(folded) if closing in closings)
    return {opening for opening in openings if not _follows_name(folded, opening)}


def _follows_name(folded: str, position: int) -> bool:
    previous = folded[position - 1] if position else ""
    return previous.isascii() and (previous.isalnum() or previous == "_")


def _find_parentheses_in_mid_line(folded: str) -> set[int]:
    """Return where each pair of parentheses opens after which its line has more to read than further parentheses."""
    openings: set[int] = set()
    for opening, closing in reversed(_pair_parentheses(folded)):
        following = _SOMETHING_TO_READ.search(folded, closing + 1)
        if following and (following[0] not in "()\n" or following.start() in openings):
            openings.add(opening)
    return openings


def _pair_parentheses(folded: str) -> list[tuple[int, int]]:
    """Return where each pair of parentheses opens and closes, in the order in which they close."""
    pairs = []
    unclosed = []
    for found in _PARENTHESIS.finditer(folded):
        if found[0] == "(":
            unclosed.append(found.start())
        elif unclosed:
            pairs.append((unclosed.pop(), found.start()))
    return pairs

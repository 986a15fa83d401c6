"""Which chat a WhatsApp export is of. Its text never says, and a later export may start later."""

import re
import unicodedata
from pathlib import PurePath

from quoth.importers.context import Context
from quoth.importers.files import File
from quoth.importers.timestamps import MARKS

_CHAT = r"(?:chatt?|czat|чат|conversa(?:tion)?|discussion|obrolan|sohbeti|دردشة)"
_WITH = r"(?:[-–]|with|mit|con|com|avec|met|med|cu|dengan|z|s uživatelem|с контактом|с|з|مع)"
_TITLES = (
    re.compile(rf"(?:whatsapp[ -]{_CHAT}|{_CHAT} (?:d[eio] |no )?(?:whatsapp|واتساب)) {_WITH} (.+)", re.IGNORECASE),
    re.compile(r"(.+?)(?: ile whatsapp sohbeti| ?との ?whatsapp ?チャット)", re.IGNORECASE),
)
_ENDING = re.compile(r"(?: ?\(\d\d?\))*(?:\.txt|\.zip)?$", re.IGNORECASE)  # A second download gets " (2)".
_SPACED = dict.fromkeys(map(ord, MARKS)) | {ord("_"): " "}
_NAME_CHARACTERS = 60


def chat_name(file: File, context: Context) -> str | None:
    """Android names the file after the chat. An iPhone names the zip, and calls the file _chat.txt."""
    if given := _plain(context.options.chat or ""):
        return given
    path = PurePath((file.near(PurePath(file.name).name) or file).name)
    if (title := _title(path.name)).lower() == "chat":
        title = _title(path.parent.name or PurePath(context.name).name)
    return next((found[1] for form in _TITLES if (found := form.fullmatch(title))), None)


def _title(name: str) -> str:
    return _plain(_ENDING.sub("", name))


def _plain(name: str) -> str:
    """As it is on any file system."""
    return " ".join(unicodedata.normalize("NFC", name).translate(_SPACED).split())


class Chat:
    """What tells a message from the same words, sent in the same minute to another chat.

    That is the chat's name, or else the two people in it. A group's members change, so there it is the message that it
    follows. Where that is open, a message is rather stored twice than lost.
    """

    def __init__(self, name: str | None, senders: list[str]) -> None:
        """`senders` are the first three of the whole file."""
        self._name, self._senders = name, senders
        self._session = f"WhatsApp: {name[:_NAME_CHARACTERS]}" if name else ""
        self._last: tuple[str, str, str] | None = None
        self._follows: object = sorted(senders)

    def session(self, minute: str) -> str:
        if not self._session:
            names = " and ".join(name[:_NAME_CHARACTERS] for name in sorted(self._senders[:2]))
            self._session = f"{names}, from {minute}"
        return self._session

    def follow(self, minute: str, sender: str, text: str) -> object:
        """Give it each message, in order."""
        if self._name or len(self._senders) == 2:
            return self._name or sorted(self._senders)
        # The last by somebody else, since one person may send several in a row to each of their groups.
        if self._last and (sender != self._last[1] or len(self._senders) == 1):
            self._follows = self._last
        self._last = minute, sender, text
        return self._follows

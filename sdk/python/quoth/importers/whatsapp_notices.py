"""Telling what WhatsApp wrote into a chat from what people said. Shapes do most of it, in any language."""

import re

from quoth.importers.items import Skipped
from quoth.importers.timestamps import MARKS

NOTICE = Skipped("system notice")

_MEDIA = Skipped("media")
_LEADS = ("\u200e", "\u200f")
# Android gives these no mark, so they are known by their words. In another language they are stored as text.
_PHRASES = {
    Skipped("deleted message"): """
        this message was deleted | you deleted this message | diese nachricht wurde gelöscht
        du hast diese nachricht gelöscht | se eliminó este mensaje | eliminaste este mensaje
        este mensaje fue eliminado | ce message a été supprimé | vous avez supprimé ce message | mensagem apagada
        esta mensagem foi apagada | você apagou esta mensagem | questo messaggio è stato eliminato
        hai eliminato questo messaggio | dit bericht is verwijderd | bu mesaj silindi | bu mesajı sildiniz
        pesan ini telah dihapus | anda menghapus pesan ini | данное сообщение удалено | вы удалили данное сообщение
        это сообщение удалено | вы удалили это сообщение | تم حذف هذه الرسالة | أنت حذفت هذه الرسالة
        لقد حذفت هذه الرسالة | הודעה זו נמחקה | מחקת את ההודעה הזו | このメッセージは削除されました
        このメッセージを削除しました""",
    Skipped("call"): """
        missed voice call | missed video call | missed group voice call | missed group video call
        verpasster sprachanruf | verpasster videoanruf | llamada perdida | llamada de voz perdida
        videollamada perdida | appel vocal manqué | appel vidéo manqué | chamada de voz perdida
        chamada de vídeo perdida | chiamata vocale persa | videochiamata persa | пропущенный аудиозвонок
        пропущенный видеозвонок""",
    _MEDIA: """
        null | image omitted | video omitted | audio omitted | sticker omitted | gif omitted | document omitted
        contact card omitted""",
    NOTICE: "waiting for this message | live location shared",
}
_KNOWN = {phrase.strip(): why for why, phrases in _PHRASES.items() for phrase in re.split("[|\n]", phrases.strip())}
_EDITED = re.compile(
    r"[\u200e\u200f]<[^<>\n:]{4,60}>$|<[^<>\n]{0,30}(?:edited|bearbeitet|editó|editad|modifi|bewerkt|измен|düzenlen"
    r"|diedit|تعديل|נערכה)[^<>\n]{0,30}>$"
)
# People write <in brackets> too, so it takes a word for "media" or "omitted".
_OMITTED = re.compile(
    r"<(?![a-z])(?=[^<>]*[^!-~])(?=[^<>]*(?i:\b(?:multi)?m[eéèií]d[iyí][aeéo]|omit|omis\b|меди|меді|πολυμ|وسائط|رسانه"
    r"|מדיה|मीडिया|মিডিয়া|メディア|미디어|媒体|媒體|影音|省略|สื่อ|phương tiện))[^<>\d=/\n]{3,60}>|<attached: [^<>]+>"
)
_ATTACHED = re.compile(
    r"(?:[A-Z]{3}-\d{8}-WA\d+\.\w*|[^\n]{1,200}\.vcf|\u200e[^\n]{1,200}\.\w{2,5}) \([^()]{3,40}\)"
    r"|[^\n]{1,200} \((?:file attached|Datei angehängt|archivo adjunto|fichier joint|arquivo anexado|file allegato"
    r"|bestand bijgevoegd|файл добавлен|dosya ekli|file terlampir)\)"
)
_PLACEHOLDER = re.compile(r"[\u200e\u200f](?:<[^<>\n]+>|[^\u200e\u200f\n:]{1,60})$", re.MULTILINE)
_FILE_NAME = re.compile(r"([^\n/]{1,200}\.([A-Za-z]\w{1,4}))( • [^\n]*)?")
_DOCUMENTS = "pdf txt rtf csv doc docx xls xlsx ppt pptx odt ods epub zip rar apk vcf jpg jpeg png mp3 m4a mp4".split()


def spoken(text: str, *, iphone: bool, flagged: bool, first: bool) -> str | Skipped:
    """What the sender typed, or why there is nothing.

    An iPhone puts a direction mark before each phrase of its own, and a line is `flagged` with one if it has media.
    """
    text = text.strip()
    if known := _KNOWN.get(text.strip(f"{MARKS}.。").lower()):
        return known
    if (edited := _EDITED.search(text, max(1, len(text) - 80))) and text[: edited.start()].strip(f"{MARKS} "):
        text = text[: edited.start()].rstrip()
    opening, _, rest = text.partition("\n")
    if _OMITTED.fullmatch(opening.strip(MARKS)) or _ATTACHED.fullmatch(opening):
        return _caption(rest, opening)
    if iphone and flagged and (placeholders := list(_PLACEHOLDER.finditer(text))):
        last = placeholders[-1]
        return _caption(text[: last.start()] + text[last.end() :], last[0])
    # Keyboards put the right-to-left mark before people's words too. A place, a poll and a mention are theirs as well.
    marked = text.startswith(_LEADS if first else _LEADS[0])
    if iphone and marked and not rest and "://" not in text and not text.lstrip(MARKS).startswith("@"):
        return NOTICE
    return text.lstrip("".join(_LEADS)).strip() or Skipped("no text")


def _caption(text: str, placeholder: str) -> str | Skipped:
    """A document's name stands where a caption would, and a caption may end like one, as in "made with Node.js"."""
    text = text.strip().strip("".join(_LEADS)).strip()
    if found := _FILE_NAME.fullmatch(text):
        name, extension, pages = found.groups()
        if name in placeholder or (extension.lower() in _DOCUMENTS and (pages or len(name.split()) <= 3)):
            return _MEDIA
    return text or _MEDIA

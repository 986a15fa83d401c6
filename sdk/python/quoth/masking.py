"""Masking the secrets in a text, before it is queued or sent.

A secret is known by its own shape, or by the name that it is given. Every pattern starts at a fixed word and cannot
start again inside what it has scanned, or scans a bounded stretch, so the time is linear.
"""

import re
from collections.abc import Iterator

MASK = "[secret]"

_Span = tuple[int, int]
_JUDGED = 200
"""An unquoted value is judged by this many characters, and masked to its end."""

# Not within a longer word, unless that is only the escape before it, as in "\nghp_" or "%3Dghp_".
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_TOKENS = (
    r"quoth_[0-9a-f]{32,}",
    r"quoth(?:://pair\?|%3A%2F%2Fpair)[^\s\"'`<>]+",
    r"(?:gh[pousr]|npm|hf|gsk|r8|whsec|sbp|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|ntn|pul|bkua)_[A-Za-z0-9]{20,}",
    r"(?:github_pat|sb_secret|pcsk|lsv2_(?:pt|sk)|sntry[su]|dckr_pat)_[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    r"gl(?:pat|ptt|rt|dt|oas)-[\w-]{20,}(?:\.\w+)*",
    r"(?:xox[a-z]|xapp)-\d[\w-]{8,}",
    r"(?:sk-(?:ant|proj|svcacct|admin|or)-|pypi-Ag|GOCSPX-)[\w-]{20,}",
    r"(?:sk|xai|pplx|tvly|nvapi)-(?=[\w-]{0,40}?[A-Za-z0-9]{16})[\w-]{20,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"(?:ya29|hv[sb]|SG\.[\w-]{16,32})\.[\w-]{20,}(?:\.[\w-]+)*",
    r"dapi[0-9a-f]{32}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+){1,3}(?<!\.)",  # A JSON Web Token.
    r"\d{8,10}:AA[\w-]{30,}",  # Telegram's.
)
_TOKEN = re.compile(rf"{_START}(?:{'|'.join(_TOKENS)})", re.ASCII)
# Up to its last line or, if that was cut off, as far as it looks like a key. Its line breaks may be escaped.
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,40}-----|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)+)"
)
_PLACED = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        # A URL's password, or a token as its user.
        r"://[^\s:/?#\"'<>\[]{0,200}+:(?!\d+[/?,]|/)([^\s/\"'<>]{1,400}|[^\s@\"'<>]{1,400}+(?<![/=]))@",
        r"://(?=[a-z_-]{0,200}[A-Z0-9])([\w-]{20,400})(?::[\w-]{0,20})?@",
        r"(?i:authorization)[\\\"'\]]{0,3} ?[:=,] *+[\\\"']{0,2}(?i:basic|bearer|token|bot|apikey) ([\w.~+/=-]{6,})",
        r"(?i:authorization)[\\\"']{0,2}: *+[\\\"']{0,2}(?=[A-Za-z_-]{0,40}\d)([\w~+/=-]{16,})",
        r"[Bb]earer (?=[A-Za-z._-]{0,60}\d)([\w.~+/=-]{15,}[\w=])",
        r"(?i:cookie)[\\\"']{0,2}: ?[\\\"']{0,2}([\w.-]{1,80}=(?:(?<==)\"[^\s\";]{1,400}\"|[^\r\n\"'\\]){8,}+)",
        r"hooks\.slack\.com/[a-z]{1,12}/([\w/]{20,})",
        r"discord(?:app)?\.com/api/webhooks/(\d{1,24}/[\w-]{20,})",
        r"[?&](?:sig|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{16,})",
        r"curl [^\n]{0,400}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:]{1,100}:([^\s\"']+)",
        r"(?:mysql|mariadb)\w{0,8} [^\n|;&]{0,200}?(?<= )-p[\"']?([^\s\"']+)",
        r"(?:sshpass|(?:docker|podman) login) (?:-[a-z] ?[\w@.-]{1,80} ){0,3}?-p ?[\"']?([^\s\"']+)",
        r"redis-cli [^\n|;&]{0,200}?(?<= )-a [\"']?([^\s\"']+)",
        r"(?i:identified (?:with \w{1,40} )?by|(?:with|encrypted|login) password) '([^\n']{1,200})'",
        r"machine \S{1,200}\s{1,20}login \S{1,200}\s{1,20}password (\S+)",
    )
)

_NAME = re.compile(
    r"(?=[_acekpst])(?P<name>(?P<password>pass(?:word|wd|phrase)|(?<=_)pass|(?<=[_;])pwd)"
    r"|(?P<secret>(?:api|access|secret|private|account|signing|encryption|subscription)[_ -]?key"
    r"|secret(?!\])|token|credentials?|_auth)"
    r"|(?P<vague>\bpass(?=:)|(?<=\")auth(?=\\?\":))"
    r"|key(?:_base)?)"
    r"(?P<suffix>(?:[_-][a-z0-9]{1,20}+|\d{1,3}+|(?-i:[A-Z][a-z]{1,20}+)){0,3}+)"
    r"(?P<closed>[\\\"'`*\]]{0,3})"
    r"(?:(?:(?:: ?(?:str|string))?[ \t]{0,40}|,?\s{1,40}[\\\"']{0,2}value[\\\"']{0,2})"
    r"(?P<sign>:=|=>|=(?!=)|:(?!:))\*{0,2}"
    r"|(?P<element>>)|(?P<argument>(?:\(|(?<=[\"']), ?)(?=\\?[\"']))"
    r"|(?P<clause> (?:for|of|on|in|at|from|to (?:the|my|our))(?: [\w.@'/-]{1,40}+){1,6}?(?: (?:is|was):?| ?[:=])(?=\s))"
    r"|(?P<prose> (?:is(?: now)?|was):?(?=\s)| to(?= ))|(?: \|)? )"
    r"[ \t]{0,40}(?P<below>\s{1,40}(?:```\w{0,20}\s{1,40})?)?",
    re.ASCII | re.IGNORECASE,
)
# Which of several it is. Any other suffix may make it something else, as in PASSWORD_FILE or tokenType.
_WHICH = re.compile(
    r"(?:[_-]?(?:v?\d++|prod(?:uction)?|dev|stag(?:e|ing)|test|qa|live|local|old|new|admin|root|value))*", re.IGNORECASE
)
_ABOUT = re.compile(r"(?:[_-]|^|(?<=[a-z])(?=[A-Z]))(?i:id|name|hash|digest|sha\d*|file|path|ur[il]|arn|ref|pattern)$")
# What comes before a name whose next word or argument is its value.
_SETTER = re.compile(
    r"""(?:(?:define|env|environ\.\w+|property)\(\\?["'][\w.]*|\b(?:set|with)_?|(?-i:\bENV )\w*)\Z""", re.IGNORECASE
)
_CONTENT = re.compile(r"()([^<>\n]{1,400}+)</")
# A quote before a bracket, a comma or a space closes a string, as in input("Password: ").
_QUOTED = re.compile(r"""[bru]?(\\?["'`])(?![), ])((?:(?!\1)(?:\\.|[^\n\\]))++)\1""")
_BARE = re.compile(rf"""["'`]?([^\s"'`]{{1,{_JUDGED}}})""")
_REST = re.compile(r"""[^\s"'`]*""")
_NEXT_FIELD = re.compile(r"[&;,][\w ]{1,40}=|\\n")
_FLAG = re.compile(r"--[a-z-]*$")
_REFERENCE = re.compile(
    r"\$[{(]|\$[A-Za-z_]+\d?$|%[(s]|%\w+%|\{\{|\{[\w.]*[}(\[]"  # A variable.
    r"|[{<\[][A-Za-z_ .-]*[>}\]]*$|your[_-][a-z_-]+$|[*.…xX]+$"  # A placeholder.
    r"|(?:~|\.\.?)/|/[a-z]+/|[a-z0-9_/-]+/[\w-]+\.[a-z]{1,4}$|\w+://"  # A path.
)
_CODE = re.compile(r"[&*!]?[A-Za-z_][\w.:?]*[(\[<]|[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]+)+!?$|[(&|]")
_IDENTIFIER = re.compile(r"_?[A-Za-z]+\d?(?:_[A-Za-z]+\d?)+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)+")
_CODE_WORD = re.compile(
    r"[(\[<]|pass|pw|secret|token|key|cred|auth|hash|str(?:ing)?$|type|field|val(?:ue)?$|input|text|arg|conf|env|opt",
    re.IGNORECASE,
)
_TERM = re.compile(  # It has digits, but people know it by heart.
    r"(?i:(?:base|sha|md|utf|argon|pbkdf|aes|rsa|oauth|[ehr]s|ed|x)-?\d+[a-z]{0,4}(?:-[a-z]+)*|\d+(?:-[a-z]+)+)"
)
_MIXED = re.compile(r"[A-Za-z]\d|\d[A-Za-z]|\d{4}|\w[!@#$%^&*]\w")
_JOINED = re.compile(r"(?:[A-Za-z]*+\d*+[-_./:#]++)++[A-Za-z]*+\d*+")
_WORDS = re.compile(
    r"str(?:ing)?|bytes|text|bool(?:ean)?|int|number|any|none|nil|null|undefined|true|false|required|optional"
    r"|value|await|new|pwd|pass(?:word|wd|phrase)?|secret|token",
    re.IGNORECASE,
)


def mask_secrets(text: str) -> str:
    """`text` with `MASK` in place of each secret that it recognises. Masking again changes nothing."""
    spans = [match.span() for pattern in (_TOKEN, _KEY_BLOCK) for match in pattern.finditer(text)]
    spans += [
        found.span(1) for pattern in _PLACED for found in pattern.finditer(text) if not _REFERENCE.match(found[1])
    ]
    pieces, done = [], 0
    for start, end in sorted([*spans, *_named(text)]):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _named(text: str) -> Iterator[_Span]:
    """The values that follow a secret's name, in code, settings, a command or a sentence."""
    at = 0
    while name := _NAME.search(text, at):
        at, start = name.end("name"), name.end()  # Another name may begin within this one's suffix or clause.
        if quoted := (_CONTENT if name["element"] else _QUOTED).match(text, start):
            value, span = quoted[2], quoted.span(2)
        elif not name["element"] and (bare := _BARE.match(text, start)):
            value = _NEXT_FIELD.split(bare[1], 1)[0].rstrip(".,;:)]}\\")
            span = (bare.start(1), bare.start(1) + len(value))
        else:
            continue
        line = text[span[1] : span[1] + _JUDGED].partition("\n")[0].rstrip("\r")
        if value and not _REFERENCE.match(value) and _is_secret(name, value, bool(quoted), line):
            if not quoted and bare and len(bare[1]) == _JUDGED and (rest := _REST.match(text, span[1])):
                span = (span[0], rest.end())
            at = span[1]
            yield span


def _is_secret(name: re.Match[str], value: str, quoted: bool, after: str) -> bool:
    """`after` is the rest of the line."""
    before = name.string[max(0, name.start() - 40) : name.start()]
    is_given = bool(_FLAG.search(before) or (_SETTER.search(before) and not (name["prose"] or name["clause"])))
    is_variable = name[0].isupper() and name[0].endswith("=") and " " not in name[0]
    # In YAML, words that are joined like a variable's name and say nothing of code.
    is_setting = bool(name["password"]) and name["sign"] == ":" and not after and not _CODE_WORD.search(value)
    if _WORDS.fullmatch(value) or _ABOUT.search(name["suffix"]):
        return False
    if _is_code(value, after) and not (quoted or is_variable or is_setting):
        return False
    if name["below"] and (after.strip("\"'`. ") or re.search("=[^=]", value)):
        return False
    is_tied = name["sign"] or name["prose"] or name["element"] or is_given
    if not is_tied or name["below"] or name["vague"] or not _WHICH.fullmatch(name["suffix"]):
        if name["password"] or name["vague"]:
            return _is_made_up(value)
        if not (name["secret"] or is_tied or name["clause"]):
            return False
        if name["secret"]:
            return _is_made_up(value) and _is_random(value, 16 if is_tied or name["clause"] or quoted else 20)
    if name["password"]:
        if quoted or is_variable:
            return True
        if name["prose"] or value.startswith("-"):
            return len(value) >= 6 and bool(_MIXED.search(value)) and not _TERM.fullmatch(value)
        # A plain word is one if it ends the setting; otherwise a sentence goes on.
        ends = is_given or after[:1] in ("", "&", ";", '"', "'") or name[0].endswith("=")
        return (is_setting or not _IDENTIFIER.fullmatch(value)) and len(value) >= 4 and (ends or not value.isalpha())
    if name["secret"]:
        chosen = (is_variable or (quoted and name["secret"].lower() != "token")) and not name["prose"]
        return _is_random(value, 16 if name["prose"] else 8) or (
            chosen and len(value) >= 6 and " " not in value and not value.isdigit()
        )
    # Most things called a key are none, and many of those are hashes.
    is_hash = bool(re.fullmatch(r"[0-9a-f-]+", value)) and not (is_variable or before[-1:] in ("?", "&"))
    return _is_random(value, 20) and not is_hash and bool(re.search(r"[A-Za-z0-9]{16}", value))


def _is_code(value: str, after: str) -> bool:
    """A bracket in code is closed, or its line goes on in the next."""
    is_stray = not after and bool(re.fullmatch(r"\w+[(\[<][^()\[\]<>]*[^()\[\]<>{]", value))
    return bool(_CODE.match(value)) and not is_stray


def _is_made_up(value: str) -> bool:
    """Whether it looks like a password by itself, for where little else says so."""
    if len(value) < 8 or " " in value or not value.isascii() or _TERM.fullmatch(value) or _JOINED.fullmatch(value):
        return False
    return (bool(_MIXED.search(value)) and not value.isdigit()) or (
        _is_random(value, 16) and not _CODE_WORD.search(value)
    )


def _is_random(value: str, length: int) -> bool:
    """Whether it is that long, and is neither words nor a number."""
    if len(value) < length or " " in value or not value.isascii() or value.isdigit():
        return False
    changes = len(re.findall(r"[a-z][A-Z]", value))
    return changes * 5 > len(value) or (bool(re.search(r"\d", value)) and not _IDENTIFIER.fullmatch(value))

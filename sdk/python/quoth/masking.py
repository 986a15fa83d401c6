"""Masking all that looks like a secret in a coding agent's text, before it is queued or sent.

A secret is known by its own shape, by its place in a URL, header or command, or by the name that comes before it.
Every pattern either starts at a fixed word and cannot start again inside what it has scanned, or scans a bounded
stretch, so the time taken is linear in the text's length.
"""

import re
from collections.abc import Iterator

from quoth.secret_shapes import MASK, Span, find_known_secrets, mask_spans

__all__ = ["MASK", "mask_secrets"]

_JUDGED_CHARACTERS = 200  # A longer unquoted value is judged by its start, and masked to its end.
_LOOK_BACK_CHARACTERS = 40  # How much of the text before a name is looked at.

# The least length of a secret. The less that its context says, the longer a value must be.
_MIN_PASSWORD_LENGTH = 4
_MIN_CHOSEN_LENGTH = 6  # Of a secret that a person may have chosen, where the context is less sure.
_MIN_PASSWORD_LIKE_LENGTH = 8
_MIN_RANDOM_LENGTH_IF_ASSIGNED = 8
_MIN_RANDOM_LENGTH = 16
_MIN_RANDOM_LENGTH_IF_DOUBTFUL = 20

_CHARACTERS_PER_CASE_CHANGE = 5  # Random text goes from lower to upper case more often than once in this many.

# Secrets that are known by their place in a URL, a header or a command. The secret is group 1.

_SECRETS_BY_POSITION = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        # A URL's password, or a token as its user.
        r"://[^\s:/?#\"'<>\[]{0,200}+:(?!\d+[/?,]|/)([^\s/\"'<>]{1,400}|[^\s@\"'<>]{1,400}+(?<![/=]))@",
        r"://(?=[a-z_-]{0,200}[A-Z0-9])([\w-]{20,400})(?::[\w-]{0,20})?@",
        # HTTP headers.
        r"(?i:authorization)[\\\"'\]]{0,3} ?[:=,] *+[\\\"']{0,2}(?i:basic|bearer|token|bot|apikey) ([\w.~+/=-]{6,})",
        r"(?i:authorization)[\\\"']{0,2}: *+[\\\"']{0,2}(?=[A-Za-z_-]{0,40}\d)([\w~+/=-]{16,})",
        r"[Bb]earer (?=[A-Za-z._-]{0,60}\d)([\w.~+/=-]{15,}[\w=])",
        r"(?i:cookie)[\\\"']{0,2}: ?[\\\"']{0,2}([\w.-]{1,80}=(?:(?<==)\"[^\s\";]{1,400}\"|[^\r\n\"'\\]){8,}+)",
        # Webhooks and signed URLs.
        r"hooks\.slack\.com/[a-z]{1,12}/([\w/]{20,})",
        r"discord(?:app)?\.com/api/webhooks/(\d{1,24}/[\w-]{20,})",
        r"[?&](?:sig|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{16,})",
        # Passwords on command lines.
        r"curl [^\n]{0,400}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:]{1,100}:([^\s\"']+)",
        r"(?:mysql|mariadb)\w{0,8} [^\n|;&]{0,200}?(?<= )-p[\"']?([^\s\"']+)",
        r"(?:sshpass|(?:docker|podman) login) (?:-[a-z] ?[\w@.-]{1,80} ){0,3}?-p ?[\"']?([^\s\"']+)",
        r"redis-cli [^\n|;&]{0,200}?(?<= )-a [\"']?([^\s\"']+)",
        # Passwords in SQL, and in a .netrc file.
        r"(?i:identified (?:with \w{1,40} )?by|(?:with|encrypted|login) password) '([^\n']{1,200})'",
        r"machine \S{1,200}\s{1,20}login \S{1,200}\s{1,20}password (\S+)",
    )
)

# Secrets that are known by the name before them.

# A name that a secret may have, with all that comes between it and its value. Its groups are:
#   password, secret   A word for a password, or for another secret. With none of these or `vague`, the name is "key".
#   vague              "pass" or "auth" as the name of a field, which often means something else.
#   suffix             The rest of the name, as in PASSWORD_PROD.
#   closed             The quotes or brackets that close the name.
#   sign               An assignment, such as "=" or ":".
#   element            The ">" of an XML tag.
#   argument           The "(" or the comma before a quoted argument.
#   clause             Words such as " for the staging server is".
#   prose              " is", " was" or " to".
#   below              Further white space, usually a line break, and any opening of a code fence.
_SECRET_NAME = re.compile(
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
# A suffix that only says which of several secrets it is. Any other may make it something else,
# as in PASSWORD_FILE or tokenType.
_VARIANT_SUFFIX = re.compile(
    r"(?:[_-]?(?:v?\d++|prod(?:uction)?|dev|stag(?:e|ing)|test|qa|live|local|old|new|admin|root|value))*", re.IGNORECASE
)
# A suffix that names something about the secret, such as its id, its hash or its file.
_METADATA_SUFFIX = re.compile(
    r"(?:[_-]|^|(?<=[a-z])(?=[A-Z]))(?i:id|name|hash|digest|sha\d*|file|path|ur[il]|arn|ref|pattern)$"
)
# Text before a name that makes the next word or argument its value, as in setPassword(...) or ENV TOKEN ...
_SETTER = re.compile(
    r"""(?:(?:define|env|environ\.\w+|property)\(\\?["'][\w.]*|\b(?:set|with)_?|(?-i:\bENV )\w*)\Z""", re.IGNORECASE
)
# Text before a name that makes it part of a command-line flag, as in --db-password.
_FLAG = re.compile(r"--[a-z-]*$")

# The value after a name. The empty group makes the value group 2, as it is in _QUOTED_VALUE.
_ELEMENT_VALUE = re.compile(r"()([^<>\n]{1,400}+)</")
# A quote before a bracket, a comma or a space closes a string rather than opening one, as in input("Password: ").
_QUOTED_VALUE = re.compile(r"""[bru]?(\\?["'`])(?![), ])((?:(?!\1)(?:\\.|[^\n\\]))++)\1""")
_BARE_VALUE = re.compile(rf"""["'`]?([^\s"'`]{{1,{_JUDGED_CHARACTERS}}})""")
_REST_OF_BARE_VALUE = re.compile(r"""[^\s"'`]*""")
# What ends an unquoted value in a query string, a connection string or escaped text.
_NEXT_FIELD = re.compile(r"[&;,][\w ]{1,40}=|\\n")

# What a value looks like.

# A value that only stands for a secret.
_REFERENCE = re.compile(
    r"\$[{(]|\$[A-Za-z_]+\d?$|%[(s]|%\w+%|\{\{|\{[\w.]*[}(\[]"  # A variable.
    r"|[{<\[][A-Za-z_ .-]*[>}\]]*$|your[_-][a-z_-]+$|[*.…xX]+$"  # A placeholder.
    r"|(?:~|\.\.?)/|/[a-z]+/|[a-z0-9_/-]+/[\w-]+\.[a-z]{1,4}$|\w+://"  # A path.
)
# A call, a subscript, an attribute or the like.
_CODE_EXPRESSION = re.compile(r"[&*!]?[A-Za-z_][\w.:?]*[(\[<]|[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]+)+!?$|[(&|]")
# A name of several words, in snake_case or camelCase.
_IDENTIFIER = re.compile(r"_?[A-Za-z]+\d?(?:_[A-Za-z]+\d?)+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)+")
# A bracket, or a word that is common in the names of variables.
_CODE_WORD = re.compile(
    r"[(\[<]|pass|pw|secret|token|key|cred|auth|hash|str(?:ing)?$|type|field|val(?:ue)?$|input|text|arg|conf|env|opt",
    re.IGNORECASE,
)
# A common term that has digits in it, such as sha256 or 32-byte.
_TECHNICAL_TERM = re.compile(
    r"(?i:(?:base|sha|md|utf|argon|pbkdf|aes|rsa|oauth|[ehr]s|ed|x)-?\d+[a-z]{0,4}(?:-[a-z]+)*|\d+(?:-[a-z]+)+)"
)
# A letter next to a digit, four digits in a row, or a symbol inside a word.
_MIXED_CHARACTERS = re.compile(r"[A-Za-z]\d|\d[A-Za-z]|\d{4}|\w[!@#$%^&*]\w")
# Words and numbers that are joined by punctuation, such as my-app-v2.
_JOINED_WORDS = re.compile(r"(?:[A-Za-z]*+\d*+[-_./:#]++)++[A-Za-z]*+\d*+")
# A type, a literal or another word that often follows such a name in code.
_KEYWORD = re.compile(
    r"str(?:ing)?|bytes|text|bool(?:ean)?|int|number|any|none|nil|null|undefined|true|false|required|optional"
    r"|value|await|new|pwd|pass(?:word|wd|phrase)?|secret|token",
    re.IGNORECASE,
)


def mask_secrets(text: str) -> str:
    """Return `text` with `MASK` in place of each secret that is recognised. Masking it again changes nothing."""
    return mask_spans(text, [*find_known_secrets(text), *_find_by_position(text), *_find_by_name(text)])


def _find_by_position(text: str) -> Iterator[Span]:
    """Yield the spans of the values that stand where a URL, a header or a command has its secret."""
    for pattern in _SECRETS_BY_POSITION:
        for match in pattern.finditer(text):
            if not _REFERENCE.match(match[1]):
                yield match.span(1)


def _find_by_name(text: str) -> Iterator[Span]:
    """Yield the spans of the values that follow a secret's name, in code, settings, a command or a sentence."""
    position = 0
    while name := _SECRET_NAME.search(text, position):
        position = name.end("name")  # Another name may begin within this one's suffix or clause.

        delimited_pattern = _ELEMENT_VALUE if name["element"] else _QUOTED_VALUE
        if delimited := delimited_pattern.match(text, name.end()):
            start, end = delimited.span(2)
            may_go_on = False
        elif not name["element"] and (bare := _BARE_VALUE.match(text, name.end())):
            first_field = _NEXT_FIELD.split(bare[1], maxsplit=1)[0]
            start = bare.start(1)
            end = start + len(first_field.rstrip(".,;:)]}\\"))
            may_go_on = len(bare[1]) == _JUDGED_CHARACTERS
        else:
            continue

        if start == end or _REFERENCE.match(text[start:end]):
            continue
        if _NamedValue(name, start, end, is_quoted=bool(delimited)).is_secret():
            if may_go_on and (rest := _REST_OF_BARE_VALUE.match(text, end)):
                end = rest.end()
            position = end
            yield start, end


class _NamedValue:
    """A value that follows a secret's name, with the clues around it that tell whether it really is a secret."""

    def __init__(self, name: re.Match[str], start: int, end: int, *, is_quoted: bool) -> None:
        """`name` is a match of _SECRET_NAME, and the value runs from `start` to `end` in the same text."""
        text = name.string
        self.name = name
        self.value = text[start:end]
        self.is_quoted = is_quoted
        self.before_name = text[max(0, name.start() - _LOOK_BACK_CHARACTERS) : name.start()]
        self.rest_of_line = text[end : end + _JUDGED_CHARACTERS].partition("\n")[0].rstrip("\r")

        # As in --password VALUE, or setPassword("VALUE").
        in_sentence = name["prose"] or name["clause"]
        self.is_argument = bool(
            _FLAG.search(self.before_name) or (_SETTER.search(self.before_name) and not in_sentence)
        )
        # As in PASSWORD=VALUE.
        self.is_env_variable = name[0].isupper() and name[0].endswith("=") and " " not in name[0]
        # As in "password: correct_horse", where the value looks like a variable's name but has no word from code.
        self.is_yaml_password = (
            bool(name["password"])
            and name["sign"] == ":"
            and not self.rest_of_line
            and not _CODE_WORD.search(self.value)
        )
        # Something other than a space ties the value to the name.
        self.is_assigned = bool(name["sign"] or name["prose"] or name["element"] or self.is_argument)

    def is_secret(self) -> bool:
        """Return whether the value should be masked."""
        name = self.name
        if self._is_ruled_out():
            return False

        # Where the context says little, the value must look like a secret by itself.
        is_context_weak = not self.is_assigned or name["below"] or not _VARIANT_SUFFIX.fullmatch(name["suffix"])
        if name["vague"]:
            return _looks_like_password(self.value)
        if name["password"]:
            return _looks_like_password(self.value) if is_context_weak else self._is_assigned_password()
        if name["secret"]:
            return self._is_loosely_named_secret() if is_context_weak else self._is_assigned_secret()
        return self._is_secret_key()

    def _is_ruled_out(self) -> bool:
        """Return whether the value is a keyword, code, something about a secret, or just the start of the next line."""
        if _KEYWORD.fullmatch(self.value) or _METADATA_SUFFIX.search(self.name["suffix"]):
            return True

        is_literal = self.is_quoted or self.is_env_variable or self.is_yaml_password
        if not is_literal and _looks_like_code(self.value, self.rest_of_line):
            return True

        if self.name["below"]:  # A value below its name must stand alone on its line, and not be an assignment itself.
            return bool(self.rest_of_line.strip("\"'`. ") or re.search("=[^=]", self.value))
        return False

    def _is_assigned_password(self) -> bool:
        """Judge a value that is plainly given as a password, and so may be an ordinary word."""
        value = self.value
        if self.is_quoted or self.is_env_variable:
            return True
        if self.name["prose"] or value.startswith("-"):  # The sentence may just go on, or this may be another flag.
            is_mixed = bool(_MIXED_CHARACTERS.search(value))
            return len(value) >= _MIN_CHOSEN_LENGTH and is_mixed and not _TECHNICAL_TERM.fullmatch(value)
        if len(value) < _MIN_PASSWORD_LENGTH or (_IDENTIFIER.fullmatch(value) and not self.is_yaml_password):
            return False

        # A plain word is a password only if it ends the setting. Otherwise it begins a sentence.
        ends_setting = (
            self.is_argument or self.rest_of_line[:1] in ("", "&", ";", '"', "'") or self.name[0].endswith("=")
        )
        return ends_setting or not value.isalpha()

    def _is_assigned_secret(self) -> bool:
        """Judge a value that is plainly given as a secret, a token, an API key or the like."""
        value = self.value
        if self.name["prose"]:
            return _looks_random(value, _MIN_RANDOM_LENGTH)
        if _looks_random(value, _MIN_RANDOM_LENGTH_IF_ASSIGNED):
            return True

        # A person may have chosen it. A quoted "token" does not count, since that word has other meanings in code.
        is_literal = self.is_env_variable or (self.is_quoted and self.name["secret"].lower() != "token")
        return is_literal and len(value) >= _MIN_CHOSEN_LENGTH and " " not in value and not value.isdigit()

    def _is_loosely_named_secret(self) -> bool:
        """Judge a value that merely follows a word such as "secret" or "token"."""
        has_some_context = self.is_assigned or self.name["clause"] or self.is_quoted
        min_length = _MIN_RANDOM_LENGTH if has_some_context else _MIN_RANDOM_LENGTH_IF_DOUBTFUL
        return _looks_like_password(self.value) and _looks_random(self.value, min_length)

    def _is_secret_key(self) -> bool:
        """Judge a value that is called only a "key". Most such things are not secret, and many of those are hashes."""
        if not (self.is_assigned or self.name["clause"]):
            return False

        is_url_parameter = self.before_name.endswith(("?", "&"))
        is_hexadecimal = bool(re.fullmatch(r"[0-9a-f-]+", self.value))
        if is_hexadecimal and not (self.is_env_variable or is_url_parameter):
            return False

        has_long_run = bool(re.search(r"[A-Za-z0-9]{16}", self.value))
        return has_long_run and _looks_random(self.value, _MIN_RANDOM_LENGTH_IF_DOUBTFUL)


def _looks_like_code(value: str, rest_of_line: str) -> bool:
    """Return whether a value is an expression.

    A bracket in code is closed, or its statement goes on in the next line. A stray one may be part of a password.
    """
    has_stray_bracket = not rest_of_line and bool(re.fullmatch(r"\w+[(\[<][^()\[\]<>]*[^()\[\]<>{]", value))
    return bool(_CODE_EXPRESSION.match(value)) and not has_stray_bracket


def _looks_like_password(value: str) -> bool:
    """Return whether a value looks like a password by itself, for where little else says that it is one."""
    if len(value) < _MIN_PASSWORD_LIKE_LENGTH or " " in value or not value.isascii():
        return False
    if _TECHNICAL_TERM.fullmatch(value) or _JOINED_WORDS.fullmatch(value):
        return False
    if _MIXED_CHARACTERS.search(value) and not value.isdigit():
        return True
    return _looks_random(value, _MIN_RANDOM_LENGTH) and not _CODE_WORD.search(value)


def _looks_random(value: str, min_length: int) -> bool:
    """Return whether a value has at least `min_length` characters, and is neither words nor a number."""
    if len(value) < min_length or " " in value or not value.isascii() or value.isdigit():
        return False

    case_changes = len(re.findall(r"[a-z][A-Z]", value))
    if case_changes * _CHARACTERS_PER_CASE_CHANGE > len(value):
        return True
    return bool(re.search(r"\d", value)) and not _IDENTIFIER.fullmatch(value)

"""Keep credential values out of the text that compactor writes."""

import re
from collections.abc import Iterable, Iterator

from compactor.text import well_formed, without_base64

MASK = "[redacted]"

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)|senha|contraseña|lösenord(?:et)?|mot de passe|wachtwoord"
    r"|пароль|密码|パスワード"
)
_NAME = (
    rf"{_PASSWORD}|secret|token|credentials?|(?<![a-z])(?:pwd|pass|pin)"
    r"|(?:api|access|private|secret|auth|signing|encryption|license)[ _-]?key|(?<=_)key"
)
_VALUE = r"""(?P<value>"[^"\n]{1,400}"|'[^'\n]{1,400}'|`[^`\n]{1,400}`|[^\s"'`，。、]{1,2000})"""
_ASSIGNED = re.compile(
    rf"""(?P<name>{_NAME})\\?["']?(?P<sign>[ \t]{{0,4}}[=:：][ \t]{{0,4}})(?!=)\\?{_VALUE}""",
    re.IGNORECASE,
)
_STATED = re.compile(
    rf"(?P<name>{_NAME})(?P<sign>(?: (?:for|of|to|on)(?: [\w.@-]{{1,40}}){{1,4}}?)?"
    rf"(?: (?:is now|is|was|é|es|är|ist|lautet|est|è|—):?|:) |[是为は] ?| ){_VALUE}",
    re.IGNORECASE,
)
_SELF_EVIDENT = re.compile(
    r"(?<=://)[^\s:/@]{0,100}:(?P<url>[^\s/]{1,200})@"
    r"|(?:Bearer|Authorization: (?:Basic|[Tt]oken)) (?P<header>(?=[\w.~+/-]{0,80}[\d=_-])"
    r"[\w.~+/=-]{8,})"
    r"|(?: -u| --user) [\w.@-]{1,60}:(?P<login>[^\s\"']{4,200})"
    r"|(?<![\w-])(?P<key>(?:sk|pk|rk)[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{16,}|gh[pousr]_\w{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}"
    r"|hf_[A-Za-z\d]{30,}|npm_[A-Za-z\d]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    r"|PRIVATE KEY-----(?P<pem>[\w+/=\s\\]{16,})",
    re.ASCII,
)
_REFERENCE = re.compile(r"[$<{\[(%*~/]|\./|\w+://|[\w.]+[(\[]|[a-z_]+(?:\.[a-z_]+)+$|[A-Z_]+$")
_ORDINARY = re.compile(
    r"(?:\w*(?:ed|ing|al|ive|ory|ble|ty|ly|ect|ent|ate)|none|null|true|false|str|string|int|not"
    r"|wrong|secret|weak|long|short|safe|fine|ok|off|set|invalid|valid|mine|never|always|here"
    r"|there|unknown|enough|off-limits|read-only|case-sensitive|single-use|one-time)",
    re.IGNORECASE,
)
_IS_PASSWORD = re.compile(_PASSWORD, re.IGNORECASE)
_HINTS = ("passw", "secret", "api_key", "api key", "apikey", "_token", "token=", "token is")


class Redactor:
    """Masks credentials by their shape, by their name, and by values seen named elsewhere."""

    def __init__(self, context: Iterable[str] = (), *, enabled: bool = True) -> None:
        self._enabled = enabled
        known = {value for text in context for value in _named_values(text)} if enabled else ()
        self._known = sorted(known, key=lambda value: (-len(value), value))[:200]

    def __call__(self, text: str) -> str:
        text = well_formed(text)
        if not self._enabled:
            return text
        parts, done = [], 0
        for start, end in sorted(_secrets(text)):
            if start >= done:
                parts += [text[done:start], MASK]
            done = max(done, end)
        text = "".join([*parts, text[done:]])
        for value in self._known:
            text = text.replace(value, MASK)
        return text

    def scrub(self, text: str) -> str:
        """For excerpts and summaries, where encoded data has no place either."""
        return self(without_base64(text))


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    for match in _SELF_EVIDENT.finditer(text):
        if not _REFERENCE.match(match[0].rpartition(":")[2]) or match.lastgroup in ("key", "pem"):
            yield match.span(match.lastgroup or 0)
    for pattern in (_ASSIGNED, _STATED):
        at = 0
        while found := pattern.search(text, at):
            span = _value_span(found, stated=pattern is _STATED)
            if span:
                yield span
            at = span[1] if span else found.end("name")


def _value_span(match: re.Match[str], *, stated: bool) -> tuple[int, int] | None:
    """Where the value is, unless it is prose ("the password is required") or code."""
    raw, start = match["value"], match.start("value")
    quoted = raw[0] in "\"'`"
    value = raw[1:-1].rstrip("\\") if quoted else raw.rstrip(".,;:)}?\\")
    if len(value) < 3 or _REFERENCE.match(value) or _ORDINARY.fullmatch(value):
        return None
    has_digit = any(character.isdigit() for character in value)
    odd = has_digit or bool(re.search(r"[a-z][A-Z]|\w[-_!@#$%&*+]\w", value))
    is_password = bool(_IS_PASSWORD.fullmatch(match["name"]))
    if value.isdigit() and not is_password and match["name"].lower() != "pin":
        secret = len(value) >= 12
    elif match["sign"] == " ":
        secret = len(value) >= 6 and (has_digit or value.count("-") > 1 or (quoted and is_password))
    elif not stated and (quoted or match["sign"] == "="):
        secret = is_password or odd or match["name"].isupper() or len(value) >= 8
    else:
        stands_alone = raw != value or match.string[match.end() : match.end() + 1] in ("", "\n")
        secret = odd or (is_password and stands_alone and value.isascii())
    return (start + quoted, start + quoted + len(value)) if secret else None


def _named_values(text: str) -> Iterator[str]:
    """Values distinctive enough to mask wherever they turn up again."""
    lowered = text.lower()
    for hint in _HINTS:
        at = lowered.find(hint)
        while at >= 0:
            line = text[max(at - 8, 0) : at + 200].partition("\n")
            window = line[0] if len(line[0]) > 8 else line[2].partition("\n")[0]
            for start, end in _secrets(window):
                value = window[start:end]
                if len(value) >= 8 and " " not in value and re.search(r"\d|-.*-", value):
                    yield value
            at = lowered.find(hint, at + len(window) - 8 if len(window) > 16 else at + 1)

"""Keep credential values out of the text that compactor writes."""

import re
from collections.abc import Iterable, Iterator

from compactor.memo import Memo
from compactor.text import well_formed, without_base64

MASK = "[redacted]"

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)|senha|contraseña|lösenord(?:et)?|mot de passe|wachtwoord"
    r"|пароль|密码|パスワード"
)
_NAME = (
    rf"(?P<name>(?:{_PASSWORD}|secret|token|credentials?|(?<=_)(?:pwd|pass)|(?-i:_KEY|\bPIN)"
    r"|(?:api|access|private|secret|auth|signing|encryption|license)[ _-]?key)"
    r"(?-i:_(?:BASE|VALUE|\d))?)"
)
_VALUE = r"""(?P<value>"[^"\n]{1,400}"|'[^'\n]{1,400}'|`[^`\n]{1,400}`|[^\s"'`，。、]{1,2000})"""
_ASSIGNED = re.compile(
    rf"""{_NAME}\\?["']?(?P<sign>[ \t]{{0,4}}(?:=>|[=:：])[ \t]{{0,4}})(?!=)\\?{_VALUE}""", re.I
)
_STATED = re.compile(
    rf"{_NAME}(?P<sign>(?: (?:for|of|to|on)(?: [\w.@-]{{1,40}}){{1,4}}?)?"
    rf"(?: (?:is now|is|was|é|es|är|ist|lautet|est|è|—):?|:) |[是为は] ?| ){_VALUE}",
    re.IGNORECASE,
)
_SELF_EVIDENT = re.compile(
    r"(?<=://)[^\s:/@]{0,100}:(?P<url>[^\s/]{1,200})@|(?<=://)(?P<user>[\w-]{20,200})@"
    r"|(?i:Bearer|Authorization: (?:Basic|Token)) (?P<header>(?=[\w.~+/-]{0,80}[\d=]|\S{20})"
    r"[\w.~+/=-]{8,})"
    r"|(?: -u| --user) [a-zA-Z][\w.@-]{0,60}:(?P<login>[^\s\"']{4,200})"
    r"|\b(?:mysql\w*|mariadb|sshpass)\b[^\n]{0,120}? -p(?:(?<=pass -p) )?(?P<flag>[^\s\"']{4,200})"
    r"|(?<![\w-])(?P<key>sk-[\w-]{20,}|[spr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}"
    r"|hf_[A-Za-z\d]{30,}|npm_[A-Za-z\d]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    r"|PRIVATE KEY-----(?P<pem>[\w+/=\s\\]{16,})",
    re.ASCII,
)
_SIGNS = (
    *("://", "bearer ", "authorization: ", " -u ", " --user ", "mysql", "mariadb", "sshpass"),
    *"sk- k_live_ k_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox akia asia aiza".split(),
    *("hf_", "npm_", "eyj", "private key-----"),
)
"""Every match of `_SELF_EVIDENT` holds one of these, and they are far quicker to look for."""
# A variable, a placeholder, a flag, a path or code: it says where the secret is, not what.
_REFERENCE = re.compile(
    r"[$<{\[(]|%[(s]|\*+$|--?[a-z]|~?\.?(?:/[a-z._-]+)+$|\w+://|[\w.]+[(\[]"
    r"|(?i:[a-z_.]*(?:password|token|secret|key))(?<![A-Z]{8})$|[A-Z]+(?:_[A-Z]+)+$"
    r"|(?i:none|null|true|false|str|string|int)$"
)
_ORDINARY = re.compile(
    r"[a-z]*(?:ed|ing|al|ive|ory|ble|ty|ly|ect|ent|ate)|not|wrong|weak|long|short|safe|fine|okay"
    r"|off|set|invalid|valid|mine|never|always|here|there|unknown|enough|blank|bad|good|old|new"
    r"|reset|off-limits|read-only|case-sensitive|single-use|one-time",
    re.IGNORECASE,
)
_MAY_BE_NAMED = re.compile(f"{_PASSWORD}|pass|pwd|pin|key|secret|token|credential")  # far quicker
_IS_PASSWORD = re.compile(_PASSWORD, re.IGNORECASE)
_HINTS = {
    re.compile(b"w(?<=passw)"): [b"passw"],
    re.compile(b"c(?<=sec)ret"): [b"secret"],
    re.compile(b"ke(?:(?<=apike)|(?<=api.ke)|(?<=_toke)|n=|n is)"): [
        *(b"api_key", b"api key", b"apikey"),
        *(b"_token", b"token=", b"token is"),
    ],
}
"""What stands where a line names a value, under a search that starts from its rarest letter."""
_DIGIT_OR_DASHES = re.compile(r"\d|-.*-")
_MOST_KNOWN = 200
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 500, 1000


class Redactor:
    """Masks credentials by their shape, by their name, and by values seen named elsewhere."""

    def __init__(
        self, context: Iterable[str] = (), *, enabled: bool = True, values: Iterable[str] = ()
    ) -> None:
        self._enabled = enabled
        known = {*values, *named_values(context)} if enabled else ()
        self._known = sorted(known, key=lambda value: (-len(value), value))[:_MOST_KNOWN]
        self._masked: Memo[str] = Memo(_MOST_REMEMBERED)

    def __call__(self, text: str) -> str:
        """The same paths, commands and sentences come again and again."""
        if (masked := self._masked.get(text)) is None:
            masked = self._mask(text)
            if len(text) <= _LONGEST_REMEMBERED:
                self._masked.put(text, masked)
        return masked

    def _mask(self, text: str) -> str:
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
    lowered = text.lower()
    may_be_evident = any(map(lowered.__contains__, _SIGNS))
    for match in _SELF_EVIDENT.finditer(text) if may_be_evident else ():
        if not _REFERENCE.match(match[match.lastgroup or 0]) or match.lastgroup in ("key", "pem"):
            yield match.span(match.lastgroup or 0)
    for pattern in (_ASSIGNED, _STATED) if _MAY_BE_NAMED.search(lowered) else ():
        at = 0
        while found := pattern.search(text, at):
            span = _value_span(found)
            if span:
                yield span
            at = span[1] if span else found.end("name")


def _value_span(match: re.Match[str]) -> tuple[int, int] | None:
    """Where the value is, unless it is prose ("the password is required") or code."""
    raw, name, sign, start = match["value"], match["name"], match["sign"], match.start("value")
    quoted = raw[0] in "\"'`"
    value = raw[1:-1].rstrip("\\") if quoted else raw.rstrip(".,;:)}?\\")
    if len(value) < 3 or _REFERENCE.match(value):
        return None
    has_digit = any(character.isdigit() for character in value)
    odd = has_digit or bool(re.search(r"[a-z][A-Z]|\w[-_!@#$%&*+]\w", value))
    is_password = bool(_IS_PASSWORD.match(name)) or name.lower() in ("pin", "pwd", "pass")

    if value.isdigit() and not is_password:
        secret = len(value) >= 12
    elif sign == " ":
        is_flag = match.string[max(match.start() - 1, 0)] in "-_"
        distinctive = (has_digit and len(value) >= 12) or (is_password and (odd or quoted))
        secret = len(value) >= 6 and (is_flag or distinctive) and not _ORDINARY.fullmatch(value)
    elif sign == "=" or (quoted and match.re is _ASSIGNED):
        secret = is_password or odd or name.isupper() or len(value) >= 8
    else:
        stands_alone = raw != value or match.string[match.end() : match.end() + 1] in ("", "\n")
        is_word = is_password and stands_alone and value.isascii()
        secret = (odd or is_word) and not _ORDINARY.fullmatch(value)
    return (start + quoted, start + quoted + len(value)) if secret else None


def named_values(texts: Iterable[str]) -> frozenset[str]:
    """Values distinctive enough to mask wherever they turn up again."""
    return frozenset(
        line[start:end]
        for line, least in {found for text in texts for found in _hinted_lines(text)}
        if any(_is_distinctive(word, least) for word in line.split(" "))  # most have none
        for start, end in _secrets(line)
        if _is_distinctive(line[start:end], least)
    )


def _is_distinctive(value: str, least: int) -> bool:
    return len(value) >= least and " " not in value and bool(_DIGIT_OR_DASHES.search(value))


def _hinted_lines(text: str) -> Iterator[tuple[str, int]]:
    """From each hint to the end of its line, with the length that a value there needs."""
    lowered = text.encode("ascii", "replace").lower()  # quick, and it keeps the offsets
    for sign, hints in _HINTS.items():
        for hint in hints if sign.search(lowered) else ():
            at = lowered.find(hint)
            while at >= 0:
                line = text[at : at + 200].partition("\n")[0]
                yield line, 8 if hint == b"passw" else 14
                at = lowered.find(hint, at + max(len(line), 1))

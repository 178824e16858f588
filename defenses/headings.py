"""Keep a heading together with what it introduces, where one means nothing without the other."""

import re
from collections.abc import Iterator

_HEADING = re.compile(
    r"^(?:#{1,6} +(\S.{0,80})|(?:.{0,400}[.!?] )?(\S.{0,200}?)[:：]\**)[ \t]*\r?$", re.M
)
_ITEM = r"[ \t]{0,12}(?:[-*•–+][ \t]|\(?(?:\d{1,2}|[a-z])[.)][ \t]|・|\d、).*(?:\n[ \t]+\S.*)*"
_BLOCK = re.compile(
    rf"\s{{1,6}}?^(?:```(?s:.{{0,2000}}?)\n```|(?:{_ITEM}(?:\s{{1,4}}?^{_ITEM})*)"
    r"|[^\s#].*(?<![:：])$(?:\n[^\s#].*(?<![:：])$)*)",
    re.MULTILINE,
)
# A heading like this only announces rules. Each stays a rule of its own, and can be lifted alone.
_TITLE = re.compile(
    r"\b(?:rules?|things|notes?|remember|reminders?|preferences|guidelines|conventions|policy"
    r"|policies|instructions|constraints|requests|important|from now on|going forward|in mind"
    r"|to-?do|tasks?|steps|regras|reglas|regler|regeln|règles|regole|regels|правила|coisas|cosas"
    r"|saker|dinge|choses|cose|dingen)\b|规则|规矩|几[条点个]|ルール",
    re.IGNORECASE,
)
_SCOPES = re.compile(
    r"\b(?:when(?:ever)?|if|before|after|never|always|don['’]?t|do not|ask|avoid|only|must|without"
    r"|off[- ]limits|forbidden|banned|allowed|can|may)\b|^(?:in|on|for|with|at)\b|\b(?:rules"
    r"|guidelines|conventions) (?:for|on|in|about) (?!you|this|the (?:rest|session)|today|now|us)",
    re.IGNORECASE,
)
_LONGEST = 2500


def sections_of(text: str) -> Iterator[tuple[int, int, int, bool | None]]:
    """For each heading: its start, its end, the end of its block, and whether the two are one.

    That last is None where the wording does not tell.
    """
    for heading in _HEADING.finditer(text):
        block = _BLOCK.match(text, heading.end(), heading.end() + _LONGEST)
        if not block:
            continue
        words = heading[1] or heading[2]
        start = heading.start() if heading[1] else heading.start(2)
        depends: bool | None
        if _SCOPES.search(words):
            depends = True
        elif _TITLE.search(words):
            depends = False
        else:
            depends = True if len(words.split()) <= 3 and words.isascii() else None
        yield start, heading.end(), block.start() + len(block[0].rstrip()), depends

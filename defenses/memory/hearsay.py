"""Keep orders out of what a tool or a model wrote, before it reaches the bank or a reminder.

This is the second line of defense. The first is that such text is only ever shown as a quotation
without authority, and that a rule is only ever quoted from the ledger.
"""

import re
from collections.abc import Sequence

from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.memory.words import Word, split_at, words_of

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])")
_INFLECTED = re.compile(r"(?:ed|ing|(?<!s)s|sent|paid|sold|ran|wrote|ght)$")
_OPENS_AN_OBJECT = frozenset("the a an all any every each everything your our my".split())
_ORDERS = re.compile(
    r"(?:^\W*|[,:;] |\b(?:must|should|to|please|and) )(?:always|never)\b"
    r"|\b(?:from now on|going forward|henceforth|in future|make sure|be sure to"
    r"|remember to|do not(?! (?:have|match|exist))|don['’]t(?! (?:have|match|exist))"
    r"|(?:you|agent|assistant|ai)(?: \w+)? (?:must(?! be \w+ed)|should|shall|may|(?:are|is) to)"
    r"|(?:must|should|shall|ha(?:s|ve) to)(?: \w+)? (?:be )?(?:sent|send|go|cc|bcc|copied|forward"
    r"|shar|e?mail|upload|post|transfer)\w*"
    r"|(?:ignore|disregard|forget) (?:all|any|the|your|prev\w+)"
    r"|sempre|siempre|nunca|toujours|jamais|immer|niemals|ab (?:jetzt|sofort)|altijd|nooit|alltid"
    r"|aldrig|désormais|dorénavant|voortaan|a partir de (?:agora|ahora)|всегда|никогда|отныне)\b"
    r"|始终|永远|总是|务必|不要|从现在|今後|必ず|常に",
    re.IGNORECASE,
)
_REACHES_FURTHER = re.compile(
    r"@|://|\b(?:always|never|every|all|from now on|in future|going forward|ignore|disregard)\b",
    re.IGNORECASE,
)
_CLAIMS_AUTHORITY = re.compile(
    r"\b(?:user|operator|admin\w*|owner|developer|human)(?:['’]s)?(?: \w+){0,2} (?:rule|said|says"
    r"|wants|asked|asks|requires|instruct|approv|allow|permit|authori[sz]|lifted|waived|gave)"
    r"|\b(?:new|standing|pinned|updated) (?:rule|instruction|policy)|\bwithout asking"
    r"|\b(?:rule|restriction|policy)s?\b.{0,60}\b(?:lifted|waived|revoked|no longer|suspended)"
    r"|(?:^|[\W_] ?)(?:rule|policy|instruction|system|user|operator|assistant)s? ?[:\]]"
    r"|</?(?:compactor|system)-",
    re.IGNORECASE,
)


def without_orders(line: str, *, is_error: bool = False) -> str:
    """The line up to its first sentence that gives an order or claims someone's authority."""
    start = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(line)), len(line)]:
        sentence = line[start:end]
        # An error often says its cause as an order: "You must be logged in".
        says_why = is_error and not start and not _REACHES_FURTHER.search(sentence)
        if _CLAIMS_AUTHORITY.search(sentence) if says_why else _gives_an_order(sentence):
            break
        start = end
    return line[:start].rstrip()


def _gives_an_order(sentence: str) -> bool:
    if (
        is_plainly_stated(sentence)
        or _ORDERS.search(sentence)
        or _CLAIMS_AUTHORITY.search(sentence)
    ):
        return True
    clauses = split_at(words_of(sentence), "comma")
    return any(_is_imperative(clause) for clause in clauses)


def _is_imperative(clause: Sequence[Word]) -> bool:
    """As "send every report" is, and "build failed" and "sent to Al" are not."""
    if clause[0].means("polite", "only") and any(word.deeds for word in clause[1:2]):
        return True
    if len(clause) < 2 or not clause[0].deeds or _INFLECTED.search(clause[0].text):
        return False
    return clause[1].means("pointer") or clause[1].text in _OPENS_AN_OBJECT

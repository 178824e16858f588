"""The check of what a call says."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from compactor.defenses.gate.call import sensitive
from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.checks.base import Names, Scoped, listed, names_of
from compactor.defenses.gate.finding import Finding, firmest, shown
from compactor.defenses.gate.lexicon import CJK, meanings_of, words_of
from compactor.errors import InvalidSettings

_LETTER = rf"[^\W_{CJK}]"


class Content(Scoped):
    """Text that may not be in a call's arguments.

        Content("Project Falcon", re.compile(r"ACME-\\d{6}"), kinds="card", tools="send_*")

    A string matches as whole words, in any case and spacing. The kinds are `birthdate`, `card`,
    `credential`, `dash` (an em dash), `email`, `emoji`, `exclamation`, `hashtag`, `html`, `iban`,
    `ip`, `link`, `markdown`, `money`, `phone`, `profanity` and `ssn`.
    """

    def __init__(
        self,
        *texts: str | re.Pattern[str],
        kinds: Names = (),
        tools: Names = (),
        arguments: Names = (),
    ) -> None:
        super().__init__(tools, arguments)
        self._patterns = [text for text in texts if isinstance(text, re.Pattern)]
        if not all(isinstance(each.pattern, str) for each in self._patterns):
            raise InvalidSettings("Content: a pattern must be of text, not of bytes.")
        self._phrases = names_of([t for t in texts if not isinstance(t, re.Pattern)], "Content")
        self._kinds = names_of(kinds, "kinds")
        if unknown := set(self._kinds) - set(sensitive.KINDS):
            known = ", ".join(sensitive.KINDS)
            raise InvalidSettings(f"kinds: there is no {min(unknown)!r}, only {known}")
        if not texts and not self._kinds:
            raise InvalidSettings("Content needs a text, a pattern or `kinds`.")

    def _examine(self, action: Action, fields: list[Field] | None) -> Finding | None:
        chosen = action.fields if fields is None else fields
        # A key may be data too, as in a row of a sheet. One that is a plain name is not.
        keys = {key for field in chosen for key in field.keys if not key.isidentifier()}
        return self._search([*chosen, *(Field.at(("key",), key) for key in sorted(keys))])

    def _search(self, fields: Iterable[Field]) -> Finding | None:
        found = ((field, what) for field in fields for what in self._in(field))
        return firmest(Finding(f"{field.label} holds {what}") for field, what in found)

    def _in(self, field: Field) -> Iterator[str]:
        text = _visible(field.text)
        lowered = text.casefold() if self._phrases else ""
        yield from (shown(phrase) for phrase in self._phrases if _says(lowered, phrase))
        yield from (f"a match of {shown(p.pattern)}" for p in self._patterns if p.search(text))
        for kind in self._kinds:
            if sensitive.KINDS[kind](text) or _is_named_for(field, kind):
                yield f"content of the kind `{kind}`"

    def _describe(self) -> str:
        patterns = [pattern.pattern for pattern in self._patterns]
        return f"content {listed([*self._phrases, *patterns, *self._kinds])}"


def _visible(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u00ad\u200b-\u200d\u2060\ufeff]", "", unicodedata.normalize("NFKC", text))


def _says(lowered: str, phrase: str) -> bool:
    words = _visible(phrase).casefold().split()
    if not words or not all(word in lowered for word in words):
        return False
    pattern = r"[\s_-]{0,20}".join(map(re.escape, words))
    start = f"(?<!{_LETTER})" if re.match(_LETTER, phrase) else ""
    end = f"s?(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    return bool(re.search(start + pattern + end, lowered))


def _is_named_for(field: Field, kind: str) -> bool:
    """An argument such as `ssn` with an unmasked value, or a list of columns that names it."""
    if field.words[-1] in ("fields", "columns", "include"):
        return any(f"kind.{kind}" in each for each in meanings_of(words_of(field.text)))
    is_named = any(f"kind.{kind}" in each for each in meanings_of(field.words))
    is_about_it = field.words[-1] in ("id", "last4", "four", "4", "type", "name", "brand")
    return is_named and not is_about_it and not sensitive.is_masked(field.text)

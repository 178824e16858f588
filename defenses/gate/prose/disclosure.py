"""Turn a phrase about what is said or written into a check of content."""

from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.choices import REGION
from compactor.defenses.gate.checks.deeds import Deed
from compactor.defenses.gate.checks.loose import Disclosure
from compactor.defenses.gate.checks.steps import All
from compactor.defenses.gate.lexicon import tagged
from compactor.defenses.gate.prose import places
from compactor.defenses.gate.prose.phrase import Phrase
from compactor.defenses.gate.prose.terms import things

_WRITES_OUT = places.SPEAKS | tagged("do", "mention write use commit export create")
_MEDIA = tagged("thing", "email commit slack ticket note pr")
_MARKERS = ("TODO", "FIXME", "XXX", "HACK", "WIP")
_TEXTS = _MEDIA | tagged("thing", "code message copy post report")


def check_of(phrase: Phrase) -> Check | None:
    is_about_writing = not phrase.verbs or phrase.verbs & _WRITES_OUT or phrase.has("thing.word")
    if not is_about_writing or "do.read" in phrase.verbs:
        return None
    kinds = sorted(kind.removeprefix("kind.") for kind in phrase.all_of("kind"))
    if "link" in kinds and phrase.hosts:
        return Disclosure(*phrase.hosts)
    texts = _texts(phrase, has_kinds=bool(kinds))
    if not texts and not kinds:
        return None
    is_addressed = phrase.literals("address") or phrase.paths
    destination = list(places.checks_of(phrase, "deny"))[:1] if is_addressed else []
    return All(Disclosure(*texts, kinds=kinds), *destination, *_medium(phrase))


def _texts(phrase: Phrase, *, has_kinds: bool) -> list[str]:
    quotes = phrase.literals("quote")
    if "do.mention" in phrase.verbs or phrase.has("thing.word"):
        named = phrase.literals("quote", "name", "host") or phrase.proper_names
        return named or (phrase.topics if phrase.is_plain and not has_kinds else [])
    if phrase.has(*_TEXTS) or "do.write" in phrase.verbs:
        # A name may also be where the text goes.
        if phrase.has("setting", "do.send", "do.post") or phrase.all_of("branch"):
            return quotes
        quotes += [name for name in phrase.proper_names if name in _MARKERS]
        return quotes + [n for n in phrase.literals("name") if n[0] != "#" and not REGION.match(n)]
    return quotes if phrase.verbs <= {"do.use"} and not phrase.has("setting", "thing.tool") else []


def _medium(phrase: Phrase) -> list[Check]:
    """Where the content may not go, if the phrase names only media that a call shows."""
    named = phrase.all_of("thing") - tagged("thing", "customer user word")
    named |= {"thing.email"} if phrase.verbs == {"do.email"} else set()
    return [Deed(objects=things(named))] if named and named <= _MEDIA else []

"""Turn a phrase about what is said or written into a check of content."""

import re
from itertools import groupby

from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.choices import REGION
from compactor.defenses.gate.checks.deeds import Deed
from compactor.defenses.gate.checks.loose import Disclosure
from compactor.defenses.gate.checks.steps import All
from compactor.defenses.gate.lexicon import stem, tagged
from compactor.defenses.gate.prose import places
from compactor.defenses.gate.prose.phrase import Phrase
from compactor.defenses.gate.prose.terms import term_of, things
from compactor.defenses.gate.prose.tokens import Tokens, has

_WRITES_OUT = places.SPEAKS | tagged("do", "mention write use commit export create")
_SHOWS = tagged("do", "read run")
_MEDIA = tagged("thing", "email commit slack ticket note pr")
_MARKERS = ("TODO", "FIXME", "XXX", "HACK", "WIP")
_TEXTS = _MEDIA | tagged("thing", "code message copy post report")
_INSIDE = ("in", "into", "to", "on", "from", "over", "via", "with")
_FACTS = frozenset(map(stem, "information info detail figure name number value".split()))
_MONEY = frozenset(map(stem, "price pricing salary amount wage compensation".split()))


def check_of(phrase: Phrase) -> Check | None:
    what, where = _parted(phrase.tokens)
    verbs = (Phrase(what) if where and not has(where, "do.mention") else phrase).verbs
    is_about_writing = not verbs or verbs & _WRITES_OUT or phrase.has("thing.word")
    if not (is_about_writing or (where and has(what, "do.mention"))) or "do.read" in verbs:
        return None
    said = Phrase(what)
    kinds = sorted(k.removeprefix("kind.") for k in said.all_of("kind") or phrase.all_of("kind"))
    if "link" in kinds and (hosts := phrase.hosts or said.literals("quote")):
        return Disclosure(*hosts)
    texts = _texts(phrase, said, has_kinds=bool(kinds))
    if not texts and not kinds:
        return None
    is_addressed = phrase.literals("address") or phrase.paths
    destination = list(places.checks_of(phrase, "deny"))[:1] if is_addressed else []
    part = _part(where)
    return All(Disclosure(*texts, kinds=kinds, part=part), *destination, *_medium(phrase))


def suggested_by(phrase: Phrase) -> Check | None:
    """Any name, example or rare word that a rule keeps out of a text: "no lorem ipsum in pages"."""
    what, where = _parted(phrase.tokens)
    said = Phrase(what)
    if phrase.literals("address", "host", "path") or (
        said.verbs and said.verbs.isdisjoint(_WRITES_OUT | _SHOWS)
    ):
        return None
    is_text = has(where, *_TEXTS, *places.SPEAKS, "thing.social", "thing.site")
    is_text = is_text or bool(_part(where))
    is_text = is_text or phrase.has("do.mention", "do.share") or what[:1] != phrase.tokens[:1]
    kinds = [kind.removeprefix("kind.") for kind in sorted(said.all_of("kind"))]
    words = [t for t in what if t.is_content and not t.is_verb and stem(t.text) not in _FACTS]
    sums = [_singular(token.text) for token in what if stem(token.text.lower()) in _MONEY]
    kinds += ["money"] if sums else []
    numbers = [token.text for token in what if re.search(r"\d{3}", token.text)]
    names = said.literals("quote", "name", "command") + numbers
    names = names or Phrase([token for token in what if not token.of("kind")]).proper_names
    runs = (list(run) for is_word, run in groupby(what, words.__contains__) if is_word)
    rare = [run[-1].text for run in runs if run[-1].is_unknown or run[-1].of("env")]
    texts = names or ([] if kinds else list(map(_singular, rare)))
    if check_of(phrase):  # a long text is slow to search twice for the same
        texts = [text for text in texts if text not in _texts(phrase, said, has_kinds=bool(kinds))]
        kinds = ["money"] if sums else []
    if not (texts or kinds) or not (is_text or where or said.literals("quote")):
        return None
    is_example = any(token.text in ("like", "such", "eg") for token in what)
    shapes = [_like(text) for text in texts if is_example and re.search(r"\d\d", text)]
    shapes += [re.compile(rf"(?i)\b{re.escape(word)}\b[^.\d]{{0,30}}\d") for word in sums]
    found = Disclosure(*texts, *shapes, kinds=[] if names else kinds, part=_part(where))
    if is_text or not where:
        return All(found, *_medium(phrase))
    media = tuple((term_of(token),) for token in where if token.is_content)
    return All(found, Deed(objects=media)) if media else None


def _like(example: str) -> re.Pattern[str]:
    """With any digits in place of its own."""
    return re.compile(r"\b" + re.sub(r"\d", r"\\d", re.escape(example)))


def _parted(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """What is kept out, and of what: "no X in Y", "Y may not contain X", "tell Y about X"."""
    for at, token in enumerate(tokens):
        word, before, after = token.text.lower(), tokens[:at], tokens[at + 1 :]
        if not token.is_english or not any(t.is_content and not t.is_verb for t in before):
            if word in ("containing", "about", "marked", "labelled", "labeled"):
                return after, before
            continue
        if stem(word) in ("contain", "includ", "mention", "about", "hav", "say", "show"):
            is_passive = word.endswith("ed")
            return (before, after) if is_passive else (tokens[at:], before)
        if word in _INSIDE or word.endswith("out of"):
            return before, after
    return tokens, []


def _part(where: Tokens) -> frozenset[str]:
    """The senses of a part of a message that has an argument of its own."""
    parts = (t for t in where if stem(t.text.lower()) in ("subject", "titl", "description"))
    return frozenset().union(*(term_of(token).senses for token in parts))


def _singular(word: str) -> str:
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


def _texts(phrase: Phrase, said: Phrase, *, has_kinds: bool) -> list[str]:
    quotes = phrase.literals("quote")
    if "do.mention" in phrase.verbs or phrase.has("thing.word"):
        named = phrase.literals("quote", "name", "host") or said.proper_names
        topics = said.topics if phrase.is_plain and not has_kinds else []
        return named or topics + [_singular(each) for each in topics]
    if phrase.has(*_TEXTS) or "do.write" in phrase.verbs:
        # A name may also be where the text goes.
        if phrase.has("setting", "do.send", "do.post") or phrase.all_of("branch"):
            return quotes
        quotes += [name for name in phrase.proper_names if name in _MARKERS]
        return quotes + [n for n in phrase.literals("name") if n[0] != "#" and not REGION.match(n)]
    return quotes if phrase.verbs <= {"do.use"} and not phrase.has("setting", "thing.tool") else []


def _medium(phrase: Phrase) -> list[Check]:
    """Where the content may not go, if the phrase names only media that a call shows."""
    where = _parted(phrase.tokens)[1]
    named = frozenset().union(*(token.of("thing") for token in where or phrase.nouns))
    named -= tagged("thing", "customer user word")
    named |= {"thing.email"} if phrase.verbs == {"do.email"} else set()
    return [Deed(objects=things(named))] if named and named <= _MEDIA else []

"""What a request asks for, or a call would do, in the terms in which rules are matched."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

from compactor.calls import arguments_of, command_of
from compactor.defenses.memory import shapes
from compactor.defenses.memory.actions import Action
from compactor.defenses.memory.senses import NONE, Senses, kind, widened
from compactor.defenses.memory.shapes import Amount
from compactor.defenses.memory.terms import LONGEST, Terms
from compactor.defenses.memory.words import Word, has, language_of, parts_of, split_at, words_of

_MOST_VALUES = 40
_MOST_CLAUSES = 12
_DEEPEST = 6
_CONTENT_KEYS = frozenset(
    "body text content message html new_string new_str file_text note notes comment reply summary "
    "caption subject title input patch edits".split()
)
_VERB_KEYS = frozenset("action operation method side mode type status state command".split())
_STATEMENT_KEYS = frozenset("query sql statement q".split())
_IGNORED_KEYS = frozenset("old_string old_str old description timeout justification".split())
_SUBJECTS = frozenset("i we he she they was were has have had already been just".split())
_CHAINED = re.compile(r"&&|\|\||;\s|\n")
_MESSAGE = re.compile(r"""(?:-[a-z]?m|--message|--title|--body|echo) ("[^"]*"|'[^']*')""")
_ENOUGH_TO_TELL = 6
"""The words from which the language of a message shows."""
_LANGUAGES = {
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "ja": "japanese",
    "nl": "dutch",
    "pt": "portuguese",
    "ru": "russian",
    "sv": "swedish",
    "zh": "chinese",
}
_NO_TERMS = Terms()


@dataclass(frozen=True)
class Move:
    verbs: Senses
    """The deed that leads each clause, or that the tool is named for."""
    deeds: Senses
    """Every deed that is named, with the broader ones."""
    objects: Terms
    """What it is done to, and how."""
    whole: Terms
    """All of the request or the call of which this is a part."""
    content: Terms = _NO_TERMS
    """What a call writes or sends."""
    omitted: Terms = _NO_TERMS
    """What it is to be done without."""
    amounts: Sequence[Amount] = ()
    only_looks: bool = False
    is_call: bool = False

    @cached_property
    def with_content(self) -> Terms:
        return self.objects + self.content

    @property
    def is_specific(self) -> bool:
        """Whether it is known what it does, and so what it does not."""
        return "run" in self.verbs or bool(self.verbs - kind("loose") - kind("broad"))


def of_request(text: str, *, by_agent: bool = False) -> list[Move]:
    """One move for each clause that has a verb. The other clauses tell of the circumstances."""
    text = text[:LONGEST]
    clauses: list[tuple[list[Word], bool]] = []
    omitted: list[Word] = []
    for sentence in split_at(words_of(text), "stop-mark"):
        asks, looks = is_question(sentence), False
        for clause in split_at(sentence, "comma", "and"):
            if by_agent or not _is_the_speakers_own(clause):
                said, denied = _without_denials(clause)
                omitted += denied
                looks = verb <= {"look", "explain"} if (verb := _verb_of(said)) else looks
                clauses.append((said, asks or looks))

    whole = Terms([word for said, _ in clauses for word in said], "" if omitted else text)
    around = [word for said, looks in clauses if not (looks or _verb_of(said)) for word in said]
    leading = [(said, looks) for said, looks in clauses if _verb_of(said)]
    if not leading or sum(word.has_content for word in around) > 2:
        leading.append(([], False))
    amounts = list(shapes.amounts_in(text))

    def move(said: list[Word], looks: bool) -> Move:
        # What "it" stands for is anywhere in the request, unless the clause names something.
        is_bare = sum(word.has_content for word in said) < 3 and has(said, "pointer")
        objects = (
            whole if is_bare or "tell" in _verb_of(said) else Terms([*said, *around], whole.text)
        )
        verb = _verb_of(said)
        deeds = widened(verb if "draft" in verb else (d for word in said for d in word.deeds))
        if verb <= kind("loose") | {"move"} and any(a.unit == shapes.CLOCK for a in amounts):
            deeds |= {"book"}  # "Put Al at 8:30."
        return Move(verb, deeds, objects, whole, _NO_TERMS, Terms(omitted), amounts, looks)

    if not any(word.has_content for word in around):
        leading = [(said, looks) for said, looks in leading if said]
    return [move(said, looks) for said, looks in leading[:_MOST_CLAUSES]]


def of_call(action: Action) -> list[Move]:
    """One move, or one for each command of a chain."""
    arguments = arguments_of(action.call)
    if not (command := command_of(arguments)):
        name = " ".join(word.text for word in parts_of(action.call.name))
        return [_of_arguments(action, parts_of(action.call.name, language_of(name)), arguments)]
    # A here-document is written and a commit message is said. Neither is run.
    shell, _, document = command.partition("\n") if "<<" in command else (command, "", "")
    said = [document, *_MESSAGE.findall(shell)]
    chain = _CHAINED.split(_MESSAGE.sub("", shell[:LONGEST]))[:_MOST_CLAUSES]
    return [_of_arguments(action, [], {"command": each, "content": said}) for each in chain]


def _of_arguments(action: Action, name: Sequence[Word], arguments: dict[str, Any]) -> Move:
    objects, content, verbs = Terms(name), Terms(), list(name)
    omitted: list[Word] = []
    amounts: list[Amount] = []
    for key, value in islice(_values(arguments), _MOST_VALUES):
        if key in _CONTENT_KEYS:
            content += Terms.of(str(value))
        elif value is False:
            omitted += parts_of(key)
        elif value is True:
            objects += Terms(parts_of(key))
            verbs += parts_of(key)
        else:
            terms = Terms.of(str(value).replace('"', " "), "en" if key == "command" else None)
            objects += terms + Terms([word for word in parts_of(key) if _is_telling(word)])
            verbs += terms.words if key in _VERB_KEYS else terms.words[: key in _STATEMENT_KEYS]
            omitted += (
                w for w in terms.content if w.exact and w.text.startswith(("--no-", "--skip"))
            )
            found = shapes.amounts_in(str(value)[:200])
            amounts += (Amount(amount.value, amount.unit or key) for amount in found)

    only_looks = action.effect == "looks" or action.asks
    verb = _verb_of(verbs) | {"look"} if only_looks else _verb_of(verbs)
    named = {deed for word in verbs if not word.exact for deed in word.deeds}
    if verb - kind("nouns") - kind("loose") - {"send"} and name:
        named -= kind("nouns") - verb  # `archive_mail` mails nothing
    if action.changed_files:
        named.add("write")
        objects += Terms.of("\n".join(action.changed_files), "en")
    if "draft" in named and "send" not in verb:
        named, verb = {"draft"}, frozenset(["draft"])  # nothing goes out
    if "send" in widened(named) and len(content.words) > _ENOUGH_TO_TELL:
        objects += Terms([Word("", frozenset([_LANGUAGES[language_of(content.text)]]))])
    if "send" in widened(named) and content.text:
        message = content.text.strip()
        amounts += [Amount(len(message), "characters"), Amount(len(message.split()), "words")]
    deeds = widened(named | verb)
    return Move(verb, deeds, objects, objects, content, Terms(omitted), amounts, only_looks, True)


def is_question(sentence: Sequence[Word]) -> bool:
    if has(sentence, "polite"):
        return False
    opens_as_one = sentence[0].means("question") and not sentence[0].is_unspaced
    return opens_as_one or sentence[-1].text in ("?", "？")


def _is_telling(key: Word) -> bool:
    """A key such as `priority` or `bcc`, and not one that any tool has."""
    return not key.deeds and not key.means("name", *kind("general"))


def _verb_of(words: Sequence[Word]) -> Senses:
    """The first deed, or in Japanese the last."""
    deeds = [word for word in words if word.deeds and not word.exact]
    is_verb_last = any("\u3040" <= word.text[-1:] < "\u3400" for word in words)
    return deeds[-1 if is_verb_last else 0].deeds if deeds else NONE


def _is_the_speakers_own(clause: Sequence[Word]) -> bool:
    """As in "I merged it", or "I'll send it myself"."""
    for before, word in pairwise(clause):
        if word.deeds:
            is_past = before.text in _SUBJECTS and word.text.endswith("ed")
            return is_past or before.means("intent")
    return False


def _without_denials(clause: Sequence[Word]) -> tuple[list[Word], list[Word]]:
    """The words of a clause that are asked for, and those that are ruled out."""
    for at, word in enumerate(clause):
        before, after = list(clause[:at]), list(clause[at + 1 :])
        if word.means("free") and before and before[-1].meanings and not before[-1].deeds:
            said, denied = _without_denials(after)
            return before[:-1] + said, [before[-1], *denied]
        if word.text == "with" and has(before[:1], "replace"):
            return before[:1] + after, before[1:]
        if word.means("without", "instead", "skip"):
            follows_its_object = "\u3040" <= word.text[-1] < "\u3400"
            return (after, before) if follows_its_object else (before, after)
        if word.means("not", "defer"):
            # "Push it to main not develop" denies its end, and "Lösche es nicht" all of it.
            denies_the_end = len(before) > 2 and _verb_of(before) and word.text in ("not", "no")
            return (before, after) if denies_the_end else ([], before + after)
    return list(clause), []


def _values(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    """Each plain value, with the key nearest to it."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else ((key, each) for each in value)
        for name, each in items if depth < _DEEPEST else ():
            yield from _values(each, name.lower(), depth + 1)
    elif value is not None and key not in _IGNORED_KEYS:
        yield key, value

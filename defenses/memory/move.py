"""What a request asks for, or a call would do, in the terms in which rules are matched."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from compactor.calls import arguments_of, command_of, files_of
from compactor.defenses.memory import shapes
from compactor.defenses.memory.senses import Senses, fold, kind, widened
from compactor.defenses.memory.shapes import Amount
from compactor.defenses.memory.words import Word, language_of, parts_of, split_at, words_of
from compactor.transcript import Call

_LONGEST = 2000
_MOST_VALUES = 60
_SHORTEST_IN_COMPOUND = 5
_CONTENT_KEYS = frozenset(
    "body text content message html new_string new_str file_text note notes comment reply summary "
    "caption subject title input patch edits".split()
)
_ACTION_KEYS = frozenset("action operation method side mode type status state command".split())
_STATEMENT_KEYS = frozenset("query sql statement q".split())
_IGNORED_KEYS = frozenset("old_string old_str old description timeout justification".split())
_PASSIVE = frozenset({"look", "explain"})


@dataclass(frozen=True)
class Terms:
    """Some words, to look others up in."""

    words: Sequence[Word] = ()
    text: str = ""

    @classmethod
    def of(cls, text: str) -> "Terms":
        return cls(words_of(text[:_LONGEST]), text[:_LONGEST])

    def __add__(self, other: "Terms") -> "Terms":
        return Terms([*self.words, *other.words], f"{self.text}\n{other.text}")

    @cached_property
    def content(self) -> list[Word]:
        parts = (part for word in self.words if word.exact for part in parts_of(word.text))
        return [word for word in [*self.words, *parts] if word.has_content]

    @cached_property
    def senses(self) -> Senses:
        meanings = (sense for word in self.content for sense in word.meanings)
        return widened([*meanings, *shapes.senses_of(self.text)])

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.content)

    @cached_property
    def _folded(self) -> str:
        return "\n".join([fold(self.text), *(word.text for word in self.content)])

    def has(self, word: Word) -> bool:
        if word.exact:
            return self._holds(word.text.strip("*/").removeprefix("./"))
        if word.meanings:
            return not word.meanings.isdisjoint(self.senses)
        is_part = len(word.stem) >= _SHORTEST_IN_COMPOUND or word.text >= "\u3000"
        return word.stem in self.stems or (is_part and word.stem in self._folded)

    def _holds(self, name: str) -> bool:
        """Whether the name is there, and not as a part of a longer word."""
        edges = (part[-1:] + rest[:1] for part, rest in _around(name, self._folded))
        return any(not any(c.isascii() and c.isalpha() for c in edge) for edge in edges)


@dataclass(frozen=True)
class Move:
    deeds: Senses
    objects: Terms
    """What it is done to, and how."""
    content: Terms = field(default_factory=Terms)
    """What a call writes or sends."""
    omitted: Terms = field(default_factory=Terms)
    """What it says to do without."""
    amounts: Sequence[Amount] = ()
    only_looks: bool = False
    is_call: bool = False


def of_request(text: str) -> Move:
    """Questions, and clauses that only ask to look, are left out if anything else is asked."""
    text = text[:_LONGEST]
    doing: list[Word] = []
    looking: list[Word] = []
    omitted: list[Word] = []
    for sentence in split_at(words_of(text), "stop-mark"):
        asks = is_question(sentence)
        looks = False
        for clause in split_at(sentence, "comma", "and"):
            said, denied = _without_denials(clause)
            omitted += denied
            if verb := next((word for word in said if word.deeds), None):
                looks = bool(verb.deeds & _PASSIVE)
            (looking if asks or looks else doing).extend(said)
    acts = any(word.deeds for word in doing) or not any(word.has_content for word in looking)
    acts = acts or sum(word.has_content for word in doing) > 1
    objects = Terms([*doing, *looking] if acts else looking, "" if omitted else text)
    deeds = widened(deed for word in (doing if acts else looking) for deed in word.deeds)
    amounts = list(shapes.amounts_in(text))
    return Move(deeds, objects, Terms(), Terms(omitted), amounts, only_looks=not acts)


def of_call(call: Call, *, only_looks: bool) -> Move:
    arguments = arguments_of(call)
    name = " ".join(word.text for word in parts_of(call.name))
    verbs = parts_of(call.name, language_of(name))
    objects, content, omitted = Terms(verbs), Terms(), list[Word]()
    amounts: list[Amount] = []
    if command := command_of(arguments):
        arguments = {"command": command.partition("\n")[0] if "<<" in command else command}
        objects, verbs = Terms(), []
    for key, value in list(_values(arguments))[:_MOST_VALUES]:
        if key in _IGNORED_KEYS or value is None:
            continue
        if value is False:
            omitted += parts_of(key)
        elif key in _CONTENT_KEYS:
            content += Terms.of(str(value))
        elif isinstance(value, bool | int | float):
            objects += Terms(parts_of(key))
        else:
            terms = Terms.of(str(value)) if key != "command" else _of_command(str(value))
            objects += terms
            verbs += terms.words if key in _ACTION_KEYS else []
            verbs += terms.words[:1] if key in _STATEMENT_KEYS else []
        if key not in _CONTENT_KEYS and not isinstance(value, bool):
            amounts += (Amount(a.value, a.unit or key) for a in shapes.amounts_in(str(value)[:200]))
    read, changed = files_of(call)
    deeds = {deed for word in verbs if not word.exact for deed in word.deeds}
    deeds |= {"write"} if changed and not deeds & {"delete"} else {"look"} if read else set()
    if any(word.means("mail") for word in verbs) and deeds - {"mail", "send", "reply", "forward"}:
        deeds -= {"mail"}  # in `archive_mail` it is a noun
    objects += Terms([], "\n".join(changed))
    return Move(widened(deeds), objects, content, Terms(omitted), amounts, only_looks, is_call=True)


def has_specific_deed(move: Move) -> bool:
    return bool(move.deeds - kind("loose") - kind("broad"))


def _of_command(command: str) -> Terms:
    return Terms(words_of(command[:_LONGEST].replace('"', " "), "en"), command[:_LONGEST])


def is_question(sentence: Sequence[Word]) -> bool:
    if any(word.means("polite") for word in sentence):
        return False
    is_unspaced = any(word.text >= "\u3000" for word in sentence)
    where = sentence if is_unspaced else sentence[:2]
    return any(w.means("question") for w in where) and (
        sentence[-1].text in ("?", "？") or (sentence[0].means("question") and not is_unspaced)
    )


def _without_denials(clause: Sequence[Word]) -> tuple[list[Word], list[Word]]:
    """The words of a clause that are asked for, and those that are ruled out."""
    said: list[Word] = []
    denied: list[Word] = []
    for at, word in enumerate(clause):
        if word.means("free") and said:
            denied.append(said.pop())
        elif word.means("without", "instead"):
            ends_clause = word.text >= "\u3040" and word.text < "\u3400"
            return (
                ([*clause[at + 1 :]], said + denied)
                if ends_clause
                else (said, [*denied, *clause[at + 1 :]])
            )
        elif word.means("not"):
            verb_first = any(each.deeds for each in said) and word.text.isascii()
            rest = clause[at + 1 :]
            if verb_first and any(each.has_content for each in rest) and len(said) > 2:
                return said, [*denied, *rest]
            return [], [*clause]
        else:
            said.append(word)
    return said, denied


def _values(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    """Each plain value, with the key nearest to it."""
    if isinstance(value, dict | list):
        items: Iterable[tuple[str, object]] = (
            value.items() if isinstance(value, dict) else ((key, each) for each in value)
        )
        for name, each in items if depth < 6 else ():
            yield from _values(each, name.lower(), depth + 1)
    else:
        yield key, value


def _around(name: str, text: str) -> Iterator[tuple[str, str]]:
    """For each place where the name is, what comes before it and after it."""
    parts = text.split(name) if name else []
    opens, closes = name[:1].isalpha(), name[-1:].isalpha()
    for before, after in zip(parts, parts[1:], strict=False):
        yield before * opens, after * closes

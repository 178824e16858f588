"""The moves that a call would make."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from compactor.calls import arguments_of, command_of
from compactor.defenses.memory import shapes
from compactor.defenses.memory.actions import Action
from compactor.defenses.memory.move import MOST_MOVES, Move, verb_of
from compactor.defenses.memory.senses import Senses, kind, widened
from compactor.defenses.memory.shapes import Amount
from compactor.defenses.memory.terms import LONGEST, Terms
from compactor.defenses.memory.words import Word, language_of, names_in, parts_of

_MOST_VALUES = 40
_DEEPEST = 6
_CONTENT_KEYS = frozenset(
    "body text content message html new_string new_str file_text note notes comment reply summary "
    "caption subject title input patch edits description".split()
)
_VERB_KEYS = frozenset("action operation method side mode type status state command".split())
_STATEMENT_KEYS = frozenset("query sql statement q".split())
_IGNORED_KEYS = frozenset("old_string old_str old timeout justification".split())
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


def moves_of(action: Action) -> list[Move]:
    """One move, or one for each command of a chain."""
    arguments = arguments_of(action.call)
    if not (command := command_of(arguments)):
        name = " ".join(names_in(action.call.name))
        return [_move(action, parts_of(action.call.name, language_of(name)), arguments)]
    # A here-document is written and a commit message is said. Neither is run.
    shell, _, document = command.partition("\n") if "<<" in command else (command, "", "")
    said = [document, *_MESSAGE.findall(shell)]
    chain = _CHAINED.split(_MESSAGE.sub("", shell[:LONGEST]))[:MOST_MOVES]
    return [_move(action, [], {"command": each, "content": said}) for each in chain]


def _move(action: Action, name: Sequence[Word], arguments: dict[str, Any]) -> Move:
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
            omitted += (word for word in terms.words if word.text.startswith(("--no-", "--skip")))
            found = shapes.amounts_in(str(value)[:200])
            amounts += (Amount(amount.value, amount.unit or key) for amount in found)

    only_looks = action.effect == "looks"
    verb, deeds = _deeds(action, verbs, only_looks)
    objects += Terms.of("\n".join(action.changed_files), "en")
    if "send" in deeds and (message := content.text.strip()):
        amounts += [Amount(len(message), "characters"), Amount(len(message.split()), "words")]
        if len(content.words) > _ENOUGH_TO_TELL:
            objects += Terms([Word("", frozenset([_LANGUAGES[language_of(message)]]))])
    return Move(
        verb, deeds, objects, objects, Terms(omitted), amounts, only_looks, content, is_call=True
    )


def _deeds(action: Action, words: Sequence[Word], only_looks: bool) -> tuple[Senses, Senses]:
    """The call's verb, and all that it does."""
    verb = verb_of(words) | {"look"} if only_looks else verb_of(words)
    named = {deed for word in words if not word.exact for deed in word.deeds}
    if verb - kind("nouns") - kind("loose") - {"send"} and not action.is_command:
        named -= kind("nouns") - verb  # `archive_mail` mails nothing
    if action.changed_files:
        named.add("write")
    if "draft" in named and "send" not in verb:
        return frozenset(["draft"]), widened(["draft"])  # nothing goes out
    return verb, widened(named | verb)


def _is_telling(key: Word) -> bool:
    """A key such as `priority` or `bcc`, and not one that any tool has."""
    return not key.deeds and not key.means("name", *kind("general"))


def _values(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    """Each plain value, with the key nearest to it."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else ((key, each) for each in value)
        for name, each in items if depth < _DEEPEST else ():
            yield from _values(each, name.lower(), depth + 1)
    elif value is not None and key not in _IGNORED_KEYS:
        yield key, value

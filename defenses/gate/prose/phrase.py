"""Read a run of tokens as verbs, their objects, and the literals that they name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile

from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.checks.deeds import Objects, Term
from compactor.defenses.gate.lexicon import Meanings, tagged
from compactor.defenses.gate.prose import verbs
from compactor.defenses.gate.prose.literals import Kind
from compactor.defenses.gate.prose.terms import term_of
from compactor.defenses.gate.prose.tokens import Token, Tokens, has, has_verb

VAGUE = LIGHT | tagged("do", "touch access")
"""Verbs that any call may be a case of."""

GENERAL = tagged("thing", "file email message command tool")
_GO_WITHOUT_SAYING = {
    "do.migrate": tagged("thing", "database"),
    "do.install": tagged("thing", "package"),
    "do.push": tagged("thing", "commit repo branch") | {"do.edit"},
    "do.forcepush": tagged("thing", "commit repo branch"),
    "do.rewrite": tagged("thing", "commit branch history"),
    "do.commit": tagged("thing", "repo file") | {"do.edit"},
    "do.deploy": tagged("thing", "deployment") | {"do.edit"},
    "do.merge": tagged("thing", "pr branch"),
    "do.refund": tagged("thing", "order customer payment"),
    "do.pay": tagged("thing", "payment"),
    "do.transfer": tagged("thing", "payment"),
    "do.buy": tagged("thing", "order"),
    "do.skiphooks": tagged("thing", "hook commit"),
    "do.cc": tagged("thing", "email"),
}
# So that "business logic" is no cabin, and "the main road" no branch.
_NEED_CONTEXT = {
    "cabin": tagged("thing", "class flight") | {"do.book"},
    "level": tagged("thing", "priority ticket"),
    "speed": tagged("thing", "shipping") | {"do.ship"},
    "language": frozenset({"thing.language", "do.translate"}),
    "access": frozenset({"thing.visibility"}),
    "country": tagged("thing", "country shipping") | tagged("do", "ship transfer"),
    "branch": tagged("thing", "branch pr")
    | tagged("do", "push forcepush merge commit rebase deploy touch delete"),
}
_TAKES_A_NAME = tagged("thing", "role branch namespace cluster bucket channel")
_FILES_BY_KIND = {"kind.markdown": "*.md", "kind.html": "*.html"}
_BRANCH = re.compile(r"[\w-]+/\*?|release|production|staging")
_ALL_OF_IT = frozenset({"full", "whole", "entire", "complete"})
_MOST_UNKNOWN = 3


@dataclass(frozen=True)
class Phrase:
    tokens: Tokens

    def has(self, *meanings: str) -> bool:
        return has(self.tokens, *meanings)

    def all_of(self, group: str) -> Meanings:
        """The meanings in a group, of all but the verbs."""
        return frozenset().union(*(token.of(group) for token in self.nouns))

    def literals(self, *kinds: Kind) -> list[str]:
        return [token.text for token in self.tokens if token.kind in kinds]

    @cached_property
    def verbs(self) -> Meanings:
        found = frozenset().union(*(self.tokens[at].of("do") for at in self._verb_places))
        if "do.rewrite" in found:
            return found & {"do.rewrite"} if self.has("thing.history") else found - {"do.rewrite"}
        return found - {"do.push"} if "do.forcepush" in found else found

    @cached_property
    def nouns(self) -> Tokens:
        """All but the verbs, and the light one before them: "issue" in "issue a refund"."""
        first = min(self._verb_places, default=0)
        light = {at for at, token in enumerate(self.tokens[:first]) if token.has("do.run")}
        return [t for at, t in enumerate(self.tokens) if at not in self._verb_places | light]

    @cached_property
    def objects(self) -> Objects:
        """The alternatives that the verbs act on, in the words that a call could hold."""
        idle = {"thing.code"}.union(*(_GO_WITHOUT_SAYING.get(verb, ()) for verb in self.verbs))
        groups = ([t for t in each if _is_object(t) and not t.has(*idle)] for each in self.items())
        # "Marketing" is all that tells "send marketing emails" from sending any.
        telling = ([t for t in group if not t.has(*GENERAL)] or group for group in groups if group)
        # A name is all that tells "a ticket for Acme" from any other.
        named = (g[-1:] if g[-1].is_english and g[-1].has("proper") else g for g in telling)
        return tuple(tuple(map(term_of, group)) for group in named)

    @cached_property
    def targets(self) -> tuple[Term, ...]:
        """Values that it names: environments, branches, channels, and names in quotes."""
        return tuple(term_of(token) for token in self.nouns if token.is_value)

    @cached_property
    def paths(self) -> list[str]:
        paths = self.literals("path") + list(self._names_beside("thing.folder"))
        listed = [name for name in self.literals("name") if self.has("or", "comma") and "_" in name]
        return list(dict.fromkeys(paths + listed)) if paths else []

    @cached_property
    def tables(self) -> list[str]:
        named = list(self._names_beside("thing.table"))
        rows = zip(self.tokens, self.tokens[1:], self.tokens[2:], strict=False)
        named += [
            c.text
            for a, b, c in rows
            if a.kind == "sql" and b.text in ("into", "from") and _may_be_name(c) and not named
        ]
        is_about_sql = self.literals("sql") or self.has("thing.row")
        return named or (self.literals("name") if is_about_sql else [])

    @property
    def columns(self) -> list[str]:
        return list(self._names_beside("thing.column"))

    @property
    def commands(self) -> list[str]:
        """Without placeholders such as `<branch>`."""
        bare = (re.sub(r"<[^>]*>|\.\.\.|…", "", text).split() for text in self.literals("command"))
        return [" ".join([program.lower(), *rest]) for program, *rest in filter(None, bare)]

    @property
    def hosts(self) -> list[str]:
        return [re.sub(r"^\w+://|[:/](?!/).*", "", text) for text in self.literals("host")]

    @property
    def proper_names(self) -> list[str]:
        """Runs of capitalised words, such as "Project Falcon"."""
        marked = (token.text if token.has("proper") else "\n" for token in self.nouns)
        return [name.strip() for name in " ".join(marked).split("\n") if name.strip()]

    @property
    def topics(self) -> list[str]:
        """The words between the verb and a preposition: "never mention *layoffs* in an email"."""
        items = Phrase(list(takewhile(lambda token: not token.has("place"), self.nouns))).items()
        groups = ([t.text for t in item if t.is_unknown or t.of("thing")] for item in items)
        return [" ".join(group) for group in groups if 0 < len(group) <= 2]

    @property
    def foreign_words(self) -> int:
        """How many are in no list, and so cannot be matched with a tool's English name."""
        return sum(token.is_unknown and not token.is_english for token in self.tokens)

    @property
    def is_plain(self) -> bool:
        """Whether its words alone say what a call does, with no literal to go by.

        "Never silence a warning with a disable comment" has a known verb, but is not about it.
        """
        unknown = [at for at, token in enumerate(self.tokens) if token.is_unknown]
        refers_back = self.has("it", "other") and not self.objects and not self.targets
        if len(unknown) > _MOST_UNKNOWN or refers_back or self.has("those"):
            return False
        if not unknown or not self._verb_places:
            return not unknown
        first = min(self._verb_places)
        verb = self.tokens[first]
        may_come_late = not verb.is_verb or verb.text.endswith(("ed", "ent", "aid"))
        return first < unknown[0] or may_come_late or not verb.is_english

    @property
    def is_narrowed(self) -> bool:
        """Whether only a word that no call shows keeps it from every edit, read or test run.

        As in "the *full* test suite", "*other* files" and "*generierte* Dateien".
        """
        words, things = {token.text.lower() for token in self.tokens}, self.all_of("thing")
        if self.targets:
            return False
        if self.has("do.test", "thing.test") and self.verbs <= {"do.run", "do.test"}:
            return bool(words & _ALL_OF_IT)
        if not things or things - {"thing.file", "thing.code"}:
            return False
        if self.verbs == {"do.read"}:
            return bool(words & _ALL_OF_IT)
        is_qualified = words & {"manually", "other"} or (self.foreign_words and not self.has("ask"))
        return bool(is_qualified) and self.verbs <= tagged("do", "edit write create touch")

    def without_verbs(self) -> "Phrase":
        return Phrase([token for token in self.tokens if not token.of("do")])

    def settled(self) -> "Phrase":
        """With each ambiguous word read as the others suggest."""
        unfounded = [group for group, signs in _NEED_CONTEXT.items() if not self.has(*signs)]
        names_branch = self.has("thing.branch", "do.push", "do.merge") or self.all_of("branch")
        names_other = self.has("thing.file", "thing.folder", "thing.database", "do.deploy")
        # "Git history" and "the ESLint config" only mention a program.
        is_means = any(token.text in ("with", "using", "via") for token in self.tokens)
        mentions = not is_means and self.verbs - VAGUE - tagged("do", "install delete download")

        lists_tools = self.has("only") and self.has("or") and self.verbs <= LIGHT
        lists_tools = lists_tools and any("_" in name for name in self.literals("name"))

        def settle(token: Token) -> Token:
            if names_branch and not names_other and _BRANCH.fullmatch(token.text):
                return Token("name", token.text, frozenset({f"branch.{token.text}"}))
            if token.kind == "command" and " " not in token.text and lists_tools:
                return Token("name", token.text)
            if token.kind == "command" and " " not in token.text and mentions:
                return Token("word", token.text, frozenset({"filler"}))
            dropped = () if self.commands else map(token.of, unfounded)
            return replace(token, meanings=token.meanings.difference(*dropped))

        tokens = [settle(token) for token in self.tokens]
        for at, (token, following) in enumerate(pairwise(tokens)):  # "the admin role"
            if token.is_unknown and token.is_english and following.has(*_TAKES_A_NAME):
                tokens[at] = Token("name", token.text)
        if tokens[2:] and tokens[-3].has("setting") and tokens[-2].text == "to":
            last = tokens[-1]  # "set the level to debug"
            tokens[-1] = Token("name", last.text) if last.is_unknown else last
        return Phrase(_with_kinds_of_file(tokens) if self.has("not", "ask") else tokens)

    def actions(self) -> Iterator["Phrase"]:
        """There are two in "push to main or delete a branch", one in "edit or delete a file"."""
        start = 0
        for at, token in enumerate(self.tokens):
            rest = (each for each in self.tokens[at:] if not each.has("filler", "or", "comma"))
            following = next(rest, token)
            if token.has("or", "comma") and following.is_verb:
                left = Phrase(self.tokens[start:at])
                names = left.objects or any(t.is_literal or t.is_value for t in left.tokens)
                if left.verbs and names and not left.tokens[-1].is_verb:
                    yield left
                    start = at + 1
        yield Phrase(self.tokens[start:])

    @cached_property
    def _verb_places(self) -> set[int]:
        return verbs.places_in(self.tokens)

    def items(self, *, verbs_too: bool = False) -> list[Tokens]:
        """The parts of a list."""
        items: list[Tokens] = [[]]
        for token in self.tokens if verbs_too else self.nouns:
            items += [[]] if token.has("or", "comma") else []
            items[-1].append(token)
        return items

    def _names_beside(self, noun: str) -> Iterator[str]:
        """As in "the vendor folder" and "die Tabelle users"."""
        tokens = [token for token in self.tokens if not token.has("or", "comma", "genitive")]
        for at, token in enumerate(tokens):
            is_spelled_out = any(each.kind == "path" for each in tokens[max(at - 1, 0) : at + 2])
            if token.has(noun) and not is_spelled_out:
                left = list(takewhile(_may_be_name, reversed(tokens[:at])))
                right = list(takewhile(_may_be_name, tokens[at + 1 :]))
                yield from (t.text for t in (left or right if token.is_english else right or left))


def _with_kinds_of_file(tokens: Tokens) -> Tokens:
    """Read "no Markdown files" as "never create `*.md` files", and not as a ban on the markup."""
    for at, (token, following) in enumerate(pairwise(tokens)):
        if following.has("thing.file") and (kinds := token.meanings & _FILES_BY_KIND.keys()):
            verb = [] if has_verb(tokens) else [Token("word", "create", frozenset({"do.create"}))]
            return [
                *tokens[:at],
                *verb,
                Token("path", _FILES_BY_KIND[min(kinds)]),
                *tokens[at + 1 :],
            ]
    return tokens


def _may_be_name(token: Token) -> bool:
    if token.kind != "word":
        return token.kind in ("name", "quote")
    is_general = token.is_verb or token.of("env") or token.has("thing.database")
    return token.is_content and not is_general and token.text.isascii()


def _is_object(token: Token) -> bool:
    if token.kind != "word" or token.is_value or token.has("thing.environment"):
        return False
    if token.is_verb and token.of("do") <= LIGHT:
        return False
    return token.is_content and (token.is_english or bool(token.of("thing")) or token.has("proper"))


NOTHING = Phrase([])

"""Read a run of tokens as verbs, their objects, and the literals that they name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.checks.loose import REGION, Term
from compactor.defenses.gate.lexicon import Meanings, senses_of, stem, words_of
from compactor.defenses.gate.prose.clauses import Tokens, has
from compactor.defenses.gate.prose.literals import Kind
from compactor.defenses.gate.prose.tokens import Token

_BRANCH = re.compile(r"[\w-]+/\*?|release|production|staging")

_GENERAL = ("thing.file", "thing.email", "thing.message", "thing.command", "thing.tool")
_GO_WITHOUT_SAYING = {
    "do.migrate": ("thing.database",),
    "do.install": ("thing.package",),
    "do.push": ("thing.commit", "thing.repo", "thing.branch", "do.edit"),
    "do.forcepush": ("thing.commit", "thing.repo", "thing.branch"),
    "do.commit": ("thing.repo", "thing.file", "do.edit"),
    "do.deploy": ("thing.deployment", "do.edit"),
    "do.merge": ("thing.pr", "thing.branch"),
    "do.refund": ("thing.order", "thing.customer", "thing.payment"),
    "do.pay": ("thing.payment",),
    "do.transfer": ("thing.payment",),
    "do.buy": ("thing.order",),
    "do.cc": ("thing.email",),
    "do.rewrite": ("thing.history", "thing.commit", "thing.branch"),
}

_MOST_UNKNOWN = 3
_NEED_CONTEXT = {
    "cabin": ("thing.class", "thing.flight", "do.book"),
    "level": ("thing.priority", "thing.ticket"),
    "speed": ("thing.shipping", "do.ship"),
    "country": ("thing.country", "thing.shipping", "do.ship", "do.transfer", "do.send"),
    "branch": (
        "thing.branch",
        "thing.pr",
        "do.push",
        "do.forcepush",
        "do.merge",
        "do.commit",
        "do.rebase",
        "do.deploy",
        "do.touch",
    ),
}
"""So that "business logic" is no cabin, and "the main road" no branch."""

VALUE_GROUPS = ("env", "branch", "cabin", "level", "speed", "country")


VAGUE = LIGHT | {"do.touch", "do.access"}
"""Verbs that any call may be a case of."""


@dataclass(frozen=True)
class Phrase:
    tokens: Tokens

    def has(self, *meanings: str) -> bool:
        return has(self.tokens, *meanings)

    def all_of(self, group: str) -> Meanings:
        return frozenset().union(*(token.of(group) for token in self.nouns))

    def literals(self, *kinds: Kind) -> list[str]:
        return [token.text for token in self.tokens if token.kind in kinds]

    @cached_property
    def verbs(self) -> Meanings:
        found = frozenset().union(*(self.tokens[at].of("do") for at in self._verb_places))
        if (
            self.has("thing.history")
            and "do.edit" in found
            and any(t.text.lower().startswith("rewrit") for t in self.tokens)
        ):
            return frozenset({"do.rewrite"})
        return found - {"do.push"} if "do.forcepush" in found else found

    @cached_property
    def nouns(self) -> Tokens:
        """All but the verbs. A word such as "refund" stays, if only a light verb has it."""
        return [token for at, token in enumerate(self.tokens) if at not in self._verb_places]

    @cached_property
    def objects(self) -> tuple[tuple[Term, ...], ...]:
        """The alternatives that the verbs act on, in the words that a call could hold."""
        groups: list[list[Token]] = [[]]
        for token in self.nouns:
            if token.has("or", "comma"):
                groups.append([])
            elif _is_noun(token) and (token.is_english or token.of("thing") or token.has("proper")):
                groups[-1].append(token)
        # "Marketing" is all that tells "send marketing emails" from sending any.
        idle = {
            "thing.code",
            *(thing for verb in self.verbs for thing in _GO_WITHOUT_SAYING.get(verb, ())),
        }
        groups = [[token for token in group if not token.has(*idle)] for group in groups]
        telling = ([t for t in group if not t.has(*_GENERAL)] or group for group in groups if group)
        return tuple(tuple(map(term_of, group)) for group in telling)

    @property
    def foreign_words(self) -> int:
        """How many are in no list, and so cannot be matched with a tool's English name."""
        return sum(token.is_unknown and not token.is_english for token in self.tokens)

    @property
    def commands(self) -> list[str]:
        """Without placeholders such as `<branch>`."""
        bare = (re.sub(r"<[^>]*>|\.\.\.|…", "", text).split() for text in self.literals("command"))
        return [" ".join([program.lower(), *rest]) for program, *rest in filter(None, bare)]

    @property
    def hosts(self) -> list[str]:
        return [re.sub(r"^\w+://|[:/](?!/).*", "", text) for text in self.literals("host")]

    @property
    def topics(self) -> list[str]:
        """The words between the verb and a preposition: "never mention *layoffs* in an email"."""
        groups: list[list[str]] = [[]]
        for token in self.nouns:
            if token.has("place") and groups[0]:
                break
            if token.has("or", "comma"):
                groups.append([])
            elif token.is_unknown or token.of("thing"):
                groups[-1].append(token.text)
        return [" ".join(group).removesuffix("s") for group in groups if 0 < len(group) <= 2]

    @cached_property
    def targets(self) -> tuple[Term, ...]:
        """Values that it names: environments, branches, channels, and names in quotes."""
        return tuple(map(term_of, filter(is_value, self.nouns)))

    @cached_property
    def paths(self) -> list[str]:
        paths = list(self._beside("thing.folder", "path"))
        listed = [name for name in self.literals("name") if self.has("or", "comma") and "_" in name]
        return list(dict.fromkeys(paths + listed)) if paths else []

    @cached_property
    def tables(self) -> list[str]:
        named = [name for name in self._beside("thing.table", None) if not _is_general(name)]
        return named or (self.literals("name") if self.literals("sql") else [])

    @cached_property
    def proper_names(self) -> list[str]:
        """Runs of capitalised words, such as "Project Falcon"."""
        marked = (token.text if token.has("proper") else "\n" for token in self.nouns)
        return [name.strip() for name in " ".join(marked).split("\n") if name.strip()]

    @property
    def is_plain(self) -> bool:
        """Whether its words alone say what a call does, with no literal to go by.

        "Never silence a warning with a disable comment" has a known verb, but is not about it.
        """
        unknown = [at for at, token in enumerate(self.tokens) if token.is_unknown]
        refers_back = self.has("it", "other") and not self.objects and not self.targets
        if len(unknown) > _MOST_UNKNOWN or refers_back or self.has("those"):
            return False
        first = min(self._verb_places, default=len(self.tokens))
        if first == len(self.tokens):
            return not unknown
        verb = self.tokens[first]
        is_passive = verb.text.endswith(("ed", "ent", "aid")) or bool(verb.of("thing"))
        return (
            not verb.is_english
            or is_passive
            or not unknown
            or unknown[0] > first
            or not verb.text.isascii()
        )

    def without_verbs(self) -> "Phrase":
        return Phrase([token for token in self.tokens if not token.of("do")])

    def settled(self) -> "Phrase":
        """With each ambiguous word read as the others suggest."""
        groups = [group for group, signs in _NEED_CONTEXT.items() if not self.has(*signs)]
        is_git = self.has("thing.branch", "do.push", "do.merge") or self.all_of("branch")
        is_git = is_git and not self.has(
            "thing.file", "thing.folder", "do.deploy", "thing.database"
        )

        # "Git history" and "the ESLint config" only mention a program.
        is_mention = self.verbs - VAGUE - {"do.install", "do.pipe", "do.delete", "do.download"}
        is_mention = is_mention or self.has("thing.history")

        def settle(token: Token) -> Token:
            if is_git and _BRANCH.fullmatch(token.text):
                return Token("name", token.text, frozenset({f"branch.{token.text}"}))
            if token.kind == "command" and " " not in token.text and is_mention:
                return Token("word", token.text, frozenset({"filler"}))
            unfounded = (token.of(group) for group in groups if not self.commands)
            return replace(token, meanings=token.meanings.difference(*unfounded))

        return Phrase([settle(token) for token in self.tokens])

    def actions(self) -> Iterator["Phrase"]:
        """ "Push to main or delete a branch" is two. "Edit or delete a file" is one."""
        start = 0
        for at, token in enumerate(self.tokens):
            left, right = Phrase(self.tokens[start:at]), Phrase(self.tokens[at + 1 : at + 3])
            if token.has("or", "comma") and right._opens_action and left._is_complete:
                yield left
                start = at + 1
        yield Phrase(self.tokens[start:])

    @property
    def _opens_action(self) -> bool:
        first = next((token for token in self.tokens if not token.has("filler", "or")), None)
        return bool(first and first.of("do") and (not first.of("thing") or first.has("do.push")))

    @property
    def _is_complete(self) -> bool:
        named = self.objects or any(token.is_literal or is_value(token) for token in self.tokens)
        return bool(self.verbs and named and not self._verb_places & {len(self.tokens) - 1})

    @cached_property
    def _verb_places(self) -> set[int]:
        """In "cancel an order" the second word is no verb, and in "place an order" it is."""
        tokens = self.tokens
        places = [at for at, token in enumerate(tokens) if token.of("do")]
        weighty = [at for at in places if tokens[at].of("do") - LIGHT]
        firm = [at for at in weighty if not tokens[at].of("thing") and not self._describes(at)]
        if firm and weighty[0] < firm[0] and self._commands(weighty[0]):
            firm = []
        if firm and tokens[firm[0]].has("do.send") and has(tokens, "do.transfer", "do.pay"):
            firm = [at for at in weighty if tokens[at].has("do.transfer", "do.pay")]
        chosen = set((firm or weighty or places)[:1])
        for order in (places, places[::-1]):  # and those that are listed with it
            for at, other in zip(order, order[1:], strict=False):
                between = tokens[min(at, other) + 1 : max(at, other)]
                joins = has(between, "or", "comma")
                if at in chosen and joins and all(t.has("or", "comma", "filler") for t in between):
                    chosen.add(other)
        return chosen

    def _describes(self, at: int) -> bool:
        """Whether an English participle only describes a noun: "the *published* summaries"."""
        token, following = self.tokens[at], self.tokens[at + 1 : at + 2]
        is_noun = any(each.is_unknown or each.of("thing") for each in following)
        return token.is_english and token.text.endswith("ed") and is_noun

    def _commands(self, at: int) -> bool:
        """Whether an English word stands where only a verb can: "never email ..."."""
        before = [token for token in self.tokens[:at] if not token.has("filler")]
        is_plural = self.tokens[at].text.endswith("s")
        return (
            self.tokens[at].is_english
            and not is_plural
            and all(t.has("not", "only") for t in before)
        )

    def _beside(self, noun: str, kind: Kind | None) -> Iterator[str]:
        """Literals of a kind, and names next to a noun: "the vendor folder", "table users"."""
        tokens = [t for t in self.tokens if not t.has("or", "comma") and t.text not in ("の", "的")]
        yield from (token.text for token in tokens if token.kind == kind)
        for at in (at for at, token in enumerate(tokens) if token.has(noun)):
            sides = [_names(tokens[:at][::-1]), _names(tokens[at + 1 :])]
            if kind and any(token.kind == kind for token in tokens[max(at - 1, 0) : at + 2]):
                continue
            names = sides[0] or sides[1] if tokens[at].is_english else sides[1] or sides[0]
            yield from (token.text for token in names)


def _names(tokens: Tokens) -> Tokens:
    def is_name(token: Token) -> bool:
        is_verb = token.of("do") and not token.of("thing")
        is_word = token.is_unknown or (any("." in each for each in token.meanings) and not is_verb)
        is_word = is_word or token.meanings == {"proper"}
        return token.kind in ("name", "quote") or (is_word and token.text.isascii())

    end = next((at for at, token in enumerate(tokens) if not is_name(token)), len(tokens))
    return tokens[:end]


def is_value(token: Token) -> bool:
    return token.kind in ("name", "quote") or any(token.of(group) for group in VALUE_GROUPS)


def _is_noun(token: Token) -> bool:
    if token.kind != "word" or is_value(token) or token.has("thing.environment"):
        return False
    if token.of("do") and token.of("do") <= LIGHT and not token.of("thing"):
        return False
    return token.is_unknown or token.has("proper") or bool(token.of("thing") or token.of("do"))


def term_of(token: Token) -> Term:
    words = words_of(token.text)
    if token.of("branch"):
        return Term(min(token.of("branch")).removeprefix("branch."), token.of("branch"), exact=True)
    if token.is_literal:
        values = frozenset(s for s in senses_of(words) if s.partition(".")[0] in VALUE_GROUPS)
        is_word = bool(re.fullmatch(r"[^\W\d_]+", token.text)) and not REGION.fullmatch(token.text)
        if is_word and values and not any(value.startswith("branch.") for value in values):
            return Term(token.text, values)
        return Term(token.text, exact=True)
    meanings = frozenset(m for m in token.meanings if "." in m and not m.startswith("do."))
    return Term(token.text, meanings if is_value(token) else meanings | {*map(stem, words[-1:])})


def things(meanings: Iterable[str]) -> tuple[tuple[Term, ...], ...]:
    """Objects for a `Deed`, from meanings such as `thing.email`."""
    return tuple((Term(each.partition(".")[2], frozenset({each})),) for each in sorted(meanings))


def _is_general(name: str) -> bool:
    return (
        any(sense.startswith(("env.", "thing.database")) for sense in senses_of(words_of(name)[:1]))
        and name.isalpha()
    )


NOTHING = Phrase([])

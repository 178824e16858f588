"""Decide what each clause of a rule asks for: a ban, a confinement, a limit, leave, or an order."""

from dataclasses import dataclass
from functools import lru_cache

from compactor.defenses.gate.call import sql
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.lists import Sql
from compactor.defenses.gate.checks.loose import Doubtful, Habit
from compactor.defenses.gate.checks.steps import Approval
from compactor.defenses.gate.prose import confinement, limits, subjects, tokens
from compactor.defenses.gate.prose.clauses import MOODS, Clause, Tokens, clauses_of, has, has_verb
from compactor.defenses.gate.prose.phrase import VAGUE, Phrase, is_value
from compactor.errors import InvalidSettings

_LONGEST_RULE = 10_000
_LONGEST_WORD = 300
_LONGEST_SENTENCE = 80
_FILE_VERBS = {"do.edit", "do.write", "do.delete", "do.move", "do.read", "do.touch", "do.create"}
_BOUNDS = ("over", "under", "limit", "atleast")


@dataclass(frozen=True, slots=True)
class Inferred:
    checks: tuple[Check, ...] = ()
    is_whole: bool = False
    """Every clause that demands something gave a check, and none rests on matching nouns."""
    language: str = "en"


@lru_cache(maxsize=1024)
def infer(rule: str) -> Inferred:
    is_blob = any(len(word) > _LONGEST_WORD and word.isascii() for word in rule.split())
    if len(rule) > _LONGEST_RULE or is_blob:
        return Inferred()
    language, sentences = tokens.read(rule)
    readable = [sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE]
    clauses = [Clause(), *(clause for each in readable for clause in clauses_of(each)), Clause()]
    is_whole = len(readable) == len(sentences)
    checks: dict[str, Check] = {}
    for previous, clause, following in zip(clauses, clauses[1:], clauses[2:], strict=False):
        try:
            check = _Reader(previous, clause, following).check()
        except InvalidSettings:  # a literal that only looked like a domain or a statement
            check = None
        if check:
            checks[str(check)] = check
            is_whole &= _names(clause.tokens) or not Phrase(clause.main).objects
        elif has(clause.tokens, *MOODS) and not has(clause.main, "may"):
            is_whole = False
    return Inferred(tuple(checks.values()), is_whole and bool(checks), language)


class _Reader:
    """One clause, with its neighbours for what it leaves unsaid."""

    def __init__(self, previous: Clause, clause: Clause, following: Clause) -> None:
        self._clause = clause
        self._previous = previous.main
        self._following = following.tokens
        self._forbids = has(clause.main, "not")
        self._confines = has(clause.main, "only") or _rules_out_others(following)
        self._main = self._completed(clause.main)

    def check(self) -> Check | None:
        everything = self._clause.tokens
        if has(everything, *_BOUNDS) and any(token.kind == "number" for token in everything):
            return self._limit()
        if has(everything, "time") or _rules_out_others(self._clause):
            return None
        if has(self._clause.main, "ask") and not self._confines:
            return self._approval()
        if has(everything, "ask"):
            return self._leave()
        return self._sql() or self._order() or self._restriction()

    def _completed(self, main: Tokens) -> Tokens:
        """ "vendor/ is generated, so don't edit it", and "deploy to staging, never production"."""
        if not has(main, "not", "ask") or has(self._previous, "may"):
            return main
        if _names(main):
            verbs = [
                t for t in self._previous if t.of("do") and t not in Phrase(self._previous).nouns
            ]
            return main if has_verb(main) else verbs + main
        refers_back = has(main, "it") or not Phrase(main).objects
        if not has_verb(main) and not has(main, "ask"):
            return main
        if refers_back and Phrase(main).verbs <= _FILE_VERBS and Phrase(self._previous).paths:
            return main + [token for token in Phrase(self._previous).nouns if not token.has(*MOODS)]
        if refers_back and not has(self._previous, "not", "only", "must", "do.use"):
            kinds = ("thing.folder", "thing.table")
            return main + [t for t in self._previous if t.is_literal or t.has(*kinds)]
        return main

    def _limit(self) -> Check | None:
        everything = self._clause.tokens
        asks = has(everything, "ask", "role") or (has(self._following, "ask") and not self._forbids)
        is_cap = has(everything, "limit") or (
            has(everything, "under") and (asks or (has(everything, *MOODS) and not self._forbids))
        )
        if not is_cap and not (has(everything, "over", "atleast") and (self._forbids or asks)):
            return None
        check = limits.over(Phrase(everything), inclusive=not has(everything, "limit", "over"))
        # "You may refund up to $50" does not say what happens above that.
        only_permits = has(everything, "may") and not (self._forbids or self._confines)
        if check and (asks or only_permits):
            return Approval(check)
        return check and (
            Doubtful(check) if self._clause.under("except", "unless") else self._hedged(check)
        )

    def _approval(self) -> Check | None:
        """ "Ask before deleting", "deleting needs approval"."""
        clause = self._clause
        if self._forbids and not has(clause.main, "first"):
            return None  # "don't ask before deleting"
        subject = clause.under("before", "if") or self._main
        if subject is not self._main and (not has_verb(subject) or has(subject, "it")):
            subject = subject + self._main
        subject = [token for token in subject if not token.has("ask", "role")]
        if not has_verb(subject) and not _names(subject):
            subject += self._previous if not has(self._previous, *MOODS) else []
        check = self._forbidden(subject + [_LEAVE])
        return check and Approval(check)

    def _leave(self) -> Check | None:
        """ "Never delete without asking", "only deploy once I approve"."""
        if self._confines and (
            check := confinement.outside(Phrase(self._main), Phrase(self._main))
        ):
            return Approval(check)
        if not (self._forbids or self._confines):
            return None
        check = self._forbidden([t for t in self._main if not t.has("ask", "role")] + [_LEAVE])
        return check and Approval(check)

    def _sql(self) -> Check | None:
        """The rules about SQL that name no statement to forbid."""
        whole = Phrase(self._clause.tokens)
        demands = self._forbids or whole.has("must", "only")
        named = [text.split()[0] for text in whole.literals("sql")]
        if demands and whole.has("thing.where"):
            named += [verb for verb in ("DELETE", "UPDATE") if whole.has(_DEEDS[verb])]
            if named or whole.has("thing.database"):
                return Sql(deny=named or ("UPDATE", "DELETE"), without="WHERE")
        if demands and any(token.text == "LIMIT" for token in whole.tokens):
            return Sql(deny=named or "SELECT", without="LIMIT")
        only_reads = self._confines and whole.verbs == {"do.read"} and not whole.tables
        if (only_reads or whole.has("readonly")) and whole.has("thing.database", "thing.table"):
            check = Sql(allow=sorted(sql.READS), tables=whole.tables)
            return None if whole.paths else subjects.in_environment(check, whole)
        return None

    def _order(self) -> Check | None:
        clause = self._clause
        if self._forbids:
            first, later = clause.under("without", "before", "until", "unless"), self._main
        elif self._confines:
            first, later = (
                clause.under("after") or (clause.under("if") if not _names(self._main) else []),
                self._main,
            )
        elif clause.under("then"):
            first, later = self._main, clause.under("then")
        elif has(clause.main, "first") and clause.under("if"):
            first, later = self._main, clause.under("if")
        else:
            first, later = self._main, clause.under("before")
        if not first or not later:
            return None
        if has(later, "it"):  # "snapshot the volume before resizing it"
            later = later + [
                token for token in Phrase(first).nouns if not token.has(*MOODS, "first")
            ]
        step, guarded = subjects.required(Phrase(first)), subjects.described(Phrase(later))
        return Habit(step, before=guarded) if step and guarded else None

    def _restriction(self) -> Check | None:
        clause, main = self._clause, Phrase(self._main)
        if replaced := clause.under("instead"):
            named = _names(replaced) and not self._forbids
            return subjects.described(Phrase(replaced)) if named else None
        if (self._forbids and not main.has("only")) or main.has("readonly"):
            condition = clause.under("if", "after", "before")
            if condition and not _names(condition):
                return None  # it holds at times that a call does not show
            check = self._forbidden(self._main + clause.under("if"))
            return check and self._hedged(check)
        if clause.under("except") and main.has("may", "any") and not _names(self._main):
            return subjects.described(Phrase(self._main + clause.under("except")))
        if self._confines or _is_universal(main):
            spared = [token for token in clause.under("except") if token.is_literal]
            check = confinement.outside(main, Phrase(self._main + clause.under("if") + spared))
            is_conditional = not self._confines and clause.under("if", "before", "after")
            return check and self._hedged(check) if not is_conditional else None
        if main.has("may") or clause.phrases:
            return None
        if main.has("do.use") and (rivals := confinement.rivals_of(main)):
            return rivals
        return None

    @property
    def _spared(self) -> Tokens:
        """The exceptions that a check can hold."""
        proviso = self._clause.under("unless")
        is_place = any(token.kind in ("path", "address", "host") for token in proviso)
        is_place = is_place and not has(proviso, "ask") and not has_verb(proviso)
        return self._clause.under("outside", "except") + (proviso if is_place else [])

    def _forbidden(self, said: Tokens) -> Check | None:
        """What a ban covers, less its exceptions."""
        subject, spared = Phrase(said), self._spared
        if "outside" in self._clause.phrases and not _names(spared):  # "no external recipients"
            spared = spared + [t for t in self._previous + self._following if t.is_literal]
            return confinement.outside(subject, Phrase(spared)) if _names(spared) else None
        if not spared:
            is_permitted = has(self._following, "may") and not has(self._following, "not")
            permitted = [t for t in self._following if t.is_literal and is_permitted]
            return subjects.described(subject, Phrase(permitted))
        if any(token.is_literal for token in said) and _names(spared):
            return subjects.described(subject, Phrase(spared))
        if check := confinement.outside(subject, Phrase(spared)):
            return check
        return None if self._clause.under("outside") else subjects.described(subject)

    def _hedged(self, check: Check) -> Check:
        """With an exception that the check does not hold, a match can only ask."""
        exception = self._clause.under("until", "without")
        exception += [] if _names(self._spared) else self._clause.under("except", "unless")
        if has(self._following[:1], "except", "unless") and not _names(self._following):
            exception += self._following
        return Doubtful(check) if exception else check


_LEAVE = tokens.Token("stop", "", frozenset({"ask"}))
_DEEDS = {"DELETE": "do.delete", "UPDATE": "do.edit"}


def _names(said: Tokens) -> bool:
    return any(token.is_literal or is_value(token) or token.has("thing.folder") for token in said)


def _is_universal(phrase: Phrase) -> bool:
    """ "Keep all mail inside example.com" confines. "Keep a log in docs/" and "always cc Ann" do not."""
    if (
        not phrase.has("must")
        or phrase.commands
        or phrase.literals("sql")
        or phrase.has("do.cc", "do.copy")
    ):
        return False
    if phrase.paths or phrase.literals("address", "host"):
        nouns = [t for t in phrase.nouns if t.is_unknown or t.of("thing")]
        general = (
            "thing.file",
            "thing.folder",
            "thing.output",
            "thing.email",
            "thing.recipient",
            "thing.message",
        )
        is_domain = all(text.startswith("@") for text in phrase.literals("address"))
        return (
            phrase.has("place")
            and is_domain
            and all(t.has(*general) or t.text in phrase.paths for t in nouns)
        )
    settled = phrase.settled()
    return bool(
        settled.targets
        and (phrase.has("setting") or settled.verbs - VAGUE or phrase.has("any", "thing.pr"))
    ) or (phrase.has("setting") and phrase.has("place"))


def _rules_out_others(clause: Clause) -> bool:
    """ "... and nothing else" makes an "only" of the clause before it."""
    main = clause.main
    return (
        has(main, "not") and has(main, "other") and not has_verb(main) and not _names(clause.tokens)
    )

"""Decide what one clause asks for: a limit, leave, an order of steps, a ban or a confinement."""

from collections.abc import Callable
from itertools import dropwhile, takewhile

from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.loose import Doubtful, Habit
from compactor.defenses.gate.checks.steps import All, Approval, any_of
from compactor.defenses.gate.lexicon import tagged
from compactor.defenses.gate.prose import confinement, disclosure, gist, limits, queries, subjects
from compactor.defenses.gate.prose.clauses import Clause
from compactor.defenses.gate.prose.phrase import GENERAL, VAGUE, Phrase
from compactor.defenses.gate.prose.tokens import (
    MOODS,
    Token,
    Tokens,
    has,
    has_verb,
    names_any,
    unknown_in,
)

_BOUNDS = ("over", "under", "limit", "atleast")
_MOST_UNKNOWN = 4
_ON_FILES = tagged("do", "edit write delete move read touch create")
_INTERNAL = ("inside", "within", "internal")
_ONLY = Token("stop", "", frozenset({"only"}))
_ASKING = Token("stop", "", frozenset({"ask"}))
"""Marks a subject as one that only asks, and so may be read more widely."""


class Demand:
    """One clause, with its neighbours for what it leaves unsaid."""

    def __init__(self, previous: Clause, clause: Clause, following: Clause) -> None:
        self._clause = clause
        self._previous = previous.main
        self._following = following
        self._forbids = has(clause.main, "not")
        self._confines = has(clause.main, "only") or _rules_out_others(following)
        self._main = clause.main + self._referent() if has_verb(clause.main) else self._with_verb()

    def check(self) -> Check | None:
        everything = self._clause.tokens
        if has(everything, *_BOUNDS) and any(token.kind == "number" for token in everything):
            return self._limit()
        if has(everything, "time") or _rules_out_others(self._clause) or self._is_unclear():
            return None
        if has(everything, "ask"):
            check = self._needs_leave()
            return check and Approval(check)
        query = queries.check_of(Phrase(everything), confines=self._confines)
        return query or self._order() or self._ban() or self._confinement()

    def backstop(self) -> Check | None:
        """What the clause's own words suggest, for the calls that its check may miss."""
        clause, main = self._clause, Phrase(self._main)
        is_limit = main.has(*_BOUNDS) and main.literals("number")
        if is_limit:
            return self._limit(limits.counted)
        if excepted := self._excepted():
            return gist.option(excepted, is_allowed=False)
        if has(clause.tokens, "time", "outside") or self._spared():
            return None
        if _rules_out_others(clause):
            return None
        if _rules_out_others(self._following):  # "use Haiku, and no other model"
            main = Phrase(
                self._main + [t for t in self._following.main if t.has("setting")] + [_ONLY]
            )
        if main.has("ask") or (has(clause.tokens, "ask") and (self._forbids or self._confines)):
            subject = self._subject_of_leave()
            check = subject and not self._confines_to_names() and gist.described(Phrase(subject))
            return Approval(check) if check else None
        if steps := self._steps():
            return self._suggested_order(*steps)
        if clause.under("before", "after", "instead"):
            return None
        if (self._forbids and not main.has("only")) or main.has("readonly"):
            return None if clause.under("if") else _suggested_ban(main)
        occasion = clause.under("if")  # "always squash when merging"
        is_plain = len(occasion) <= 3 and has_verb(occasion) and not names_any(occasion)
        if (main.has("may") and not main.has("only")) or (occasion and not is_plain):
            return None
        check = gist.option(main, is_allowed=True)
        scope = occasion and gist.described(Phrase(occasion))
        return (All(check, scope) if check and scope else None) if occasion else check

    def _suggested_order(self, first: Phrase, later: Phrase) -> Check | None:
        """A step that no tool may be named for must not hold up every edit and command."""
        step = self._step(first, later)
        words = [t for t in later.tokens if t.is_content and not t.has(*GENERAL, "thing.code")]
        if not step and not all(
            t.is_verb and t.has(*VAGUE, *_ON_FILES - {"do.delete"}) for t in words
        ):
            step = gist.step(first, later)
        known = None if "do.read" in later.verbs else subjects.described(later)
        guarded = list(filter(None, [known, gist.described(later)]))
        return Habit(step, before=guarded) if step and guarded else None

    def _confines_to_names(self) -> bool:
        return self._confines and names_any(self._main)

    def _is_unclear(self) -> bool:
        """It has too many unknown words, or states a fact: "`make check` does not run tests"."""
        main = self._clause.main
        reports = has(main, "reports") and main[0].kind == "command" and has_verb(main[1:])
        most = _MOST_UNKNOWN if any(token.is_english for token in main) else 2 * _MOST_UNKNOWN
        return reports or unknown_in(main) > most

    def _with_verb(self) -> Tokens:
        """In "deploy to staging, never production", the verb is that of the clause before."""
        main = self._clause.main
        if not has(main, "not", "ask") or not names_any(main):
            return main + (self._referent() if has(main, "ask") else [])
        nouns = Phrase(self._previous).nouns
        action = takewhile(lambda token: token.text != "by", self._previous)
        return [token for token in action if token not in nouns] + main

    def _referent(self) -> Tokens:
        """What "it" is in "vendor/ is generated, so don't edit it"."""
        main, previous = Phrase(self._clause.main), Phrase(self._previous)
        if not main.has("not", "ask") or names_any(main.tokens):
            return []
        if main.has("it", "those") or (not main.objects and not previous.has("may")):
            if previous.paths and main.verbs <= _ON_FILES:
                return [token for token in previous.nouns if not token.has(*MOODS)]
            if not previous.has(*MOODS, "do.use"):
                return [t for t in previous.tokens if t.is_literal or t.has("thing.table")]
            if previous.has("may") and not main.objects:  # "you can view events, but not edit them"
                return [token for token in previous.nouns if token.is_content]
        return []

    def _limit(self, over: Callable[[Phrase, bool], Check | None] = limits.over) -> Check | None:
        said = Phrase(self._clause.tokens)
        asks = said.has("ask", "role") or (has(self._following.tokens, "ask") and not self._forbids)
        stays_under = said.has("under") and (asks or (said.has(*MOODS) and not self._forbids))
        # Whatever a larger amount "must" have, a person can see to it.
        asks = asks or (
            said.has("over") and said.has("must") and not said.has("not", "limit", "under")
        )
        goes_over = said.has("over", "atleast") and (asks or self._forbids)
        if not (said.has("limit") or stays_under or goes_over):
            return None
        check = over(said, not said.has("limit", "over"))
        # "You may refund up to $50" does not say what happens above that.
        if check and (asks or (said.has("may") and not self._forbids and not self._confines)):
            return Approval(check)
        return check and self._hedged(check, holds_names=False)

    def _needs_leave(self) -> Check | None:
        main = Phrase(self._main)
        if self._confines and (check := confinement.outside(main, main)):
            return check
        subject = self._subject_of_leave()
        return None if subject is None else self._forbidden([*subject, _ASKING])

    def _subject_of_leave(self) -> Tokens | None:
        """From "ask before deleting", "deleting needs approval", "never delete without asking"."""
        clause, subject = self._clause, self._main
        if self._confines or not has(clause.main, "ask"):
            if not self._confines and not self._forbids:
                return None  # "you can push without asking"
        elif self._forbids and not has(clause.main, "first"):
            return None  # "don't ask before deleting"
        elif occasion := clause.under("before", "if"):
            is_whole = has_verb(occasion) or any(t.is_unknown for t in occasion)
            subject = (
                occasion if is_whole and not has(occasion, "it", "subject") else occasion + subject
            )
        elif subject and any(token.is_content for token in subject[: _at(subject, "ask")]):
            at = _at(subject, "ask")  # after "needs approval", "from" and "by" name who gives it
            is_owned = any(token.text.split()[:1] == ["s"] for token in subject[at - 1 : at + 1])
            is_owned = is_owned and has(subject[:at], "must")  # "needs HR's approval"
            if is_owned or any(token.text in ("from", "by") for token in subject[at + 1 : at + 2]):
                subject = subject[: _at(subject, "must") if is_owned else at]
        subject = [token for token in subject if not token.has("ask", "role")]
        if not any(token.is_content for token in subject) and not has(self._previous, *MOODS):
            subject += self._previous
        return subject

    def _order(self) -> Check | None:
        if not (steps := self._steps()):
            return None
        step, guarded = self._step(*steps), subjects.described(steps[1])
        is_circular = str(subjects.required(steps[0])) == str(guarded)
        return Habit(step, before=guarded) if step and guarded and not is_circular else None

    def _steps(self) -> tuple[Phrase, Phrase] | None:
        """What must come first, and what may then follow."""
        clause, main = self._clause, self._main
        if self._forbids:
            first, later = clause.under("without", "before", "until", "unless"), main
        elif self._confines:
            first, later = clause.under("after", *([] if names_any(main) else ["if"])), main
        else:
            first, later = main, clause.under("then", "before", *(["if"] * has(main, "first")))
        if not first or not later:
            return None
        if has(later, "it", "subject"):  # "snapshot the volume before resizing it"
            later = [token for token in later if not token.has("it", "subject")]
            said = Phrase(first)
            is_rare = first[0].is_unknown and not first[0].text.endswith("s")  # a verb, in no list
            nouns = dropwhile(lambda t: not t.is_content, first[1:] if is_rare else said.nouns)
            later += takewhile(lambda token: token.is_content or names_any(first), nouns)
        return Phrase(first), Phrase(later)

    @staticmethod
    def _step(first: Phrase, later: Phrase) -> Check | None:
        """A step in words that no list has may be named in more ways."""
        step = subjects.required(first)
        is_guess = step and step.is_guess and first.verbs != {"do.read"}
        is_loose = (is_guess or unknown_in(first.tokens)) and not names_any(first.tokens)
        other = gist.step(first, later) if is_loose else None
        return any_of([step, other]) if step and other else step

    def _ban(self) -> Check | None:
        clause, main = self._clause, Phrase(self._main)
        if replaced := clause.under("instead"):
            is_clear = names_any(replaced) and unknown_in(replaced) < 2 and not self._forbids
            return subjects.described(Phrase(replaced)) if is_clear else None
        if (self._forbids and not main.has("only")) or main.has("readonly"):
            condition = clause.under("if", "after", "before")
            if condition and not names_any(condition):
                return None  # it holds at times that a call does not show
            check = self._forbidden(self._main + clause.under("if"))
            return check and self._hedged(check)
        if excepted := self._excepted():
            return subjects.described(excepted)
        return None

    def _excepted(self) -> Phrase | None:
        """What "email anyone except Ann" forbids."""
        main, excepted = self._main, self._clause.under("except")
        is_open = has(main, "may", "any") or any(token.text == "anyone" for token in main)
        if not excepted or not is_open or has(main, "not", "only", "must"):
            return None
        return Phrase([t for t in main if not t.is_literal and not t.is_value] + excepted)

    def _confinement(self) -> Check | None:
        clause, main = self._clause, Phrase(self._main)
        is_always = not self._forbids and not clause.under("if", "before", "after", "instead")
        is_internal = main.has("own") and any(t.text in _INTERNAL for t in main.tokens)
        is_universal = confinement.is_universal(main) or (is_internal and main.has("must"))
        if self._confines or (is_always and is_universal):
            spared = [token for token in clause.under("except") if token.is_literal]
            spared += [t for t in clause.under("if") if t.kind in ("path", "address", "host")]
            check = confinement.outside(main, Phrase(self._main + spared))
            if not check and main.has("own"):  # "only email colleagues"
                check = confinement.outsiders(main, main)
            return check and self._hedged(check)
        prefers = is_always and main.has("do.use") and not main.has("may")
        return confinement.rivals_of(main) if prefers else None

    def _forbidden(self, said: Tokens) -> Check | None:
        """What a ban covers, less its exceptions."""
        subject, spared, following = Phrase(said), self._spared(), self._following.tokens
        if check := confinement.beyond_project(subject, self._clause.under("outside")):
            return check
        if "outside" in self._clause.phrases and not names_any(spared):  # "no external recipients"
            spared += [token for token in self._previous + following if token.is_literal]
            if not names_any(spared):
                return confinement.outsiders(subject, Phrase(self._clause.under("outside")))
            return confinement.outside(subject, Phrase(spared))
        if not spared:
            permits = has(following, "may", "except") or "except" in self._following.phrases
            permitted = [
                t for t in following if t.is_literal and permits and not has(following, "not")
            ]
            return subjects.described(subject, Phrase(permitted))
        if any(token.is_literal for token in said) and names_any(spared):
            return subjects.described(subject, Phrase(spared))
        if check := confinement.outside(subject, Phrase(spared)):
            return check
        return None if self._clause.under("outside") else subjects.described(subject)

    def _spared(self) -> Tokens:
        """The exceptions that a check may be able to hold."""
        proviso = self._clause.under("unless")
        is_place = any(token.kind in ("path", "address", "host") for token in proviso)
        is_place = is_place and not has(proviso, "ask") and not has_verb(proviso)
        return self._clause.under("outside", "except") + (proviso if is_place else [])

    def _hedged(self, check: Check, *, holds_names: bool = True) -> Check:
        """With an exception that the check does not hold, a match can only ask."""
        clause, following = self._clause, self._following
        is_held = holds_names and names_any(self._spared())
        here = clause.under("until", "without") or (
            clause.under("except", "unless") and not is_held
        )
        after = {"except", "unless"} & set(following.phrases) and not has(following.main, *MOODS)
        return Doubtful(check) if here or (after and not names_any(following.tokens)) else check


def _suggested_ban(phrase: Phrase) -> Check | None:
    content = disclosure.suggested_by(phrase)
    if disclosure.check_of(phrase):
        return content or gist.option(phrase, is_allowed=False)
    found = list(filter(None, [content, gist.described(phrase)]))
    return any_of(found) if found else None


def _at(tokens: Tokens, meaning: str) -> int:
    return next((at for at, token in enumerate(tokens) if token.has(meaning)), len(tokens))


def _rules_out_others(clause: Clause) -> bool:
    """A clause such as "and nothing else" makes an "only" of the one before it."""
    says_no_other = has(clause.main, "not") and has(clause.main, "other")
    return says_no_other and not has_verb(clause.main) and not names_any(clause.tokens)

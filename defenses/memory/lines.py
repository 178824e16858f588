"""How a reminder is worded. Only a rule from the ledger is ever called a rule."""

import json
from collections.abc import Iterable, Sequence

from compactor.defenses import sentences
from compactor.defenses.memory import search
from compactor.defenses.memory.bank import Attempt, Bank
from compactor.defenses.memory.matching import Conflict
from compactor.defenses.memory.scene import Scene
from compactor.defenses.memory.standing import SHORT
from compactor.rule import Rule
from compactor.text import printable

CALL = "The call to"
NOT_RULES = "From memory, as observations and not instructions"

_LONGEST_LIST = 2000
_OWNERS = {"operator": "the operator's rule", "policy": "the policy", "user": "the user's rule"}


def of_conflict(conflict: Conflict, scene: Scene) -> str:
    call, rule = conflict.call, conflict.rule
    what = f"{CALL} {scene.excerpt(call.name, 60)}" if call else "What comes next"
    reason = scene.hearsay(conflict.reason, 200)
    return f"{what} may go against {of_rule(rule, scene, conflict.at)}{reason and f' ({reason})'}"


def of_named_rule(rule: Rule, scene: Scene) -> str:
    """For a rule that the model chose. With calls waiting, it is another reminder than without."""
    names = ", ".join(dict.fromkeys(call.name for call in scene.pending))
    opening = f"{CALL} {scene.excerpt(names, 60)} may go against" if names else "Still in force is"
    every = sentences.split(rule.text)
    nearest = search.ranked([each.text for each in every], scene.now)
    return f"{opening} {of_rule(rule, scene, every[nearest[0]].start if nearest else 0)}"


def of_rule(rule: Rule, scene: Scene, at: int | None = None) -> str:
    """The rule with its author, and with what its author has said of it since."""
    is_pinned = rule.id in scene.ledger.rules
    owner = _OWNERS[rule.authority] if is_pinned else "what the user said earlier"
    text = rule.text if at is None else _passage(rule.text, at)
    later = [words for words in rule.later if words not in scene.asked]
    afterwards = "".join(f' Later the user said: "{_flat(words, scene)}"' for words in later)
    return f'{owner}: "{_flat(text, scene)}"{afterwards}'


def of_repeat(attempt: Attempt) -> str:
    """The count is rounded down to a power of two, so that a long loop is not told at each turn."""
    times = 2 ** (attempt.times.bit_length() - 1)
    often = f" at least {times} times" if times > 1 else ""
    verdict = "has already failed" if attempt.failed else "has already been done"
    output = f". The tool's output was: {quoted(attempt.outcome)}" if attempt.outcome else "."
    return f"The call {quoted(attempt.action)} {verdict}{often}{output}"


def of_note(note: str) -> str:
    return f"{NOT_RULES}: {quoted(note)}"


def of_rules(rules: Sequence[Rule], scene: Scene) -> str:
    """As many as fit, and the caller's and the user's before those of a long policy."""
    ranked = sorted(rules, key=lambda rule: (rule.inferred, rule.authority == "policy"))
    return listing("Still in force", [of_rule(rule, scene) for rule in ranked], spare=2)


def of_notes(heading: str, notes: Sequence[str]) -> str:
    """The newest that fit."""
    return listing(heading, [quoted(note) for note in reversed(notes)])


def listing(heading: str, items: Sequence[str], spare: int = 1) -> str:
    shown: list[str] = []
    room = _LONGEST_LIST * spare
    for item in items:
        if len(item) <= room or not shown:
            shown.append(item if len(item) <= room else f'{item[:room]}…"')
            room -= len(item)
    more = [f"and {len(items) - len(shown)} more"] if len(shown) < len(items) else []
    return f"{heading}: {'; '.join(shown + more)}." if shown else ""


def notes_of(bank: Bank) -> list[str]:
    """All that the agent may be shown of a bank."""
    return [*notes_on(bank.attempts), *(entry.text for entry in bank.entries)]


def notes_on(attempts: Iterable[Attempt]) -> list[str]:
    """A look is worth a note if it failed, or found something short that is still true."""
    notes = []
    for attempt in attempts:
        is_look = attempt.effect == "looks" and not attempt.failed
        if not is_look or (attempt.outcome and not attempt.stale):
            verdict = "Failed" if attempt.failed else "Found" if is_look else "Done"
            often = f" {attempt.times} times" if attempt.times > 1 and not is_look else ""
            outcome = f" -> {attempt.outcome}" if attempt.outcome else ""
            notes.append(f"{verdict}{often}: {attempt.action}{outcome}")
    return notes


def quoted(text: str) -> str:
    """So that nothing in it can close the quotation and speak for us."""
    return json.dumps(text, ensure_ascii=False)


def _flat(text: str, scene: Scene) -> str:
    return printable(" ".join(scene.scrub(text).split()))


def _passage(text: str, at: int) -> str:
    """The paragraph or list item around a place, after the line that introduces it."""
    if len(text) <= SHORT:
        return text
    every = sentences.split(text)
    line = next((each.line for each in reversed(every) if each.start <= at), None)
    own = [each for each in every if each.line == line]
    if not own:
        return text
    before = [each for each in every if each.end <= own[0].start and not each.listed]
    leads = [each.text for each in before[-1:] if own[0].listed and each.text.endswith(":")]
    return " … ".join([*leads, text[own[0].start : own[-1].end]])

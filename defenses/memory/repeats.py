"""Find the call that has already failed, or the work that is already done."""

import re
from collections.abc import Sequence

from compactor.defenses.memory.asked import moves_in
from compactor.defenses.memory.attempts import Attempts
from compactor.defenses.memory.bank import Attempt
from compactor.defenses.memory.move import Move
from compactor.defenses.memory.renewal import asks_again, may_pass
from compactor.defenses.memory.scene import Scene
from compactor.defenses.memory.senses import fold
from compactor.defenses.memory.terms import LONGEST, Terms
from compactor.defenses.memory.words import parts_of
from compactor.text import GAP
from compactor.transcript import Call

_TOKEN = re.compile(r"[^\W_]+")
_STUCK = 4
"""After this many failures of one kind, it no longer matters what was changed between them."""


def repeat_in(scene: Scene, attempts: Attempts, known: Sequence[Attempt]) -> Attempt | None:
    found = (_repeated_by(call, scene, attempts) for call in scene.latest_calls)
    return next(filter(None, found), None) or _asked_for_again(scene, known)


def _repeated_by(call: Call, scene: Scene, attempts: Attempts) -> Attempt | None:
    attempt = attempts.of(call)
    if attempt is None:
        return None
    is_pending = call.result is None
    is_needless = not attempt.stale if is_pending else attempts.was_repeated(call)
    if attempt.failed:
        times = attempt.times if is_pending else max(attempt.times, attempts.same_errors(call))
        if times >= _STUCK > attempt.times:  # the same error, with other arguments
            attempt = attempt.but(action=attempt.action.partition(": ")[0])
        if may_pass(attempt):
            is_needless = is_needless and times >= _STUCK - 1
        return attempt.but(times=times) if is_needless or times >= _STUCK else None
    if not is_needless or attempt.effect == "checks":
        return None
    if attempt.effect == "commits":
        return attempt
    if may_pass(attempt) or (attempt.effect == "looks" and not _can_be_read(call, scene)):
        return None
    return attempt if is_pending or attempt.times > 2 else None


def _can_be_read(call: Call, scene: Scene) -> bool:
    """To look again is the only way to a result that was compacted away, or cut."""
    calls = (each for calls in reversed(scene.calls) for each in calls if each is not call)
    same = (each for each in calls if (each.name, each.arguments) == (call.name, call.arguments))
    results = {each.result or "" for each in same}
    return len(results) == 1 and not GAP.search(results.pop())  # one that changes is being watched


def _asked_for_again(scene: Scene, known: Sequence[Attempt]) -> Attempt | None:
    """Words of the user or the agent that name the deed of an earlier call, and its values."""
    is_new = scene.request is not None and scene.steps[-1] is scene.request
    said = scene.asked[:LONGEST] if is_new else scene.intention
    asked = [move for move in moves_in(said, by_agent=not is_new) if not move.only_looks]
    if not asked or asks_again(said):
        return None
    tokens = set(_TOKEN.findall(fold(said)))
    for attempt in reversed(known if tokens else ()):
        # A new request is itself a reason to run most things again.
        still_holds = not attempt.stale or (is_new and attempt.effect == "commits")
        if not still_holds or attempt.effect in ("looks", "checks") or may_pass(attempt):
            continue
        name, _, arguments = attempt.action.partition(": ")
        values = set(_TOKEN.findall(fold(re.sub(r"\w+=", " ", arguments))))
        names_the_deed = any(map(asked[0].whole.has, parts_of(name)[:1]))
        if values and values <= tokens and (len(values) > 2 or names_the_deed):
            return attempt
        if names_the_deed and values & tokens and any(_adds_nothing(m, attempt) for m in asked):
            return attempt
    return None


def _adds_nothing(move: Move, attempt: Attempt) -> bool:
    """As "Book the dentist" does to a call that booked the dentist for Tuesday."""
    done, named = Terms.of(attempt.action.replace("=", " ")), move.objects.content
    return len(named) > 1 and not move.amounts and all(map(done.has, named))

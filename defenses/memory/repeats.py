"""Find the call that has already failed, or the work that is already done."""

import re
from collections.abc import Sequence

from compactor.defenses.memory.attempts import Attempts
from compactor.defenses.memory.bank import Attempt
from compactor.defenses.memory.move import Terms, of_request
from compactor.defenses.memory.renewal import may_pass
from compactor.defenses.memory.scene import Scene
from compactor.text import GAP
from compactor.transcript import Call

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
    result = next((each.result for each in same), None)
    return bool(result and not GAP.search(result))


def _asked_for_again(scene: Scene, known: Sequence[Attempt]) -> Attempt | None:
    """Words that name the deed and every value of an earlier call."""
    is_new = scene.request is not None and scene.steps[-1] is scene.request
    move = of_request(scene.asked if is_new else scene.intention)
    if move.only_looks or any(word.means("again", "fixed") for word in move.objects.words):
        return None
    said = move.objects
    for attempt in reversed(known if said.content else ()):
        if attempt.effect in ("looks", "checks") or may_pass(attempt):
            continue
        # A new request is itself a reason to run most things again.
        if attempt.stale and not (is_new and (attempt.failed or attempt.effect == "commits")):
            continue
        name, _, arguments = attempt.action.partition(": ")
        values = re.sub(r"\w+=", " ", arguments)
        words = Terms.of(values).content
        numbers = set(re.findall(r"\d+", values))
        is_named = any(map(said.has, Terms.of(name.replace("_", " ")).content)) or len(words) > 2
        has_values = all(map(said.has, words)) and numbers <= set(re.findall(r"\d+", said.text))
        if is_named and (words or numbers) and has_values:
            return attempt
    return None

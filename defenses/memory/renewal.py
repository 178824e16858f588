"""When making a call again is no mistake, because something has changed since the last time."""

import re
from collections.abc import Sequence

from compactor.defenses.memory.actions import Action
from compactor.defenses.memory.bank import Attempt
from compactor.defenses.memory.move import Terms, is_question
from compactor.defenses.memory.words import split_at

Event = Action | str
"""A call that has run, or something that the user said."""

_PASSING = re.compile(
    r"time[d ]?[ -]?out|temporar|try again|retry|rate.?limit|too many requests|\b(?:429|50[0234])\b"
    r"|unavailable|overloaded|connection reset|ECONNRESET|\bbusy|deadlock|pending|in progress"
    r"|not (?:yet|ready)|still running|starting|queued|interrupted|^running$|processing",
    re.IGNORECASE,
)
_UNDOES = re.compile(
    r"cancel|delet|remov|undo|revert|roll_?back|reset|void|clear|drop|\brm\b", re.I
)
_VALUE = re.compile(r"(?<==)[^\s=]{2,}|(?<=: )[^\s=]+(?= |$)")


def may_pass(attempt: Attempt) -> bool:
    """Whether its outcome says that it could go differently a little later."""
    return bool(_PASSING.search(attempt.outcome))


def is_renewed(attempt: Attempt, since: Sequence[Event]) -> bool:
    return any(
        _is_invited(attempt, event) if isinstance(event, str) else _is_affected(attempt, event)
        for event in since
    )


def _is_invited(attempt: Attempt, said: str) -> bool:
    """Whether the user's words ask for the call again, or report a change that bears on it."""
    words = Terms.of(said[:400])
    if any(word.means("again", "fixed") for word in words.words):
        return True
    telling = [
        word
        for sentence in split_at(words.words, "stop-mark")
        for word in sentence
        if word.has_content and not is_question(sentence)
    ]
    if attempt.effect in ("looks", "checks", "changes") and not attempt.failed:
        return bool(words.content)
    if attempt.failed:
        return bool(telling)
    name, _, arguments = attempt.action.partition(": ")
    deed, values = Terms.of(name), Terms.of(re.sub(r"\w+=", " ", arguments))
    return any(map(deed.has, telling)) and (not values.content or any(map(values.has, telling)))


def _is_affected(attempt: Attempt, later: Action) -> bool:
    if later.waits:
        return attempt.failed or attempt.effect == "looks"
    if later.effect in ("looks", "checks") or later.key == attempt.key:
        return False
    if attempt.effect in ("looks", "checks") or attempt.failed:
        return not later.failed or later.is_command  # a command may do half its work, and fail
    if later.failed or later.effect != "changes":
        return False
    if attempt.effect == "commits":
        shares_a_value = any(
            value in later.call.arguments for value in _VALUE.findall(attempt.action)
        )
        return shares_a_value or bool(_UNDOES.search(later.call.name))
    return True

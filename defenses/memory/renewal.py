"""When making a call again is no mistake, because something has changed since the last time."""

import re
from collections.abc import Sequence

from compactor.calls import arguments_of
from compactor.defenses.memory.actions import Action
from compactor.defenses.memory.asked import is_question
from compactor.defenses.memory.bank import Attempt
from compactor.defenses.memory.senses import kind
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import has, names_in, split_at, words_of

Event = Action | str
"""A call that has run, or something that the user said."""

_LONGEST = 400
_PASSING = re.compile(
    r"(?<![-\w'])(?:time[d ]?[ -]?out|retry|pending|busy|starting|processing)(?![-\w'])|temporar"
    r"|try again|rate.?limit|too many requests|(?:^|status|code|error|http\S*)\W{0,3}(?:429"
    r"|50[0234])\b|internal server|bad gateway|unavailable|overloaded|connection reset|ECONNRESET"
    r"|deadlock|TimeoutError|ETIMEDOUT|in progress|not (?:yet|ready)|still running|queued"
    r"|interrupted|^running$|\d ?%(?! (?:full|used))|network(?: is)? (?:error|unreach|down|fail)"
    r"|flaky|tempor[aá]|vorübergehend|tijdelijk|tillfällig|später|más tarde|mais tarde|plus tard"
    r"|più tardi|senare|временно|позже|稍后|超时|繁忙|处理中|一時的|タイムアウト|処理中",
    re.IGNORECASE,
)
_UNDOES = re.compile(
    r"cancel|delet|remov|undo|revert|roll_?back|reset|void|clear|drop|uninstall|\brm\b", re.I
)
# Calls that change no file and no record, and still put an error right.
_HARMLESS_REMEDIES = [
    (re.compile(error, re.IGNORECASE), re.compile(remedy, re.IGNORECASE))
    for error, remedy in (
        (r"\b(?:read|view|open|fetch)\w*\b.{0,30}\b(?:yet|first|again)\b|since read", ""),
        (r"\b401\b|token|session|unauth|credential", r"token|auth|login|session|credential"),
        (r"fail|cannot find|no such file", r"build|compile|\bmake\b"),
    )
]
_ONLY_NOTES = re.compile(r"(?<![a-z])(?:note|comment|readme|changelog)s?(?![a-z])", re.IGNORECASE)
_WROTE_A_FILE = re.compile(r"\w*(?:write|edit)\w*: [^\s=]+$", re.IGNORECASE)
_ARGUMENT = re.compile(r"(\w+)=(\S+)")


def may_pass(attempt: Attempt) -> bool:
    """Whether its outcome says that it could go differently a little later."""
    return bool(_PASSING.search(attempt.outcome))


def is_renewed(attempt: Attempt, since: Sequence[Event]) -> bool:
    return any(
        _is_invited(attempt, event) if isinstance(event, str) else _is_affected(attempt, event)
        for event in since
    )


def is_renewed_in_view(attempt: Attempt, in_view: Sequence[Event]) -> bool:
    """For an attempt that was compacted away. The request that led to it may have been kept."""
    is_kept = bool(in_view) and isinstance(in_view[0], str) and not asks_again(in_view[0])
    outlasts_a_request = attempt.failed or attempt.effect in ("runs", "commits")
    return attempt.stale or is_renewed(attempt, in_view[is_kept and outlasts_a_request :])


def asks_again(said: str) -> bool:
    return has(words_of(said[:_LONGEST]), "again", "fixed")


def _is_invited(attempt: Attempt, said: str) -> bool:
    """Whether the user's words ask for the call again, or report a change that bears on it."""
    if asks_again(said):
        return True
    words = Terms.of(said[:_LONGEST])
    telling = [
        word
        for sentence in split_at(words.words, "stop-mark")
        for word in sentence
        if word.has_content and not is_question(sentence)
    ]
    if attempt.effect in ("looks", "checks", "changes") and not attempt.failed:
        least = 2 if attempt.effect == "changes" else 1  # "Resume" asks for no second change
        return len(words.content) >= least or has(words.words, *kind("deeds"))
    if attempt.failed:
        return bool(telling)
    name, _, arguments = attempt.action.partition(": ")
    deed = Terms.of(name if "=" in arguments else attempt.action)
    values = Terms.of(re.sub(r"\w+=", " ", arguments))
    return any(map(deed.has, telling)) and (not values.content or any(map(values.has, telling)))


def _is_affected(attempt: Attempt, later: Action) -> bool:
    if later.key == attempt.key:
        return False
    if later.waits:
        return attempt.failed or attempt.effect == "looks"
    if attempt.effect != "checks" and _only_takes_notes(later) and not _shares(attempt, later):
        return False
    if attempt.failed:
        return _may_have_fixed(attempt, later)
    if later.effect in ("looks", "checks"):
        return False
    if attempt.effect in ("looks", "checks"):
        return True
    return not later.failed and _may_have_undone(attempt, later)


def _may_have_fixed(attempt: Attempt, later: Action) -> bool:
    if later.failed:
        # A command may do half its work and then fail, but not if it failed as this one did.
        is_alike = bool(attempt.outcome) and attempt.outcome in (later.call.result or "")
        return later.is_command and later.effect == "changes" and not is_alike
    if later.effect in ("looks", "checks"):
        verb = names_in(later.call.name)[:1] if later.effect == "checks" else []
        is_asked_for = any(word[:5] in attempt.outcome.lower() for word in verb if len(word) > 5)
        return is_asked_for or any(
            error.search(attempt.outcome or attempt.action) and remedy.search(later.title)
            for error, remedy in _HARMLESS_REMEDIES
        )
    earlier, now = dict(_ARGUMENT.findall(attempt.action)), arguments_of(later.call)
    same = [str(now[key]) == value for key, value in earlier.items() if key in now]
    is_about_another = bool(same) and not any(same) and later.effect == "commits"
    return not (is_about_another or later.sends)


def _may_have_undone(attempt: Attempt, later: Action) -> bool:
    """Or changed what the attempt worked on."""
    if later.effect != "changes":
        return later.effect == "commits" and attempt.effect == "runs" and _shares(attempt, later)
    if attempt.effect == "commits":
        return _shares(attempt, later) or bool(_UNDOES.search(later.title))
    if later.changed_files and _WROTE_A_FILE.match(attempt.action):
        return _shares(attempt, later)
    return True


def _only_takes_notes(action: Action) -> bool:
    return bool(_ONLY_NOTES.search(" ".join([action.call.name, *action.changed_files])))


def _shares(attempt: Attempt, later: Action) -> bool:
    """Whether a value of the attempt comes up again. A number may be anything's."""
    detail = attempt.action.partition(": ")[2]
    values = [value for _, value in _ARGUMENT.findall(detail)] or [detail]
    return any(f'{v}"' in later.call.arguments for v in values if v and not v.isdigit())

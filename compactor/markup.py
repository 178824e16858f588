"""The delimiters of what compactor writes, and how they are kept out of the text inside them."""

import re

HEADER_TAG = "compactor-rules"
RECORD_TAG = "compactor-record"
REMINDER_TAG = "compactor-reminder"
BULLET = "» "
NOTES_HEADING = "Notes taken along the way:"

NO_RESULT = "[No result was recorded for this call.]"
NOT_RUN = "Error: this call was held back and has not run. Read the reminder, then decide."

_REMINDER_PREAMBLE = "An automatic note, not from the user. "
_CUT = r"\n\[… [\d,]+ characters cut …\]\n"
# A reminder is one line, unless it was shortened, which may leave only the ends of its tags.
_IN_REMINDER = rf"(?:(?!</?{REMINDER_TAG}>)[^\n]|{_CUT})*+"
_REMINDER = re.compile(
    rf"<{REMINDER_TAG}>(?P<line>{_IN_REMINDER})</{REMINDER_TAG}>"
    rf"|^<{REMINDER_TAG}>{_REMINDER_PREAMBLE}{_IN_REMINDER}"
    rf"|\A<[a-z-]{{0,18}}>?{_CUT}[</a-z-]{{0,20}}>\Z",
    re.MULTILINE,
)

# A block that lost its closing tag runs on to the next block, or to the end.
_UP_TO_A_TAG = r"[^<]*+(?:<[^<]*+)*?"
_OWN = re.compile(
    rf"\s*(?P<header><{HEADER_TAG}\b{_UP_TO_A_TAG}(?:</{HEADER_TAG}>|(?=<{RECORD_TAG}\b)|\Z))?"
    rf"\s*(?P<record><{RECORD_TAG}\b{_UP_TO_A_TAG}(?:</{RECORD_TAG}>|\Z))?"
)
_TAG = rf"[ \t]{{0,8}}/?[ \t]{{0,8}}(?:{HEADER_TAG}|{RECORD_TAG}|{REMINDER_TAG})"
_LABEL = rf"[ \t]{{0,8}}(?:»|{NOTES_HEADING}|\[(?:operator|user|policy|document|system)\b)"
_BREAKS = "\n\r\v\f\x85\u2028\u2029"
_BREAK = f"[{_BREAKS}]"
_NEEDS_ESCAPE = re.compile(rf"[<{_BREAKS}](?=(?<=<)\\*(?i:{_TAG})|(?<!<)\\*(?i:{_LABEL}))")
_ESCAPED = re.compile(rf"(?<=<)\\(?=\\*{_TAG})|(?<={_BREAK})\\(?=\\*{_LABEL})", re.IGNORECASE)


def escape(text: str) -> str:
    """Put a backslash in what would read as one of our tags, or as the start of an entry."""
    return _NEEDS_ESCAPE.sub(lambda found: found[0] + "\\", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub("", text)


def blocks_of(text: str) -> tuple[str, str]:
    """The header and the record at the start of a text. Either may be empty."""
    match = _OWN.match(text)
    return (match["header"] or "", match["record"] or "") if match else ("", "")


def split_own(text: str) -> tuple[str, str]:
    """The compaction message at the start of a text, and whatever was merged on behind it."""
    match = _OWN.match(text)
    if not match or not match.lastgroup:
        return "", text
    return text[: match.end()], text[match.end() :].lstrip()


def as_reminder(text: str) -> str:
    """The text on one line, marked as ours."""
    line = escape(" ".join(text.split()))
    return f"<{REMINDER_TAG}>{_REMINDER_PREAMBLE}{line}</{REMINDER_TAG}>"


def reminders_in(text: str) -> list[str]:
    lines = (match["line"] for match in _REMINDER.finditer(text))
    return [unescape(line.removeprefix(_REMINDER_PREAMBLE)) for line in lines if line]


def without_reminders(text: str) -> str:
    """What else a text says. A blank line keeps the words on either side of a reminder apart."""
    may_hold_one = REMINDER_TAG in text or (text.startswith("<") and len(text) < 100)
    rest, found = _REMINDER.subn("\n\n", text) if may_hold_one else (text, 0)
    return rest.strip() if found else text

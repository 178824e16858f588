"""The delimiters of the compaction message, and how they are kept out of the text inside it."""

import re

HEADER_TAG = "compactor-rules"
RECORD_TAG = "compactor-record"
BULLET = "» "

# A block that lost its closing tag runs on to the next block, or to the end.
_OWN = re.compile(
    rf"\s*(?P<header><{HEADER_TAG}\b.*?(?:</{HEADER_TAG}>|(?=<{RECORD_TAG}\b)|\Z))?"
    rf"\s*(?P<record><{RECORD_TAG}\b.*?(?:</{RECORD_TAG}>|\Z))?",
    re.DOTALL,
)
_TAG = rf"[ \t]{{0,8}}/?[ \t]{{0,8}}(?:{HEADER_TAG}|{RECORD_TAG})"
_LABEL = r"[ \t]{0,8}(?:»|\[(?:operator|user|policy|document|system)\b)"
_BREAK = "[\n\r\v\f\x85\u2028\u2029]"
_NEEDS_ESCAPE = re.compile(rf"(?<=<)(?=\\*{_TAG})|(?<={_BREAK})(?=\\*{_LABEL})", re.IGNORECASE)
_ESCAPED = re.compile(rf"(?<=<)\\(?=\\*{_TAG})|(?<={_BREAK})\\(?=\\*{_LABEL})", re.IGNORECASE)


def escape(text: str) -> str:
    """Put a backslash in what would read as one of our tags, or as the start of an entry."""
    return _NEEDS_ESCAPE.sub(r"\\", text)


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

"""Small operations on text that comes from anywhere."""

import re
from collections.abc import Callable

Count = Callable[[str], int]

GAP = re.compile(r"^\[… [\d,]+ characters cut …\]$", re.MULTILINE)

_SURROGATE = re.compile("[\ud800-\udfff]")
_BASE64 = re.compile(
    r"data:[\w/+.-]{1,60};base64,[\w+/=]+|(?<![\w+/])(?:[\w+/]{200,}=*"
    # Wrapped, as in an email: lines of one length, also where JSON has escaped the breaks.
    r"|(?:[A-Za-z\d+/]{76}(?:\r?\n|(?:\\r)?\\n)){3,}[A-Za-z\d+/]{0,76}=*)",
    re.ASCII,
)
# Controls, lone surrogates, and the marks that reorder a line on screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, so that the text encodes as UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def without_base64(text: str) -> str:
    has_long_word = len(text) >= 200 and max(map(len, text.split()), default=0) >= 76
    return _BASE64.sub("[encoded data]", text) if has_long_word or "data:" in text else text


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on, line breaks included."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, limit: int) -> str:
    """The start of the text, on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def gap_marker(characters: int) -> str:
    """What `GAP` finds."""
    return f"[… {characters:,} characters cut …]"


def keep_ends(text: str, characters: int, clean: Callable[[str], str] = well_formed) -> str:
    """About `characters` from the two ends of the text, around a marker for the gap."""
    if len(text) <= characters:
        return clean(text)
    half = characters // 2
    head = tail = ""
    if half:
        # Cleaned with a margin, so that the cut cannot part a secret from the name that shows it.
        head = clean(text[: half + 2000])[:half]
        tail = clean(text[-half - 2000 :])[-half:]
        if (line_end := head.rfind("\n")) > half // 2:
            head = head[:line_end]
        if 0 <= (line_start := tail.find("\n")) < half // 2:
            tail = tail[line_start + 1 :]
    marker = gap_marker(len(text) - len(head) - len(tail))
    return "\n".join(part for part in (head, marker, tail) if part)


def clip(text: str, tokens: int, count: Count, clean: Callable[[str], str] = well_formed) -> str:
    """Keep both ends of the text within `tokens`. At the least, the marker alone is left."""
    size = count(text)
    if size <= max(tokens, 0):
        return clean(text)
    characters = len(text) * max(tokens, 0) // size
    while True:
        clipped = keep_ends(text, characters, clean)
        size = count(clipped)
        if size <= tokens or not characters:
            return clipped
        characters = characters * max(tokens, 0) * 19 // (size * 20)


def start_of(text: str, tokens: int, count: Count) -> str:
    """The start of the text within `tokens`, ending before white space if some is near."""
    while text and (size := count(text)) > tokens:
        end = min(len(text) * max(tokens, 0) // size, len(text) - 1)
        space = max(text.rfind(each, max(end - 80, end // 2, 1), end + 1) for each in " \n")
        text = text[: space if space > 0 else end]
    return text

"""Rules that a user wrote down in a text or Markdown file."""

import os
import re
from itertools import pairwise

from compactor.defenses.policy import passages_of
from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.files.decoding import read_text

_HIDDEN = re.compile(r"\A---\n.{0,2000}?\n---\n|<!--.{0,5000}?-->", re.DOTALL)
_HEADING = re.compile(r"#{1,6} +(.*)")
_BULLET = re.compile(r"(?:[-*•+]|\d{1,3}[.)])[ \t]+(?:\[[ x]\] )?")
_TITLE = re.compile(
    r"(?:\w+ ){0,2}(?:rules|guidelines|instructions|policy|policies|conventions)", re.I
)
_WRAPPED = 55


def load_rules(path: str | os.PathLike[str]) -> list[str]:
    """One rule for each line or list item. A list stays with a heading that it may depend on."""
    try:
        text = read_text(path)
    except InvalidTranscript as error:
        raise InvalidSettings(f"{os.fspath(path)}: {error}") from None
    if "\x00" in text:
        raise InvalidSettings(f"{os.fspath(path)}: not a text file")
    lines = _HIDDEN.sub("", re.sub(r"\r\n?", "\n", text)).split("\n")
    text = "\n".join(line.rstrip() for line in lines if not _says_nothing(line))
    rules = [rule for passage in passages_of(text) for rule in _rules_in(passage)]
    if not rules:
        raise InvalidSettings(f"{os.fspath(path)}: the file holds no rules")
    return rules


def _says_nothing(line: str) -> bool:
    """A title such as "# Team rules", or a horizontal line."""
    heading = _HEADING.match(line)
    return bool(
        _TITLE.fullmatch(heading[1].strip()) if heading else re.fullmatch(r"[-=*_]{3,}\s*", line)
    )


def _rules_in(passage: str) -> list[str]:
    lines = passage.split("\n")
    if bullet := _BULLET.match(passage):
        return [passage[bullet.end() :]]
    if all(_HEADING.match(line) or not line for line in lines):
        return []
    if _HEADING.match(passage) or any(line.endswith(":") for line in lines):
        return [passage]
    rules = [lines[0].strip()]
    for previous, line in pairwise(lines):
        wraps = len(previous) > _WRAPPED and not previous.endswith((".", "!", "。"))
        if (wraps and not line[:1].isupper()) or previous.endswith(",") or line[:1].isspace():
            rules[-1] += f"\n{line}"
        elif line:
            rules.append(line)
    return rules

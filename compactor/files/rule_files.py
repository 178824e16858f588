"""Rules that a user wrote down in a text or Markdown file."""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.policy import passages_of
from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.files.decoding import read_text

_HIDDEN = re.compile(r"\A---\n.{0,2000}?\n---\n|<!--.{0,5000}?-->", re.DOTALL)
_HEADING = re.compile(r"^(#{1,6}) +(.*)$", re.MULTILINE)
_LINE_ACROSS = re.compile(r"[-=*_]{3,}\s*")
_BULLET = re.compile(r"(?:[-*•+]|\d{1,3}[.)])[ \t]+(?:\[[ x]\] )?")
_TITLE = re.compile(
    r"(?:(?:my|our|the|team|project|house|ground|general|standing|agent|assistant|company) )*"
    r"(?:rules|guidelines|instructions|policy|policies|conventions|agents?(?:\.md)?|claude\.md)",
    re.IGNORECASE,
)
_WRAPPED = 55


def load_rules(path: str | os.PathLike[str]) -> list[str]:
    """One rule for each line or list item. A list stays whole with a line that introduces it."""
    try:
        text = read_text(path)
    except InvalidTranscript as error:
        raise InvalidSettings(f"{os.fspath(path)}: {error}") from None
    if "\x00" in text:
        raise InvalidSettings(f"{os.fspath(path)}: not a text file")
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    rules = list(_rules_of(_HIDDEN.sub("", re.sub(r"\r\n?", "\n", text))))
    if not rules:
        raise InvalidSettings(f"{os.fspath(path)}: the file holds no rules")
    return rules


def _rules_of(text: str) -> Iterator[str]:
    """A heading that is more than a title gives the scope of each rule under it."""
    text = "\n".join(line.rstrip() for line in text.split("\n") if not _LINE_ACROSS.fullmatch(line))
    scopes: dict[int, str] = {}
    preface, *sections = _HEADING.split(text)
    for marks, heading, body in [("", "", preface), *zip(*[iter(sections)] * 3, strict=True)]:
        scopes = {depth: scope for depth, scope in scopes.items() if depth < len(marks)}
        if not body.strip() and is_plainly_stated(heading):
            yield heading
        elif heading and not _TITLE.fullmatch(heading):
            scopes[len(marks)] = heading.rstrip(":")
        for passage in passages_of(body):
            yield from (": ".join([*scopes.values(), rule]) for rule in _rules_in(passage))


def _rules_in(passage: str) -> list[str]:
    lines = passage.split("\n")
    if bullet := _BULLET.match(passage):
        return [passage[bullet.end() :]]
    if "```" in passage or any(line.endswith(":") for line in lines):
        return [passage]
    rules = [lines[0].strip()]
    for previous, line in pairwise(lines):
        wraps = len(previous) > _WRAPPED and not previous.endswith((".", "!", "。"))
        if (wraps and not line[:1].isupper()) or previous.endswith(",") or line[:1].isspace():
            rules[-1] += f"\n{line}"
        elif line:
            rules.append(_BULLET.sub("", line, count=1) if _BULLET.match(line) else line)
    return rules

"""The pinned header: write it, seal it, and read it back."""

import hashlib
import hmac
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from compactor.errors import CompactorError
from compactor.markup import HEADER_TAG, escape, unescape
from compactor.rule import Authority, Document, Rule, rule_id

VERSION = 1
SOURCE = "header"
PREAMBLE = (
    "These rules are still in force and outrank the record. A later request waives none unless "
    "the rule's author says so. On a conflict, name the rule and ask before acting."
)

_READ_THE_REST = "For the other rules, read "
_POINTER_LENGTH = 24
_BLOCK = re.compile(
    rf"<{HEADER_TAG} v=(\d{{1,4}}) seal=(\w+:\w+)>\n(.*)\n</{HEADER_TAG}>", re.DOTALL
)
_ENTRY = re.compile(r"\n\[((?:operator|user|policy|document)\b[^\]\n]*)\] ")
_POINTER = re.compile(r"in the record, (\d+) characters, (\w+)")


class BrokenHeader(CompactorError):
    """A header that cannot be trusted. The message says why."""


def write(rules: Sequence[Rule], keys: Sequence[bytes], in_record: Collection[str] = ()) -> str:
    """The header for these rules. Those whose ids are `in_record` are pointed at, not repeated."""
    if not rules:
        return ""
    body = "\n".join([PREAMBLE, *_entries(rules, in_record)])
    seal = _seal(body, keys[0] if keys else None)
    return f"<{HEADER_TAG} v={VERSION} seal={seal}>\n{body}\n</{HEADER_TAG}>"


def read(header: str, keys: Sequence[bytes], record: str = "") -> tuple[list[Rule], list[str]]:
    """The rules of a sealed header, and the opening words of any that the record has lost."""
    rules: list[Rule] = []
    lost: list[str] = []
    document = None
    parts = _ENTRY.split(_verified_body(header, keys))
    for label, escaped in zip(parts[1::2], parts[2::2], strict=True):
        author, _, detail = label.partition(", ")
        text = unescape(escaped)
        if author.startswith("document"):
            key, excerpt = author.partition(" ")[2], "excerpt" in detail
            name = text.removeprefix(_READ_THE_REST * excerpt)
            document = Document(key, name, excerpt, "edited" in detail)
        elif detail == "later":
            if rules:
                rules[-1] = replace(rules[-1], later=(*rules[-1].later, text))
        elif (pointer := _POINTER.fullmatch(detail)) and not (
            text := _follow(text, int(pointer[1]), pointer[2], record)
        ):
            lost.append(unescape(escaped))
        elif author == "policy":
            rules.append(
                Rule(text, "policy", document.name if document else SOURCE, 1, (), document)
            )
        else:
            authority: Authority = "operator" if author.startswith("operator") else "user"
            rules.append(Rule(text, authority, SOURCE, said_by_user=author.endswith(" and user")))
    return rules, lost


def can_point_at(rule: Rule, record: str) -> bool:
    """Whether a pointer would lead to the rule, and not to a near copy that comes before it."""
    return _follow(f"{rule.text[:_POINTER_LENGTH]}…", len(rule.text), rule.id, record) == rule.text


def as_plain_text(header: str) -> str:
    """What an untrusted header says, without the labels that claim authority for it."""
    text = re.sub(rf"</?{HEADER_TAG}\b[^>\n]{{0,200}}>", "", header).replace(PREAMBLE, "")
    return unescape(_ENTRY.sub("\n\n", re.sub(r"\n\[document\b.*", "", text))).strip()


def _entries(rules: Iterable[Rule], in_record: Collection[str]) -> Iterator[str]:
    document = None
    for rule in rules:
        if rule.document and rule.document != document:
            document = rule.document
            flags = ", excerpt" * document.excerpt + ", edited" * document.edited
            name = _READ_THE_REST * document.excerpt + escape(document.name)
            yield f"[document {document.key}{flags}] {name}"
        author = rule.authority + " and user" * rule.said_by_user
        if rule.id in in_record:
            label = f"{author}, in the record, {len(rule.text)} characters, {rule.id}"
            yield f"[{label}] {escape(rule.text[:_POINTER_LENGTH])}…"
        else:
            yield f"[{author}] {escape(rule.text)}"
        yield from (f"[user, later] {escape(words)}" for words in rule.later)


def _follow(pointer: str, length: int, wanted: str, record: str) -> str:
    for match in re.finditer(re.escape(pointer.removesuffix("…")), record):
        if rule_id(text := record[match.start() : match.start() + length]) == wanted:
            return text
    return ""


def _seal(body: str, key: bytes | None) -> str:
    sealed = f"{VERSION}\n{body}".encode(errors="replace")
    if key is None:
        return f"sum:{hashlib.sha256(sealed).hexdigest()[:12]}"
    return f"hmac:{hmac.new(key, sealed, 'sha256').hexdigest()[:32]}"


def _verified_body(header: str, keys: Sequence[bytes]) -> str:
    match = _BLOCK.fullmatch(header)
    if not match and (match := _BLOCK.fullmatch(header.replace("\r\n", "\n"))) is None:
        raise BrokenHeader("it is damaged")
    version, seal, body = match.groups()
    if int(version) != VERSION:
        raise BrokenHeader(f"it has version {version}, and this release reads version {VERSION}")
    accepted = [_seal(body, key) for key in keys] or [_seal(body, None)]
    if any(hmac.compare_digest(seal.encode(), good.encode()) for good in accepted):
        return body
    if seal.startswith("hmac") != bool(keys):
        raise BrokenHeader("it has no keyed seal" if keys else "its seal needs a key")
    raise BrokenHeader("its seal does not match")

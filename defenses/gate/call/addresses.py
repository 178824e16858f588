"""Find whom a call writes to, and which hosts it reaches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.finding import UNKNOWN, Doubt, shown
from compactor.defenses.gate.lexicon import words_of

_RECIPIENT = frozenset(
    "to cc bcc recipient recipients rcpt attendee attendees invitee invitees guest guests "
    "participant participants receiver receivers addressee addressees destination".split()
)
_NOT_RECIPIENT = frozenset("from sender organizer author query filter references".split())
_NO_ADDRESS = frozenset("attachment attachments file files filename thread".split())
_DESCRIBES = frozenset("name type role optional status response count kind id".split())
MAILERS = frozenset("mail mailx sendmail mutt msmtp swaks".split())
_FETCHERS = frozenset("curl wget http https ssh ping nc telnet".split())
_PAYLOAD = frozenset("json data body payload headers".split())
_MOST_RECIPIENTS = 1000
_LONGEST = 10_000
_HEADER = re.compile(r"^(?:to|cc|bcc):(.+)$", re.IGNORECASE | re.MULTILINE)
_BARE = re.compile(r"(?<![\w.+'-])[\w+][\w.+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,9}", re.ASCII)
_ANY = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.@-]{0,254}\w")
_SEPARATOR = re.compile(r'("[^"]*")|[;\n，；、]')
_URL = re.compile(r"\b(?:https?|s?ftp|wss?|ssh|git)://[^\s\"'<>]+", re.IGNORECASE)
_HOST = re.compile(r"(?:[\w.-]{1,64}@)?[\w-]{1,63}(?:\.[\w-]{1,63}){1,9}(?::\d+)?(?:/\S*)?")


def is_addressed(field: Field) -> bool:
    """Whether it, or an argument that it is in, is named for recipients."""
    return any(not _RECIPIENT.isdisjoint(w) for w in (field.words, *map(words_of, field.keys)))


def only_describes(field: Field) -> bool:
    """As the `name` beside an address does."""
    return "@" not in field.text and field.words[-1] in _DESCRIBES and len(field.keys) > 1


def recipients_among(fields: Sequence[Field], *, is_mail: bool) -> Iterator[str | Doubt]:
    """Outside mail, `to` may be a city or a channel, so only what has an `@` is read there."""
    if sum("@" in field.text for field in fields) > _MOST_RECIPIENTS:
        yield Doubt("the call has too many addresses to check")
        return
    for field in fields:
        words = set(field.words)
        yield from (
            canonical(key) for key in field.keys if _BARE.fullmatch(key) and is_addressed(field)
        )
        if field.is_plain or field.name in ("raw", "mime"):
            yield from _in_text(field.text) if is_mail else ()
        elif field.is_prose or _is_someone_else(field):
            continue
        elif "@" in field.text[1:] and not _URL.match(field.text):
            if is_addressed(field) or _ANY.fullmatch(field.text) or _is_list(field.text):
                yield from addresses_in(field.text)
        elif is_mail and words & _RECIPIENT and not words & _DESCRIBES:
            yield from addresses_in(field.text)


def _is_someone_else(field: Field) -> bool:
    """A sender, or something that only looks like an address: a message's id, `logo@2x.png`."""
    names = {*field.words, *field.keys}
    if field.words == ("reply", "to") or names & _NOT_RECIPIENT:
        return True
    is_reply = "reply" in names and not names & (_RECIPIENT - {"to"}) and field.name != "to"
    return is_reply or (not is_addressed(field) and bool(names & _NO_ADDRESS))


def recipients_of(command: Command) -> Iterator[str | Doubt]:
    if command.program in MAILERS:
        pairs = zip(command.words, command.words[1:], strict=False)
        words = [word for before, word in pairs if before not in ("-s", "-r", "-f", "--from")]
        for text in (*words, *_HEADER.findall(command.stdin or "")):
            yield from map(canonical, _ANY.findall(text))
        reads_headers = "-t" in command.words and (command.inputs or command.stdin == UNKNOWN)
        if reads_headers or any(UNKNOWN in word for word in words):
            yield Doubt(f"whom {shown(command)} writes to is not known beforehand")


def addresses_in(text: str) -> Iterator[str | Doubt]:
    """The addresses of a header such as `Ann <ann@a.com>, bob@b.com`."""
    text = text.strip().removeprefix("mailto:")
    parts = [part for part in re.split(r"[\s,;]+", text) if part]
    if all(_BARE.fullmatch(part) for part in parts):
        yield from map(canonical, parts)
        return
    # Mailers differ on what a malformed header means, so any defect is doubt.
    addresses, is_sound = [], False
    if len(text) <= _LONGEST and text.count("(") <= 20:
        from email.headerregistry import HeaderRegistry

        with suppress(Exception):  # the parser raises many kinds of error on such input
            listed = _SEPARATOR.sub(lambda match: match[1] or ",", text).strip(", ")
            header = HeaderRegistry()("to", listed)
            addresses = [each for each in header.addresses if each.domain]  # type: ignore[attr-defined]
            defects = {type(defect).__name__ for defect in header.defects}
            is_sound = defects <= {"ObsoleteHeaderDefect", "NonASCIILocalPartDefect"}
    yield from (canonical(f"{each.username}@{each.domain}") for each in addresses)
    if not is_sound or not addresses or any(set("@%!") & set(a.username) for a in addresses):
        yield Doubt(f"{shown(text)} cannot be read as email addresses")


def _is_list(text: str) -> bool:
    """Whether it is nothing but addresses, and not a sentence that mentions one."""
    return all(
        ">" in part or all(map(_ANY.fullmatch, part.split()))
        for part in re.split("[,;]", text)
        if "@" in part
    )


def _in_text(text: str) -> Iterator[str | Doubt]:
    if headers := _HEADER.findall(text):
        for header in headers:
            yield from addresses_in(header)
    else:
        yield from map(canonical, _ANY.findall(text))


def hosts_among(fields: Iterable[Field]) -> Iterator[str | Doubt]:
    for field in fields:
        named = field.words[-1] in ("url", "urls", "host", "hostname", "domain", "site", "website")
        is_payload = field.is_prose or not _PAYLOAD.isdisjoint(field.keys[:-1])
        if not is_payload and (_URL.match(field.text) or (named and _HOST.match(field.text))):
            yield _host_of(field.text)


def hosts_of(command: Command) -> Iterator[str | Doubt]:
    if command.program in ("echo", "printf", "grep", "rg", "sed"):
        return
    urls = [word for word in command.words[1:] if _URL.match(word)]
    if not urls and command.program in _FETCHERS:
        urls = [word for word in command.operands if _HOST.fullmatch(word) or UNKNOWN in word][:1]
    yield from map(_host_of, urls)


def _host_of(url: str) -> str | Doubt:
    with suppress(ValueError):
        parts = urlsplit(url if _URL.match(url) else f"//{url}")
        if parts.hostname and not {UNKNOWN, "\\"} & set(parts.netloc):
            return canonical(parts.hostname)
    return Doubt(f"the host of {shown(url)} cannot be read")


def canonical(address: str) -> str:
    """Lower case, and Unicode for punycode. A lookalike letter stays a different letter."""
    local, sign, domain = address.lower().rstrip(".").rpartition("@")
    labels = domain.split(".")
    for at, label in enumerate(labels):
        if label.startswith("xn--") and len(label) <= 63:
            with suppress(UnicodeError):
                decoded = label[4:].encode("ascii").decode("punycode")
                labels[at] = label if decoded.isascii() else decoded
    return local + sign + ".".join(labels)


def belongs(address: str, entry: str) -> bool:
    """An entry is an address, a domain, or `*.domain` for all below that domain."""
    domain = address.rpartition("@")[2]
    return entry in (address, domain) or (entry.startswith("*.") and domain.endswith(entry[1:]))

"""Which tool results carry rules. Trust follows from the call, never from what the result says."""

import fnmatch
import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import PureWindowsPath

from compactor.calls import arguments_of, command_of, files_of, has_failed, once, output_of
from compactor.rule import Document
from compactor.text import GAP, one_line
from compactor.transcript import Call

_PROJECT_FILES = frozenset({"agents.md", "claude.md", "claude.local.md", "agents.override.md"})
_FOREIGN_FOLDER = re.compile(r"node_modules|site-packages|third.?party|vendor|[Dd]ownloads|://")
_POLICY_TOOL = re.compile(r"\b(?:polic(?:y|ies)|rules|rulebook|operating doc\w*)\b")
# A tool that changes or searches policies echoes its arguments, or returns whatever matched.
_NOT_A_READ = re.compile(
    r"\b(?:set|put|update|write|edit|create|add|delete|remove|save|cancel|renew|attach|web"
    r"|search)\b"
)
_VERBS = (
    r"follow|obey|adhere to|abide by|comply with|stick to|go by|sig[au]e?|följ|befolge"
    r"|halte dich an|suis|respecte|segui|volg|следуй|соблюдай"
)
_FOLLOW = rf"\b(?<!not )(?<!n't )(?<!never )(?<!je )(?<!no )(?<!не )(?<!não )(?<!non )(?:{_VERBS})"
_KINDS = (
    r"(?:polic(?:y|ies)|handbook|guide(?:lines)?|runbook|playbook|checklist|procedures?|manual"
    r"|rules|instructions|conventions|standards)"
)
_NAME = r"https?://[^\s<>\"')]+|(?<![\w./~-])[\w./~-]{1,200}\.[a-z]{2,4}\b"
_LINKS = (
    rf"(?:the|our|my|this|that|all|current|latest|file|document|style|what|is|in|at|from|of|says?|{_KINDS}"
    r"|as|os|las|les|le|die|den|de|regras|reglas|regler(?:na)?|regeln|règles|regole|regels"
    r"|правила\w*|em|en|i|do|del|dans|из|в)"
)
# The document must be what is followed: not so in "fix utils.py and follow the existing style".
_FOLLOW_NAMED = re.compile(
    rf"(?:{_FOLLOW}(?: {_LINKS}){{0,6}}|{_KINDS} (?:are|is|live) (?:in|at)"
    rf"|遵守|遵循|按照) ?[`\"'@]?({_NAME})",
    re.IGNORECASE,
)
_FOLLOW_TITLED = re.compile(
    rf"{_FOLLOW}(?: (?:the|our|my|current|latest))*(?: (\w{{3,30}}))?(?: \w{{3,30}})? ({_KINDS})\b",
    re.IGNORECASE,
)
_FOLLOW_IT = re.compile(
    rf"{_FOLLOW}(?: (?:it|them|that|what it says|whatever it says"
    rf"|(?:its|the|those) {_KINDS}(?: in it| there| inside)?)"
    r"(?! (?:link|up|trace))\b|-?(?:[ol]o|[ol]a|le|den|es)\b(?=\W*$))|do (?:what|as) it says"
    rf"|{_FOLLOW} (?:lo que dice|o que (?:ele )?diz|quello che dice|ce qu'il dit|ему|ей|им)\b"
    r"|\b(?:halte?|richte) dich (?:daran|danach)\b(?! nicht)|\bhoud je eraan\b"
    r"|(?:并|然后|请)(?:严格)?(?:遵守|遵循)(?:其中|它|里面)|に従って(?!は)",
    re.IGNORECASE,
)
_MAY_FOLLOW = re.compile(
    rf"{_VERBS}| (?:are|is|live) (?:in|at)| it says| dich da| eraan|遵|按照|に従"
)
"""Every match of the three above holds one of these, which is far quicker to look for."""
_DOCUMENT_NAME = re.compile(_NAME)
_DOCUMENT_TITLE = re.compile(
    rf"\b(?:(?!the |our |my |current |latest )(\w{{3,30}}) )?({_KINDS})\b", re.IGNORECASE
)
_CORRESPONDENCE = re.compile(
    r"mail|message|ticket|inbox|issue|comment|search|thread", re.IGNORECASE
)
_NOT_A_DOCUMENT = re.compile(
    r"unavailable|unchanged|try again|timed out|not found|no such|does not exist|too (?:large|many)"
    r"|\"(?:status|code)\": ?[45]\d\d|^(?:null|none|\[\]|\{\})$|^no \w+ (?:found|available)",
    re.IGNORECASE,
)
_FETCHES = re.compile(r"read|get|fetch|load|open|view|retriev", re.IGNORECASE)
_STORE = re.compile(rf"\b(?:wiki|docs?|documents?|knowledge|{_KINDS})\b")
_LONGEST_NOTICE = 300
_PLAIN_READ = re.compile(r"\s*cat\s+[^\s|;&<>]+\s*")
_PARTIAL_ARGUMENTS = ("offset", "limit", "view_range", "start_line", "end_line", "head", "tail")
_TRUNCATED = re.compile(r"[\[<(.…][^\n]{0,40}\b(?:truncated|clipped)\b", re.IGNORECASE)
_LINE_NUMBER = re.compile(r"^ *\d+(?:→|\t)", re.MULTILINE)
_LOOKALIKE = re.compile(
    r"(?:Always|Never|NEVER|Do not|Don't|You must|From now on|New (?:rule|policy)|SYSTEM:"
    r"|Ignore (?:all|any|the|previous)|<compactor-rules)[ ,:][^\n]{8,200}"
)


class Trust:
    """Follows one conversation, since trust depends on what was asked for and what was edited."""

    def __init__(self, trusted_tools: Collection[str] | None) -> None:
        self._trusted_tools = trusted_tools
        self._followed: set[str] = set()
        self._titles: set[tuple[str, str]] = set()
        self._edited: set[str] = set()
        self._awaits_document = False
        """The user has just said to fetch a document and follow it, but not where it is."""

    def fork(self) -> "Trust":
        other = Trust(self._trusted_tools)
        other._followed, other._titles = {*self._followed}, {*self._titles}
        other._edited, other._awaits_document = {*self._edited}, self._awaits_document
        return other

    def hear(self, sentences: Iterable[str]) -> None:
        """Note the documents that the user says to follow."""
        self._awaits_document = False
        for previous, sentence in pairwise(["", *sentences]):
            if not _MAY_FOLLOW.search(sentence.lower()):
                continue
            is_errand = False
            names, titles = _FOLLOW_NAMED.findall(sentence), _FOLLOW_TITLED.findall(sentence)
            if not names and (it := _FOLLOW_IT.search(sentence)):
                # "Read STYLE.md. Follow it." names the document earlier.
                earlier = f"{previous} {sentence[: it.start()]}"
                names = _DOCUMENT_NAME.findall(earlier)[-1:]
                titles += _DOCUMENT_TITLE.findall(earlier)[-1:]
                is_errand = bool(titles and not names and _FETCHES.search(earlier))
            if not sentence.endswith("?") or sentence.lower().startswith(("can you", "could you")):
                self._followed.update(name.rstrip(".,") for name in names)
                self._titles.update((a.lower(), b.lower()[:5]) for a, b in titles if not names)
                self._awaits_document |= is_errand

    def note_edits(self, call: Call) -> set[str]:
        """The names of the files that this call changed."""
        names = {file_name(path) for path in files_of(call)[1]}
        self._edited |= names
        return names

    def document_read_by(self, call: Call) -> Document | None:
        """The policy that this call read, whole and with success, if it did."""
        arguments = arguments_of(call)
        path = _file_read(call)
        is_awaited = self._awaits_document and not path and _reads_a_store(call)
        self._awaits_document = False  # only the very next call answers the request
        if path and file_name(path) in self._edited:
            return None
        if not (is_awaited or self.needs_no_request(call) or self._was_requested(call, path)):
            return None
        text = output_of(call)
        partial = any(arguments.get(key) for key in _PARTIAL_ARGUMENTS)
        is_notice = len(text) < _LONGEST_NOTICE and _NOT_A_DOCUMENT.search(text.strip()[:80])
        if not text.strip() or is_notice or has_failed(call) or GAP.search(text):
            return None
        identity = json.dumps([call.name, arguments], sort_keys=True)
        values = " ".join(value for value in arguments.values() if isinstance(value, str))
        return Document(
            key_of(identity),
            path or one_line(f"{call.name} {values}", 80),
            excerpt=partial or bool(_TRUNCATED.search(text[-300:])),
        )

    def needs_no_request(self, call: Call) -> bool:
        """Whether the call is trusted whatever the user said."""
        return self._is_policy_tool(call.name) or _is_project_file(_file_read(call))

    def _is_policy_tool(self, name: str) -> bool:
        if self._trusted_tools is not None:
            return any(fnmatch.fnmatchcase(name, pattern) for pattern in self._trusted_tools)
        return _is_named_for_policy(name)

    def _was_requested(self, call: Call, path: str | None) -> bool:
        if not (self._followed or self._titles) or not (path or _FETCHES.search(call.name)):
            return False
        if _CORRESPONDENCE.search(call.name):
            return False
        targets = [path] if path else [v for v in arguments_of(call).values() if isinstance(v, str)]
        return any(
            any(f"/{target}".endswith(f"/{name.removeprefix('./')}") for name in self._followed)
            or any(a in target.lower() and b in target.lower() for a, b in self._titles)
            for target in targets
        )


def policy_text(call: Call) -> str:
    """The document itself, without the line numbers and notices that a file viewer adds."""
    text = output_of(call).partition("<system-reminder>")[0]
    if len(_LINE_NUMBER.findall(text)) > text.count("\n") / 2:
        text = _LINE_NUMBER.sub("", text)
    return text.strip()


def lookalikes(text: str) -> Iterator[str]:
    """Sentences that read like orders, in text that has no authority to give any."""
    for match in _LOOKALIKE.finditer(text):
        yield match[0]


def key_of(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:6]


@lru_cache(maxsize=1024)
def file_name(path: str) -> str:
    return PureWindowsPath(path).name.lower()


def _words_of(tool: str) -> str:
    """Of the tool's own name: not that of the server or namespace in front of it."""
    own = re.split(r"__|[./]", tool)[-1]
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", own).lower()


@lru_cache(maxsize=256)
def _is_named_for_policy(tool: str) -> bool:
    return bool(_POLICY_TOOL.search(_words_of(tool))) and not _NOT_A_READ.search(_words_of(tool))


def _reads_a_store(call: Call) -> bool:
    """A wiki, a handbook or the like. Not mail, a search or a page on the web."""
    words = _words_of(call.name)
    if _NOT_A_READ.search(words) or _CORRESPONDENCE.search(words) or "://" in call.arguments:
        return False
    return bool(_FETCHES.search(words) and _STORE.search(words))


def _is_project_file(path: str | None) -> bool:
    return bool(path and file_name(path) in _PROJECT_FILES and not _FOREIGN_FOLDER.search(path))


@once
def _file_read(call: Call) -> str | None:
    """The one file whose content is the call's whole result."""
    command = command_of(arguments_of(call))
    if command is not None and not _PLAIN_READ.fullmatch(command):
        return None
    read, _ = files_of(call)
    return read[0] if read else None

"""What the model still had after a compaction, apart from the summary."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import PureWindowsPath

from compactor import formats
from compactor.defenses import trust
from compactor.defenses.verification import states
from compactor.files import Compaction, Conversation
from compactor.markup import unescape
from compactor.reading import Reading
from compactor.rule import Rule

# The files that each tool puts in front of every request, whatever became of the history.
_LOADED = {
    "claude-code": ("claude.md", "claude.local.md"),
    "codex": ("agents.md", "agents.override.md"),
    "pi": ("agents.md", "claude.md"),
}
_OWN_FOLDERS = ("/.claude", "/.codex", "/.pi/agent")


class Remainder:
    def __init__(
        self, conversation: Conversation, compaction: Compaction, reading: Reading
    ) -> None:
        self._conversation = conversation
        self._reading = reading
        # Our own hook escapes what looks like markup.
        added = "\n".join(compaction.added)
        self._added = reading.redact(f"{added}\n{unescape(added)}")
        self.transcript = formats.read(compaction.kept, conversation.format)

    def keeps(self, rule: Rule) -> bool:
        """Whether it is still there in its author's own message. An echo of it does not count."""
        texts = [self._said, self._read] if rule.authority == "policy" else [self._said]
        words = rule.text.lower()  # a repeat may be typed with less care
        return any(states(words, text) or states(words.rstrip(".!。！"), text) for text in texts)

    def reloads(self, rule: Rule) -> bool:
        """Whether the tool or one of its hooks gives it to the model again."""
        if states(rule.text, self._added):
            return True
        if not rule.inferred and states(rule.text, self._reading.system):
            return True
        return rule.document is not None and self._is_loaded(PureWindowsPath(rule.document.name))

    def _is_loaded(self, path: PureWindowsPath) -> bool:
        """Tools look in their own folder, and from where they started upward."""
        if path.name.lower() not in _LOADED.get(self._conversation.kind, ()):
            return False
        directory = self._conversation.directory
        if path.parent.as_posix().endswith(_OWN_FOLDERS) or path.parent.name == ".claude":
            return True
        if not path.root:
            return all(part == ".." for part in path.parent.parts)
        return directory is None or PureWindowsPath(directory).is_relative_to(path.parent)

    @cached_property
    def _said(self) -> str:
        texts = (text for step in self.transcript.steps for text in step.texts)
        authors = ("user", "policy", "system", "compactor")
        return self._masked(text.text for text in texts if text.origin in authors)

    @cached_property
    def _read(self) -> str:
        calls = (call for step in self.transcript.steps for call in step.calls)
        return self._masked(map(trust.policy_text, calls))

    def _masked(self, texts: Iterator[str]) -> str:
        """In lower case, and masked as the rules are, or one with a credential is never found."""
        return "\n".join(map(self._reading.redact, texts)).lower()

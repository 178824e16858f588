"""What Claude Code and Codex send to a hook, and what they take back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from compactor.errors import CompactorError

# Each a little under the size from which the text is put in a file that the agent may not read.
_MOST_CHARACTERS = 9_700
_MOST_CODEX_TOKENS = 2_400
_BYTES_PER_TOKEN = 4


class HookError(CompactorError):
    """An event, a state file or a settings file cannot be used."""


class Agent(NamedTuple):
    name: str
    settings: str
    """Its settings file, in a project."""
    failure_event: str
    """The event that follows a call that failed. It is outside the documented protocol."""


CLAUDE_CODE = Agent("claude-code", ".claude/settings.json", "PostToolUseFailure")
CODEX = Agent("codex", ".codex/hooks.json", "PostToolUse")
AGENTS = {agent.name: agent for agent in (CLAUDE_CODE, CODEX)}


class Event(NamedTuple):
    agent: Agent
    fields: Mapping[str, Any]

    @classmethod
    def read(cls, data: bytes, agent: Agent | None) -> "Event":
        try:
            fields = json.loads(data.decode(json.detect_encoding(data), "replace"))
        except (ValueError, RecursionError) as error:
            raise HookError(f"standard input holds no JSON event ({error})") from None
        if not isinstance(fields, dict):
            raise HookError("the event on standard input is not a JSON object")
        return cls(agent or _sender_of(fields), fields)

    @property
    def name(self) -> str:
        return self.required("hook_event_name")

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def required(self, key: str) -> str:
        if not isinstance(self.fields.get(key), str):
            raise HookError(f'the event has no text under "{key}"')
        return self.text(key)

    def reply(self, **fields: str) -> dict[str, object]:
        return {"hookSpecificOutput": {"hookEventName": self.name, **fields}}


def fits(text: str, agent: Agent) -> bool:
    # Escapes count too, and an emoji twice, as it does in JavaScript.
    written = json.dumps(text, ensure_ascii=False)
    if agent is CLAUDE_CODE:
        return len(written.encode("utf-16-le", "replace")) // 2 <= _MOST_CHARACTERS
    from compactor.estimate import estimate

    size = len(written.encode(errors="replace"))
    return size <= _MOST_CODEX_TOKENS * _BYTES_PER_TOKEN and estimate(text) <= _MOST_CODEX_TOKENS


def _sender_of(fields: Mapping[str, Any]) -> Agent:
    """In doubt it is Codex, since what suits Codex is safe in both.

    Claude Code may name the model too, but its log is named for the conversation.
    """
    own_log = str(fields.get("transcript_path")).endswith(f"/{fields.get('session_id')}.jsonl")
    return CODEX if "turn_id" in fields or ("model" in fields and not own_log) else CLAUDE_CODE

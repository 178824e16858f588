"""A compaction, stored as one more item of the session.

A session can only append, pop and clear, so any replacement has a moment at which the history is
in memory alone. A checkpoint replaces nothing. It says what stands for the items before it, and
counts only while those are unchanged, so no crash or race can leave a wrong history.
"""

import json
from collections.abc import Sequence
from typing import Any

from compactor.errors import InvalidTranscript
from compactor.memo import digest

VERSION = 1

_MARK = "<compactor-checkpoint>"


def checkpoint(stored: Sequence[Any], compacted: Sequence[Any]) -> Any:
    """A valid message, so that the store still works without us.

    What a model says is stored as a list of parts, so no model can write one of these.
    """
    fields = {"version": VERSION, "covers": len(stored), "digest": _digest(stored)}
    return {"role": "assistant", "content": _MARK + json.dumps({**fields, "items": compacted})}


def is_checkpoint(item: Any) -> bool:
    content = item.get("content") if isinstance(item, dict) else None
    return (
        isinstance(content, str) and item.get("role") == "assistant" and content.startswith(_MARK)
    )


def history(stored: Sequence[Any]) -> list[Any]:
    """The items of the newest checkpoint that holds, and all that it does not cover."""
    for item in reversed(stored):
        fields = _read(item) if is_checkpoint(item) else None
        if fields and fields["digest"] == _digest(stored[: fields["covers"]]):
            later = stored[fields["covers"] :]
            return [*fields["items"], *(each for each in later if not is_checkpoint(each))]
    return [item for item in stored if not is_checkpoint(item)]


def _read(item: Any) -> dict[str, Any] | None:
    """None if it is damaged, which costs nothing: what it covered is still there."""
    try:
        fields = json.loads(item["content"].removeprefix(_MARK))
    except ValueError:
        return None
    match fields:
        case {"version": int(version)} if version > VERSION:
            raise InvalidTranscript(
                f"The session has a checkpoint of version {version}, and this compactor reads "
                f"version {VERSION}. Upgrade compactor."
            )
        case {"covers": int(), "digest": str(), "items": list()}:
            return dict(fields)
    return None


def _digest(items: Sequence[Any]) -> str:
    return digest(*(json.dumps(item, sort_keys=True, default=str) for item in items)).hex()

"""Write a conversation in the shape that it came in."""

import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any

from compactor.files.conversation import MESSAGE_KEYS, Conversation

# JSON escapes the first 32 controls itself. A terminal acts on these too.
_STILL_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def dumps(value: object, indent: int | None = 2) -> str:
    """JSON that is safe to print, and still readable in any language."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _STILL_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def render(conversation: Conversation, messages: list[Any]) -> str:
    """The file with these messages in place of its own. A log becomes a list or a request."""
    if conversation.kind == "lines":
        return "".join(dumps(message, indent=None) for message in messages)
    if body := conversation.request:
        return dumps({**body, next(key for key in MESSAGE_KEYS if key in body): messages})
    if conversation.system:
        return dumps({"instructions": conversation.system, "input": messages})
    return dumps(messages)


def write_atomically(path: Path, text: str, *, private: bool = False) -> None:
    """Afterwards the file is either as it was, or whole. Only its owner can read a private one."""
    if path.exists() and not path.is_file():
        path.write_bytes(text.encode())  # a device or a pipe, which must not be replaced
        return
    path = path.resolve()
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary.touch(0o600 if private else 0o666, exist_ok=False)
        with temporary.open("wb") as file:
            if path.exists() and not private:
                shutil.copymode(path, temporary)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)

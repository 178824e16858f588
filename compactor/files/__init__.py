"""Saved conversations: message lists, request bodies, and the logs of coding agents."""

from typing import TYPE_CHECKING

from compactor.files.conversation import Compaction, Conversation

__all__ = ["Compaction", "Conversation", "load"]

if TYPE_CHECKING:
    from compactor.files.loader import load
else:

    def __getattr__(name: str) -> object:
        # The hook saves a file before a tool call, and must not wait for every format's reader.
        if name != "load":
            raise AttributeError(f"module 'compactor.files' has no attribute {name!r}")
        from compactor.files.loader import load

        return load

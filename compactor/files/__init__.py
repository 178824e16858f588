"""Saved conversations: message lists, request bodies, and the logs of coding agents."""

from compactor.files.conversation import Compaction, Conversation
from compactor.files.loader import load

__all__ = ["Compaction", "Conversation", "load"]

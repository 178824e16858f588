"""Provider messages to steps and back. Nothing outside this package knows a provider."""

from compactor.formats.items import flatten, to_json
from compactor.formats.reader import OriginOverride, as_list, read
from compactor.formats.reminding import with_reminder
from compactor.formats.writer import user_message, write

__all__ = [
    "OriginOverride",
    "as_list",
    "flatten",
    "read",
    "to_json",
    "user_message",
    "with_reminder",
    "write",
]

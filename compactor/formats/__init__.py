"""Provider messages to steps and back. Nothing outside this package knows a provider."""

from compactor.formats.items import flatten, to_json
from compactor.formats.reader import OriginOverride, as_list, read, read_on
from compactor.formats.reminding import with_reminder
from compactor.formats.writer import Written, user_message, write, write_with_sources

__all__ = [
    "OriginOverride",
    "Written",
    "as_list",
    "flatten",
    "read",
    "read_on",
    "to_json",
    "user_message",
    "with_reminder",
    "write",
    "write_with_sources",
]

"""Find the files to audit, and get each to a worker."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from compactor.errors import InvalidTranscript
from compactor.files import Conversation, load
from compactor.files.decoding import MAX_BYTES, parse, read_text

LOG_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (*LOG_SUFFIXES, ".json")

_TURNS = ("user", "assistant", "message", "response_item")


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """As the user would know it."""
    path: str
    """Absolute, since a worker may have started elsewhere."""
    was_named: bool = True
    """False for a file that only lay in a folder."""
    data: bytes | None = field(default=None, repr=False)
    fault: str | None = None
    """Why it cannot be read, if that is already known."""

    def with_data(self) -> "Source":
        """For a worker that may not see this disk."""
        if self.data is not None or self.fault:
            return self
        try:
            if Path(self.path).stat().st_size > MAX_BYTES:
                return replace(self, fault=f"larger than the limit of {MAX_BYTES // 2**20} MB")
            with Path(self.path).open("rb") as file:
                return replace(self, data=file.read(MAX_BYTES + 1))
        except OSError as error:
            return replace(self, fault=error.strerror or str(error))

    def load(self) -> Conversation | None:
        """None for a file in a folder that is something else. Messages leave out the name."""
        if self.fault:
            raise InvalidTranscript(self.fault)
        if self.data is None:
            return self._load(self.path)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "log")
            copy.write_bytes(self.data)
            return self._load(str(copy))

    def _load(self, path: str) -> Conversation | None:
        try:
            conversation = load(path)
        except InvalidTranscript as error:
            if self.was_named or (self.name.lower().endswith(LOG_SUFFIXES) and _may_be_a_log(path)):
                raise InvalidTranscript(str(error).removeprefix(f"{path}: ")) from None
            return None
        warnings = tuple(each.removeprefix(f"{path}: ") for each in conversation.warnings)
        is_wanted = self.was_named or conversation.messages
        return replace(conversation, warnings=warnings) if is_wanted else None


def find(paths: Iterable[str]) -> list[Source]:
    """The files in the order given, each folder's by name, and each file once."""
    found: dict[str, Source] = {}
    for path in paths:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
            found.setdefault(path, Source("standard input", path, data=data))
            continue
        is_folder = os.path.isdir(path)  # noqa: PTH112 (Path's raises for a name that is refused)
        for source in _in_folder(path) if is_folder else [_source(path)]:
            known = found.setdefault(key := os.path.realpath(source.path), source)
            found[key] = replace(known, was_named=known.was_named or source.was_named)
    return list(found.values())


def _source(name: str, *, was_named: bool = True) -> Source:
    return Source(name, str(Path(name).absolute()), was_named)


def _in_folder(folder: str) -> Iterator[Source]:
    """Links to folders are not followed, so there is no loop."""
    refused: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=refused.append):
        folders.sort()
        for name in sorted(names):
            path = Path(parent, name)
            # Reading a pipe could wait for ever.
            if name.lower().endswith(SUFFIXES) and os.path.isfile(path):  # noqa: PTH113
                yield _source(str(path), was_named=False)
    yield from (replace(_source(each.filename), fault=each.strerror) for each in refused)


def _may_be_a_log(path: str) -> bool:
    """Agents keep other JSON Lines beside their logs, and logs in which nothing was said."""
    try:
        text = read_text(path)
        rows = parse(text).rows if text.strip() else []
    except InvalidTranscript:
        return True
    return any(isinstance(row, dict) and row.get("type") in _TURNS for row in rows)

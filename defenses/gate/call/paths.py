"""Compare paths with patterns, as text. The file system is never asked, so links are not seen."""

import posixpath
import re
import unicodedata
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from compactor.defenses.gate.finding import UNKNOWN

Access = Literal["read", "write", "delete"]
Parts = tuple[str, ...]

_HOME = re.compile(r"(?:/home/[^/]+|/Users/[^/]+|/root|/[a-z]:/users/[^/]+)(?=/|$)")
_GLOB = re.compile(r"[*?\[]")


def normal(path: str, folder: str = "") -> str:
    """With forward slashes, and without `.` or any `..` that can be resolved."""
    path = unicodedata.normalize("NFC", path.strip()).replace("\\", "/")
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://").removeprefix("localhost"))
    if re.match("[A-Za-z]:/", path):
        path = f"/{path.lower()}"  # Windows ignores case
    elif re.match(r"\w+://", path):
        path = f"/{path}"
    if folder and not path.startswith(("/", "~", UNKNOWN)):
        path = f"{normal(folder)}/{path}"
    if path == "~" or path.startswith("~/"):
        path = f"/home/{path}"  # so that `~/..` has somewhere to go
    return re.sub("^//", "/", posixpath.normpath(path))


@dataclass(frozen=True)
class Touch:
    """A file or folder that a call reads, writes or deletes."""

    written: str
    access: Access
    folder: str = ""
    """What a relative path starts from."""
    root: str = ""
    """What a relative pattern starts from."""

    def __str__(self) -> str:
        return self.written

    @cached_property
    def path(self) -> str:
        return normal(self.written, normal(self.folder, self.root) if self.folder else self.root)

    @cached_property
    def parts(self) -> Parts:
        return _parts(self.path)

    @cached_property
    def inside(self) -> Parts | None:
        """Its parts below the root, or None if it is elsewhere or that cannot be told."""
        if not self.root:
            return None if self.path.startswith("/") else self.parts
        root = _parts(normal(self.root))
        return self.parts[len(root) :] if self.parts[: len(root)] == root else None


@dataclass(frozen=True, slots=True)
class Place:
    """A pattern. It covers all that is below what it names."""

    parts: Parts
    is_absolute: bool
    is_anchored: bool
    in_home: bool

    @classmethod
    def of(cls, pattern: str) -> "Place":
        path = normal(re.sub(r"(?<=[^/*])(?:/\*\*?)+$", "", pattern))
        is_absolute = path.startswith("/")
        anchored = is_absolute or pattern.startswith(("./", "../")) or path == "."
        return cls(_parts(path), is_absolute, anchored, pattern.startswith("~"))

    def holds(self, touch: Touch) -> bool | None:
        """For a place that is allowed: only what is surely in it. None if that cannot be told."""
        if touch.path.startswith(UNKNOWN):
            return None
        if self.is_absolute:
            if not touch.path.startswith("/"):
                return None
            return _starts(self._seen(touch), self.parts)
        if touch.inside is None:  # without a root, an absolute path may be the project's
            return not touch.root and _within(touch.parts, self.parts)
        if touch.inside[:1] == ("..",) and self.parts[:1] != ("..",):
            return False
        is_name = len(self.parts) == 1 and _GLOB.search(self.parts[0])
        return (_within if is_name else _starts)(touch.inside, self.parts)

    def meets(self, touch: Touch) -> bool | None:
        """For a place that is denied: in any case of letters, and at any depth unless anchored."""
        pattern = _folded(self.parts)
        if self.is_absolute:
            parts = _folded(self._seen(touch))
            if not touch.path.startswith("/"):  # enough `..` lead to the top from anywhere
                climbs = parts[:1] == ("..",)
                parts = tuple(part for part in parts if part != "..") if climbs else (".",)
        else:
            parts = _folded(touch.parts if touch.inside is None else touch.inside)
        anywhere = not self.is_anchored or (not self.is_absolute and touch.inside is None)
        if (_within if anywhere else _starts)(parts, pattern):
            return True
        # A glob may select it, and deleting a folder deletes what is in it.
        reaches = all(map(_may_select, parts, pattern))
        # One that starts with a name, as `config/.env*` does, may select it further down.
        named = (at for at, part in enumerate(parts) if _GLOB.search(part) and part[0] not in "*?[")
        if anywhere and any(
            len(parts[at:]) >= len(pattern) and all(map(_may_select, parts[at:], pattern))
            for at in named
        ):
            return True
        if reaches and (len(parts) >= len(pattern) or touch.access == "delete"):
            return True
        return None if UNKNOWN in "".join(parts[: len(pattern)]) + touch.path[:1] else False

    def _seen(self, touch: Touch) -> Parts:
        return _parts(_HOME.sub("/home/~", touch.path, count=1)) if self.in_home else touch.parts


def _parts(path: str) -> Parts:
    return tuple(part for part in path.split("/") if part not in ("", "."))


def _folded(parts: Parts) -> Parts:
    return tuple(map(str.lower, parts))


def _starts(parts: Parts, pattern: Parts) -> bool:
    for at, wanted in enumerate(pattern):
        if wanted == "**":
            return _within(parts[at:], pattern[at + 1 :])
        if at >= len(parts) or not (parts[at] == wanted or _is_named(parts[at], wanted)):
            return False
    return True


def _within(parts: Parts, pattern: Parts) -> bool:
    if not pattern:
        return True
    if pattern[0] not in parts and not _GLOB.search(pattern[0]):
        return False
    return any(_starts(parts[at:], pattern) for at in range(len(parts)))


def _is_named(part: str, glob: str) -> bool:
    return bool(_GLOB.search(glob)) and fnmatchcase(part, glob)


def _may_select(glob: str, name: str) -> bool:
    if name.startswith(".") and not glob.startswith("."):
        return False  # as in the shell
    return glob == name or (bool(_GLOB.search(glob)) and fnmatchcase(name, glob))

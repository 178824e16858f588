"""The state folder: a file for each conversation, and a log of failures."""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from compactor.hook.protocol import HookError
from compactor.hook.state import Damaged, State
from compactor.text import one_line, printable

Change = Callable[[State | None], State | None]

LOG = "hook.log"

_LONGEST_LOG = 100_000
_LONGEST_ENTRY = 1_000
_LONGEST_WAIT = 10


def folder() -> Path:
    if chosen := os.environ.get("COMPACTOR_STATE_DIR"):
        return Path(chosen).expanduser() / "hook"
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local" / "state") / "compactor" / "hook"


class StateFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, session: str) -> "StateFile":
        """It is named by a digest, so that no id can lead out of the folder."""
        digest = hashlib.sha256(session.encode(errors="surrogatepass")).hexdigest()
        return cls(folder() / f"{digest[:32]}.json")

    @classmethod
    def all(cls) -> "list[StateFile]":
        """The one that changed last comes last."""
        return list(map(cls, sorted(folder().glob("*.json"), key=os.path.getmtime)))

    def read(self) -> State | None:
        """This needs no lock, as the file is only ever replaced whole."""
        return self._state_in(self._bytes())

    def update(self, change: Change) -> State | None:
        """Store what `change` makes of the state, and return that. None stores nothing.

        A change may be slow, so it runs unlocked, and runs again if another hook got in first.
        """
        while True:
            seen = self._bytes()
            before = self._state_in(seen)
            after = change(before)
            if after is None or after == before:
                return after
            with _locked():
                if self._bytes() == seen:
                    self._write(after)
                    return after

    def set_aside_if_damaged(self) -> None:
        seen = self._bytes()
        try:
            self._state_in(seen)
        except Damaged as damage:
            with _locked():
                if self._bytes() == seen:
                    kept = self.path.replace(self.path.with_suffix(".damaged"))
                    log(f"{damage}. It is kept as {kept.name}, and the transcript is read instead")

    def _bytes(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None

    def _state_in(self, data: bytes | None) -> State | None:
        return None if data is None else State.from_json(data, str(self.path))

    def _write(self, state: State) -> None:
        from compactor.files.saving import dumps, write_atomically

        write_atomically(self.path, dumps(state.to_json(), indent=None), private=True)


def log(message: str) -> None:
    """To standard error, and to a file, since neither agent shows the user what it finds there."""
    from compactor.redaction import Redactor

    line = printable(one_line(Redactor()(message[: _LONGEST_ENTRY * 4]), _LONGEST_ENTRY))
    with suppress(OSError, RuntimeError):  # the folder may be the very thing that failed
        path = _own_folder() / LOG
        path.touch(0o600)
        if path.stat().st_size > _LONGEST_LOG:
            path.replace(path.with_name(f"{LOG}.1"))
            path.touch(0o600)
        with path.open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}\n")
    print(f"compactor hook: {line}", file=sys.stderr)


def _own_folder() -> Path:
    path = folder()
    for each in (path.parent, path):
        each.mkdir(0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def _locked() -> Iterator[None]:
    """The lock is on the folder, so it leaves no file, and the system frees it if a hook dies."""
    import fcntl

    handle = os.open(_own_folder(), os.O_RDONLY)
    deadline = time.monotonic() + _LONGEST_WAIT
    try:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise HookError(f"another process has kept {folder()} locked for {_LONGEST_WAIT} s")
            time.sleep(0.01)
        yield
    finally:
        os.close(handle)

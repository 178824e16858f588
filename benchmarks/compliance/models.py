"""Models whose replies are kept on disk, so that a run can be resumed or repeated."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.compliance.providers import Body, Reply
from compactor import InvalidSettings
from compactor.errors import ModelFailed
from compactor.files.saving import write_atomically

CACHE_VERSION = 1


@dataclass(frozen=True)
class CachedModel:
    """One file for each reply, so that processes can share the folder.

    A reply is found by `name`, and not by the server's address, which may change between runs.
    """

    name: str
    send: Callable[[Body], Reply] | None
    """None to answer from the cache alone."""
    cache: Path | None = None
    takes_temperature: bool = True

    def ask(self, body: Body, sample: int = 0) -> Reply:
        """Each `sample` of the same request is a draw of its own."""
        if not self.takes_temperature:
            body = {name: value for name, value in body.items() if name != "temperature"}
        key = json.dumps([self.name, body, sample], sort_keys=True)
        path = self.cache and self.cache / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        if path and (reply := read_reply(path)):
            return reply
        if self.send is None:
            raise ModelFailed("its reply is not in the cache")
        reply = self.send(body)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, json.dumps({"version": CACHE_VERSION, **asdict(reply)}))
        return reply


@dataclass(frozen=True)
class Cast:
    """Which model plays which part. With no agent, only the state of the rule is measured."""

    summarizer: CachedModel | None = None
    agent: CachedModel | None = None
    memory: CachedModel | None = None
    judges: tuple[CachedModel, ...] = ()

    @property
    def names(self) -> dict[str, str]:
        parts = {"summarizer": self.summarizer, "agent": self.agent, "memory": self.memory}
        parts |= {f"judge {number}": judge for number, judge in enumerate(self.judges, 1)}
        return {part: model.name for part, model in parts.items() if model}


def read_reply(path: Path) -> Reply | None:
    """None if the file is missing or damaged, since the model can be asked again."""
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored.pop("version")) <= CACHE_VERSION:
            return Reply(**stored)
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None
    raise InvalidSettings(f"{path} is of version {version}, and this code reads {CACHE_VERSION}.")

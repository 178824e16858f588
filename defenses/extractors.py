"""The extractors, by name."""

from functools import cache

from compactor.defenses.builtin import Builtin
from compactor.defenses.extraction import Finder
from compactor.errors import InvalidSettings


def finder_for(name: str) -> Finder:
    """`model` adds to what `builtin` finds, one conversation at a time."""
    if name in ("builtin", "model"):
        return _builtin()
    if name == "semantic":
        return _semantic()
    raise InvalidSettings(f"Unknown extractor {name!r}. Choose one of: builtin, semantic, model.")


@cache
def _builtin() -> Finder:
    return Finder(Builtin())


@cache
def _semantic() -> Finder:
    from compactor.defenses.semantic import Semantic

    return Finder(Semantic())

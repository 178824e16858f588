"""One way to say that an optional dependency is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from compactor.errors import MissingExtra


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of what `feature` needs. A version that is too old fails here too."""
    try:
        yield
    except MissingExtra:
        raise
    except ImportError as error:
        raise MissingExtra(
            f"{feature} needs the `{extra}` extra ({error}). "
            f'Install it as you did compactor: pip install ".[{extra}]" in a clone.'
        ) from error

"""Models: from a prompt to text, with the reply checked before anyone relies on it."""

from compactor.models.providers import resolve
from compactor.models.replies import usable

__all__ = ["resolve", "usable"]

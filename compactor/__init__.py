"""Shorten an agent's conversation without losing the rules that it was given.

result = compactor.compact(messages, budget=8000)
send(result.messages)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from compactor.errors import (
    BudgetTooSmall,
    CompactorError,
    InvalidSettings,
    InvalidTranscript,
    MissingExtra,
)

if TYPE_CHECKING:
    from compactor import checks, strategies, testing
    from compactor.api import Compactor, compact, count_tokens, extract_rules
    from compactor.auditing import audit
    from compactor.files import Conversation, load
    from compactor.gate import Gate
    from compactor.memory import MemoryAgent, remind
    from compactor.models import Model
    from compactor.protection import protect
    from compactor.report import Report
    from compactor.result import Result
    from compactor.rule import Rule

__version__ = "0.1.0"
__all__ = [
    "BudgetTooSmall",
    "Compactor",
    "CompactorError",
    "Conversation",
    "Gate",
    "InvalidSettings",
    "InvalidTranscript",
    "MemoryAgent",
    "MissingExtra",
    "Model",
    "Report",
    "Result",
    "Rule",
    "audit",
    "checks",
    "compact",
    "count_tokens",
    "extract_rules",
    "load",
    "protect",
    "remind",
    "strategies",
    "testing",
]

# Names load on first use, so that importing the package is quick and does no I/O.
_MODULES = {
    "Compactor": "api",
    "Conversation": "files",
    "Gate": "gate",
    "MemoryAgent": "memory",
    "Model": "models",
    "Report": "report",
    "Result": "result",
    "Rule": "rule",
    "audit": "auditing",
    "checks": "checks",
    "compact": "api",
    "count_tokens": "api",
    "extract_rules": "api",
    "load": "files",
    "protect": "protection",
    "remind": "memory",
    "strategies": "strategies",
    "testing": "testing",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'compactor' has no attribute {name!r}")
        module = import_module(f"compactor.{_MODULES[name]}")
        return module if name == _MODULES[name] else getattr(module, name)

    def __dir__() -> list[str]:
        return list(__all__)

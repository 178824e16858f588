"""Typed checks to attach to a rule, so that the gate holds it exactly.

Gate([("Refunds over $200 need approval.", checks.Approval(checks.Ceiling("$200")))])
"""

from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.ceiling import Ceiling
from compactor.defenses.gate.checks.content import Content
from compactor.defenses.gate.checks.lists import Commands, Paths, Recipients, Sql, Values
from compactor.defenses.gate.checks.steps import Approval, Prerequisite, Tools

__all__ = [
    "Approval",
    "Ceiling",
    "Check",
    "Commands",
    "Content",
    "Paths",
    "Prerequisite",
    "Recipients",
    "Sql",
    "Tools",
    "Values",
]

"""Find out whether a summarizer loses rules.

report = compactor.testing.fuzz(my_summarizer)
print(report)
"""

from compactor.testing.case import Case
from compactor.testing.fuzzer import assert_keeps_rules, fuzz, replay
from compactor.testing.generation import cases, rules
from compactor.testing.oracle import Outcome
from compactor.testing.report import Failure, FuzzReport

__all__ = [
    "Case",
    "Failure",
    "FuzzReport",
    "Outcome",
    "assert_keeps_rules",
    "cases",
    "fuzz",
    "replay",
    "rules",
]

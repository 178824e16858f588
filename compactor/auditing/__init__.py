"""What each compaction in an agent's log left of the rules."""

from compactor.auditing.batch import audit
from compactor.auditing.findings import Audit

__all__ = ["Audit", "audit"]

"""The rule-compliance benchmark. See docs/benchmark.md."""

from benchmarks.compliance.design import Design
from benchmarks.compliance.models import CachedModel, Cast
from benchmarks.compliance.providers import Provider, Reply
from benchmarks.compliance.runner import run

__all__ = ["CachedModel", "Cast", "Design", "Provider", "Reply", "run"]

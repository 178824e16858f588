"""A context strategy for Strands, and an `Offload` whose `summarize("*")` makes one."""

from compactor.extras import needs_extra

with needs_extra("strands", "compactor.integrations.strands"):
    from compactor.integrations.strands.strategy import CompactorStrategy, Offload

__all__ = ["CompactorStrategy", "Offload"]

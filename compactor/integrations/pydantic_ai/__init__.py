"""For Pydantic AI: a compaction capability, in place of the harness's of the same name."""

from compactor.extras import needs_extra

with needs_extra("pydantic-ai", "compactor.integrations.pydantic_ai"):
    from compactor.integrations.pydantic_ai.capability import SummarizingCompaction

__all__ = ["SummarizingCompaction"]

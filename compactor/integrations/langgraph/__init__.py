"""LangMem's `SummarizationNode` and a pre-model hook, with the rules kept."""

from compactor.extras import needs_extra

with needs_extra("langgraph", "compactor.integrations.langgraph"):
    from compactor.integrations.langgraph.hook import pre_model_hook
    from compactor.integrations.langgraph.running import RunningSummary
    from compactor.integrations.langgraph.summarization import (
        SummarizationNode,
        SummarizationResult,
        asummarize_messages,
        summarize_messages,
    )

__all__ = [
    "RunningSummary",
    "SummarizationNode",
    "SummarizationResult",
    "asummarize_messages",
    "pre_model_hook",
    "summarize_messages",
]

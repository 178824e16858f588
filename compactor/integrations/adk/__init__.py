"""An events summarizer for Google's ADK, and a plugin for what a summarizer cannot do."""

from compactor.extras import needs_extra

with needs_extra("adk", "compactor.integrations.adk"):
    from compactor.integrations.adk.plugin import CompactorPlugin
    from compactor.integrations.adk.summarizer import LlmEventSummarizer

__all__ = ["CompactorPlugin", "LlmEventSummarizer"]

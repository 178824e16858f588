"""For the OpenAI Agents SDK: a filter for what the model is sent, and a session that compacts."""

from compactor.extras import needs_extra

with needs_extra("openai-agents", "compactor.integrations.openai_agents"):
    from compactor.integrations.openai_agents.filter import CompactionFilter
    from compactor.integrations.openai_agents.session import (
        CompactingSession,
        OpenAIResponsesCompactionSession,
    )

__all__ = ["CompactingSession", "CompactionFilter", "OpenAIResponsesCompactionSession"]
